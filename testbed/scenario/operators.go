package scenario

import (
	"math"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

const (
	maxOperators   = 250
	maxParallelism = 1000
	// shareSlack is how far from 1 shares may sum: rounding, not a typing slip.
	shareSlack = 1e-9
)

var (
	work           = quantity{units: timeUnits, min: "0ms", max: "10s", example: "0.5ms"}
	share          = quantity{units: fractionUnits, min: "0%", max: "100%", example: "0.8 or 80%"}
	selectivity    = quantity{units: fractionUnits, min: "0.000001", max: "1000", example: "0.8"}
	operatorMemory = quantity{units: byteUnits, min: "0MiB", max: "16TiB", example: "64MiB"}

	sourceKeys   = slices.Concat([]string{"at"}, feedKeys, []string{"trust", "place"})
	nonSource    = slices.Concat([]string{"selectivity", "only", "forbid", "deliver", "takes"}, taskKeys)
	operatorKeys = slices.Concat([]string{"name", "inputs", "work", "wait", "memory", "parallelism", "require"}, nonSource, sourceKeys, componentKeys)
)

// onlySourceKeys returns those that no operator with inputs takes.
func onlySourceKeys() []string {
	return slices.DeleteFunc(slices.Clone(sourceKeys), func(key string) bool { return key == "size" })
}

// A declaration is an operator, and where the file says what about it.
type declaration struct {
	model.Operator
	fields fields
	inputs []*yaml.Node // in the order of Inputs
	// unsure means that a mistake hides the operator's name or its inputs.
	unsure bool
}

// operators returns the job's operators, each after its inputs.
func (p *parser) operators(n *yaml.Node) []model.Operator {
	entries := p.list(n, "operators")
	if len(entries) == 0 {
		p.someItems(n, "operators")
		return nil
	}
	if len(entries) > maxOperators {
		p.fail(entries[maxOperators], "the job has %d operators; use at most %d", len(entries), maxOperators)
		return nil
	}
	declarations := make([]declaration, len(entries))
	for i, entry := range entries {
		declarations[i] = p.operator(entry)
	}
	return p.job(declarations)
}

// job checks the operators against each other, and puts each after its inputs.
func (p *parser) job(declarations []declaration) []model.Operator {
	p.declared = map[string]fields{}
	for _, d := range declarations {
		p.declared[d.Name] = d.fields
	}
	p.checkTrust(declarations)
	p.checkTakes(declarations)
	return p.graph(declarations)
}

func (p *parser) operator(n *yaml.Node) declaration {
	f, ok := p.fields(n, "an operator", operatorKeys...)
	d := declaration{Operator: model.Operator{Selectivity: 1}, fields: f, unsure: true}
	if !ok {
		return d
	}
	d.Name, ok = p.name(f.need("name", "clean"), "name")
	d.unsure = !ok
	if strings.HasPrefix(d.Name, "__") {
		p.fail(f.get("name"), `name %s starts with "__", which Storm keeps for itself; rename it`, quote(d.Name))
	}
	f.refuse("is for the operators of an imported jar; remove it, or add import.jar", componentKeys...)
	p.costs(f, &d.Operator)

	switch inputs := f.get("inputs"); {
	case len(items(inputs)) > 0 || f.has("inputs") && inputs == nil:
		p.inputs(&d)
		p.processing(f, &d.Operator)
	case slices.ContainsFunc(sourceKeys, f.has):
		p.source(f, &d.Operator)
	default:
		p.fail(n, "this operator has no inputs; list them, or make it a source with at and rate")
		p.processing(f, &d.Operator)
		d.unsure = true
	}
	return d
}

// costs reads the keys that every operator takes.
func (p *parser) costs(f fields, o *model.Operator) {
	readRounded(f, "work", work, &o.Work)
	readRounded(f, "wait", work, &o.Wait)
	readRounded(f, "memory", operatorMemory, &o.Memory)
	readRounded(f, "parallelism", count(maxParallelism), &o.Parallelism)
	o.Require = p.sinkRequire(f.get("require"))
}

func (p *parser) inputs(d *declaration) {
	d.unsure = d.unsure || d.fields.get("inputs") == nil
	for _, n := range items(d.fields.get("inputs")) {
		switch name, ok := p.scalar(n, "an input"); {
		case !ok:
			d.unsure = true
		case slices.Contains(d.Inputs, name):
			p.fail(n, "the input %s is listed twice; keep one", quote(name))
		default:
			d.Inputs, d.inputs = append(d.Inputs, name), append(d.inputs, n)
		}
	}
}

func (p *parser) source(f fields, o *model.Operator) {
	for _, key := range nonSource {
		if n := f.get(key); n != nil {
			p.fail(n, "a source takes no %s; move it to an operator that has inputs", key)
		}
	}
	f.what = "this source"
	o.At = p.at(f.need("at", "gw"))
	p.sensors(f, o)
}

// sensors reads the keys of a source whose At is set.
func (p *parser) sensors(f fields, o *model.Operator) {
	p.feed(f, o)
	o.Trust = p.trust(f)
	p.place(f, o)
}

// at returns the share of a source's readings on each device that has any.
func (p *parser) at(n *yaml.Node) map[string]float64 {
	shares := map[string]float64{}
	if n == nil || n.Kind != yaml.MappingNode {
		members, _ := p.groups(p.someItems(n, "at"), "at")
		for _, i := range members {
			shares[p.roster.devices[i]] = 1 / float64(len(members))
		}
		return shares
	}

	sum, summable, given := 0.0, true, map[int]bool{}
	for _, e := range p.entries(n) {
		value, ok := p.number(e.value, "the share", share)
		sum, summable = sum+value, summable && ok
		members := p.group(e.key, "at")
		if i := slices.IndexFunc(members, func(i int) bool { return given[i] }); i >= 0 {
			p.fail(e.key, "%s gets two shares, one through its group; keep one", quote(p.roster.devices[members[i]]))
		}
		for _, i := range members {
			if given[i] = true; value > 0 {
				shares[p.roster.devices[i]] = value / float64(len(members))
			}
		}
	}
	if summable && math.Abs(sum-1) > shareSlack {
		p.fail(n, "the shares in at sum to %.10g; make them sum to 1 (100%%), or write a list to share evenly", sum)
	}
	return shares
}

// processing reads the keys of an operator that is not a source.
func (p *parser) processing(f fields, o *model.Operator) {
	for _, key := range onlySourceKeys() {
		if n := f.get(key); n != nil {
			p.fail(n, "%s is for sources, and this operator has inputs; remove one or the other (only and forbid place an operator)", key)
		}
	}
	read(f, "selectivity", selectivity, &o.Selectivity)
	p.task(f, o)
	p.flow(f, o)
}

// flow reads what an operator with inputs takes and emits, and where.
func (p *parser) flow(f fields, o *model.Operator) {
	p.takes(f, o)
	readRounded(f, "size", tupleSize, &o.Size)
	o.Allowed = p.allowed(f)
	switch members := p.group(f.get("deliver"), "deliver"); {
	case len(members) > 1:
		p.fail(f.get("deliver"), "deliver names a group of %d devices; name one, such as %s", len(members), quote(p.roster.devices[members[0]]))
	case len(members) == 1:
		o.Deliver = p.roster.devices[members[0]]
	}
}

// allowed returns the devices that only and forbid leave, or nil for all.
func (p *parser) allowed(f fields) (names []string) {
	only, known := p.groups(p.someItems(f.get("only"), "only"), "only")
	forbidden, _ := p.groups(items(f.get("forbid")), "forbid")
	if f.has("only") && !known {
		return nil
	}
	for i, name := range p.roster.devices {
		if (!f.has("only") || slices.Contains(only, i)) && !slices.Contains(forbidden, i) {
			names = append(names, name)
		}
	}
	if len(names) == len(p.roster.devices) {
		return nil
	}
	if len(names) == 0 && len(p.roster.faulted) == 0 {
		p.fail(f.get("forbid"), "forbid leaves no device for this operator; allow at least one")
	}
	return names
}
