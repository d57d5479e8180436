package scenario

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// What is assumed of a jar's own code until it is profiled: little, so that the job fits.
const (
	guessedRate = 10 // tuples a second
	guessedWork = 50 * time.Microsecond
)

var (
	ownSelectivity = quantity{units: fractionUnits, min: "0", max: "1000000", example: "0.8"}

	// componentKeys are those that only an imported operator takes.
	componentKeys = []string{"replace", "types", "since", "holds", "key_shares", "anchors"}
)

// components returns the operators of an imported job, amended by the entries in n.
// at is the import. Without a topology, it checks only the entries' keys.
func (p *parser) components(t *Topology, at, n *yaml.Node) []model.Operator {
	amendments := p.amendments(t, n)
	if t == nil || !p.checkWiring(t, at) {
		return nil
	}
	p.topology = t
	declarations := make([]declaration, len(t.Components))
	for i, c := range t.Components {
		f, amended := amendments[c.Name]
		if !amended {
			f = fields{parser: p, node: at}
		}
		declarations[i] = p.component(c, f)
		for range declarations[i].Inputs {
			declarations[i].inputs = append(declarations[i].inputs, at)
		}
	}
	operators := p.job(declarations)
	if t.Submission == nil && len(p.mistakes) == 0 {
		p.keyStandIns(operators)
	}
	return operators
}

// amendments returns the entries of operators, by name.
func (p *parser) amendments(t *Topology, n *yaml.Node) map[string]fields {
	var names []string
	for i := 0; t != nil && i < len(t.Components); i++ {
		names = append(names, t.Components[i].Name)
	}
	amendments := map[string]fields{}
	for _, entry := range p.list(n, "operators") {
		f, ok := p.fields(entry, "an operator", operatorKeys...)
		if !ok {
			continue
		}
		name, ok := p.scalar(f.need("name", "clean"), "name")
		switch first, repeated := amendments[name]; {
		case !ok:
		case repeated:
			p.fail(f.get("name"), "%s is already amended on line %d; make the two entries one", quote(name), first.node.Line)
		case t == nil || slices.Contains(names, name):
			amendments[name] = f
		default:
			p.fail(f.get("name"), "the imported job has no spout or bolt %s; %s", quote(name), guessOr(name, names, "it has "+quoteAll(names)))
		}
	}
	return amendments
}

// checkWiring faults a topology that is not a graph from spouts to sinks, and reports whether it is one.
func (p *parser) checkWiring(t *Topology, at *yaml.Node) bool {
	before := len(p.mistakes)
	switch {
	case len(t.Components) > maxOperators:
		p.fail(at, "the job has %d spouts and bolts; use at most %d", len(t.Components), maxOperators)
		return false
	case !slices.ContainsFunc(t.Components, func(c workloads.Component) bool { return c.Spout }):
		p.fail(at, "the job has no spout of its own, as with Trident, whose batches Storm drives; import a job of plain spouts and bolts, or describe this one under operators")
		return false
	}
	for _, c := range t.Components {
		switch err := checkName(c.Name); {
		case err != nil:
			p.fail(at, "the name of the job's component %s %v", quote(c.Name), err)
		case c.Parallelism > maxParallelism:
			p.fail(at, "%s has a parallelism of %d; lower it in the job to at most %d", quote(c.Name), c.Parallelism, maxParallelism)
		case c.Spout && t.streamsRead(c.Name) == nil:
			p.fail(at, "no bolt reads the spout %s, so it has no latency; connect it in the job, or take it out", quote(c.Name))
		case !c.Spout && edges(c) == nil:
			p.fail(at, "the bolt %s reads no spout or bolt of the job, so it has no latency; connect it in the job, or take it out", quote(c.Name))
		}
		for _, e := range edges(c) {
			if !slices.ContainsFunc(t.Components, func(from workloads.Component) bool { return from.Name == e.From }) {
				p.fail(at, "the bolt %s reads %s, which is not in the job; mend the job", quote(c.Name), quote(e.From))
			}
		}
	}
	return len(p.mistakes) == before
}

func (p *parser) component(c workloads.Component, f fields) declaration {
	t := p.topology
	o := model.Operator{Name: c.Name, Selectivity: 1, Parallelism: c.Parallelism, Imported: true}
	o.Own = !p.flag(f.get("replace"), "replace") && t.Submission != nil
	f.refuse("comes from the imported job; remove it", "inputs", "key")
	f.refuse("is not for an imported operator, which is the job's own code or a stand-in; remove it", "kind", "window", "fields", "split", "where", "blank")
	switch {
	case t.Submission == nil:
		f.refuse("is for a job with a jar, and without one all operators are stand-ins; remove it, or add import.jar", "types", "since", "key_shares")
	case o.Own:
		f.refuse("is for a replaced operator; add replace: true, or remove it", "types")
		o.Work = guessedWork
	default:
		p.replace(c, f)
	}
	t.guessUnless(f.has("work") || !o.Own && c.Spout, guess{operator: c.Name, key: "work"})
	p.costs(f, &o)
	readAnchors(f, c.Spout, &o)
	if c.Capped && o.Parallelism > c.Parallelism {
		p.fail(f.get("parallelism"), "the settings of %s allow it no more than %d; remove parallelism", quote(c.Name), c.Parallelism)
	}
	if c.Spout {
		p.spout(c, f, &o)
	} else {
		p.bolt(c, f, &o)
	}
	return declaration{Operator: o, fields: f}
}

func (p *parser) spout(c workloads.Component, f fields, o *model.Operator) {
	f.refuse("is for bolts, and this is a spout; remove it (at places a spout)", "selectivity", "only", "forbid", "deliver", "standby", "holds", "takes", "key_shares")
	switch devices := p.roster.devices; {
	case f.has("at"):
		o.At = p.at(f.get("at"))
	case len(devices) == 1:
		o.At = map[string]float64{devices[0]: 1}
	case len(devices) > 1:
		entry := fmt.Sprintf("name: %s, at: %s", quote(c.Name), quote(devices[0]))
		if !o.Own && !f.has("rate") {
			entry += ", rate: 50/s"
		}
		p.fail(f.node, "the spout %s needs the device where its data arises; under operators, write {%s}", quote(c.Name), entry)
		return
	}
	p.spoutInstances(c, f, o)
	if o.Own {
		p.ownSpout(c, f, o)
		return
	}
	if !f.has("rate") && !f.has("trace") {
		p.fail(f.node, "sensors stand in for the spout %s, and need a rate; under operators, write {name: %[1]s, rate: 50/s}", quote(c.Name))
		return
	}
	before := len(p.mistakes)
	f.what = "the spout " + quote(c.Name)
	if !f.has("values") && !f.has("trace") {
		o.Feed.Values = p.topology.synthesise(c)
	}
	p.sensors(f, o)
	if p.topology.Submission != nil && len(p.mistakes) == before {
		f.refuse("is for a spout that runs its own code, and sensors know when each reading was due; remove it", "since")
		p.checkEmitted(c, f, *o)
	}
}

func (p *parser) ownSpout(c workloads.Component, f fields, o *model.Operator) {
	f.refuse("is for sensors, and this spout runs its own code; add replace: true, or remove it", "batch", "keys", "values", "arrivals", "faults", "trace", "trust", "place")
	o.Rate, o.Batch, o.Size = guessedRate, 1, defaultSize
	read(f, "rate", readingRate, &o.Rate)
	readRounded(f, "size", tupleSize, &o.Size)
	p.topology.guessUnless(f.has("rate"), guess{operator: c.Name, key: "rate"})
	field, given := p.scalar(f.get("since"), "since")
	if !given {
		return
	}
	p.topology.Since[c.Name] = field
	for _, stream := range p.topology.streamsRead(c.Name) {
		if has := c.Streams[stream]; !slices.Contains(has, field) {
			p.fail(f.get("since"), "the stream %s of %s has no field %s; %s", quote(stream), quote(c.Name), quote(field), guessOr(field, has, "it has "+quoteAll(has)))
		}
	}
}

func (p *parser) bolt(c workloads.Component, f fields, o *model.Operator) {
	f.refuse("is for spouts, and this is a bolt; remove it (only and forbid place a bolt)", append(onlySourceKeys(), "since")...)
	for _, e := range edges(c) {
		if !slices.Contains(o.Inputs, e.From) {
			o.Inputs = append(o.Inputs, e.From)
		}
	}
	if o.Own {
		read(f, "selectivity", ownSelectivity, &o.Selectivity)
	} else {
		read(f, "selectivity", selectivity, &o.Selectivity)
	}
	p.flow(f, o)
	p.topology.defaultTakes(c, o)
	p.split(c, f, o)
	p.standby(f, *o)
	p.holds(c, f)
	p.keyShares(f.get("key_shares"), *o)
}

// defaultTakes completes a bolt's Takes. An input with several streams is taken to send each an equal part.
func (t *Topology) defaultTakes(c workloads.Component, o *model.Operator) {
	for _, input := range o.Inputs {
		if _, given := o.Takes[input]; given {
			continue
		}
		copies, streams := 0, len(t.streamsRead(input))
		for _, e := range edges(c) {
			if e.From == input && e.Grouping == workloads.AllGrouping {
				copies += o.Parallelism
			} else if e.From == input {
				copies++
			}
		}
		if copies != streams {
			setTakes(o, input, float64(copies)/float64(streams))
			t.guessUnless(streams == 1, guess{c.Name, "takes", input})
		}
	}
}

// writeBolt writes the keys that an imported bolt has in place of its inputs and task.
func (t *Topology) writeBolt(w *bytes.Buffer, o model.Operator) {
	fmt.Fprintf(w, ", selectivity: %s, single: %t", decimal(o.Selectivity), o.Single)
	if holds, given := t.holds[o.Name]; given {
		fmt.Fprintf(w, ", holds: %t", holds)
	}
	if keys := t.keyShares[o.Name]; keys != nil {
		shares := map[string]float64{}
		for _, key := range keys {
			shares[key.Text] = key.Share
		}
		fmt.Fprintf(w, ", key_shares: %s", formatMap(shares, decimal))
	}
}

// writeComponent writes the keys that spouts and bolts share.
func (t *Topology) writeComponent(w *bytes.Buffer, o model.Operator) {
	if t.Submission != nil && !o.Own {
		fmt.Fprint(w, ", replace: true")
	}
	if o.Anchors != nil {
		fmt.Fprintf(w, ", anchors: %s", decimal(*o.Anchors))
	}
	if types := t.Types[o.Name]; types != nil {
		fmt.Fprintf(w, ", types: %s", formatMap(types, strconv.Quote))
	}
	if field, given := t.Since[o.Name]; given {
		fmt.Fprintf(w, ", since: %q", field)
	}
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	if len(quoted) == 0 {
		return "none"
	}
	return strings.Join(quoted, ", ")
}
