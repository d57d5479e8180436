package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/testbed/dryrun"
)

// A kind is what a scenario may say of one kind of operator.
type kind struct {
	keys   []string
	window model.Window // unless one is given
}

var (
	taskKeys = []string{"kind", "key", "single", "standby", "window", "fields", "split", "where", "blank"}

	kinds = map[model.Kind]kind{
		model.StandIn:   {keys: []string{"selectivity"}},
		model.Parse:     {keys: []string{"split", "fields"}},
		model.Filter:    {keys: []string{"where", "blank", "selectivity"}},
		model.Aggregate: {keys: []string{"window", "fields"}},
		model.Join:      {keys: []string{"window"}},
		model.Smooth:    {[]string{"window", "fields"}, model.Window{Count: 10}},
		model.Regress:   {[]string{"window", "fields"}, model.Window{Count: 10}},
		model.Impute:    {[]string{"window", "fields"}, model.Window{Count: 5}},
	}

	windowTime   = quantity{units: longTimeUnits, min: "100ms", max: "1h", example: "1s"}
	windowTuples = quantity{units: noUnit, min: "2", max: "100000", example: "10"}
)

// joinWait is how long a reading waits in a join for its other pieces, unless a window is given.
const joinWait = time.Minute

// task reads what an operator with inputs computes, and how it may be split.
func (p *parser) task(f fields, o *model.Operator) {
	o.Key, o.Single = p.fieldNames(f.get("key"), "key"), p.flag(f.get("single"), "single")
	name, _ := p.scalar(f.get("kind"), "kind")
	t := &o.Task
	t.Kind = model.Kind(name)
	k, known := kinds[t.Kind]
	if !known {
		names := kindsWhere(func(kind) bool { return true })
		p.fail(f.get("kind"), "unknown kind %s; %s", quote(name), guessOr(name, names, "the kinds are: "+strings.Join(names, ", ")))
		return
	}
	for _, key := range []string{"window", "fields", "split", "where", "blank"} {
		if n := f.get(key); n != nil && !slices.Contains(k.keys, key) {
			takers := kindsWhere(func(k kind) bool { return slices.Contains(k.keys, key) })
			p.fail(n, "%s is for operators of the kind %s; set kind, or remove it", key, strings.Join(takers, " or "))
			return
		}
	}
	t.Fields, t.Window = p.fieldNames(f.get("fields"), "fields"), p.window(f.get("window"), t.Kind, k.window)
	t.Split, t.Blank = p.flag(f.get("split"), "split"), p.flag(f.get("blank"), "blank")
	if n := f.get("selectivity"); n != nil && (t.Blank || !slices.Contains(k.keys, "selectivity")) {
		p.fail(n, "this operator's selectivity follows from its kind; remove it")
	}

	f.what = "this " + name
	switch t.Kind {
	case model.Filter:
		if t.Where = p.ranges(f.need("where", "{temperature: [-10, 50]}"), "where"); !f.has("selectivity") {
			o.Selectivity = 0 // for the dry run to find
		}
	case model.Aggregate:
		f.need("window", "1s")
	case model.Join:
		p.join(f, o)
	}
	// State that is not kept by key must all be in one place.
	o.Single = o.Single || o.Key == nil && slices.Contains(k.keys, "window")
	if o.Parallelism == 1 && !f.has("single") { // its author may count on that one instance seeing every tuple
		o.Single = true
	}
	p.standby(f, *o)
	if o.Single && o.Parallelism > 1 {
		p.fail(f.get("parallelism"), "this operator has one instance, as it is single or keeps state without a key; remove parallelism, or give it a key")
	}
}

func (p *parser) join(f fields, o *model.Operator) {
	byReading := []string{model.ReadingField}
	if o.Joins() == model.Gather {
		if o.Key != nil && !slices.Equal(o.Key, byReading) {
			p.fail(f.get("key"), "a join with one input puts a split reading together, so its key is reading; remove key, or give it more inputs")
		}
		o.Key = byReading
	}
	if o.Joins() != model.Enrich && o.Task.Window.Time == 0 {
		o.Task.Window.Time = joinWait
	}
}

func kindsWhere(match func(kind) bool) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		if name != model.StandIn && match(kinds[name]) {
			names = append(names, string(name))
		}
	}
	return names
}

// window reads a number of tuples or, with a unit, a time.
func (p *parser) window(n *yaml.Node, of model.Kind, otherwise model.Window) model.Window {
	text, given := p.scalar(n, "window")
	_, err := strconv.ParseFloat(text, 64)
	switch bare := err == nil; {
	case !given:
		return otherwise
	case bare && of == model.Join:
		p.fail(n, "a join's window is a time; write it with a unit, like 10s")
	case !bare && of != model.Join && of != model.Aggregate:
		p.fail(n, "the window of a %s is a number of tuples; write it like 10", of)
	case bare:
		tuples, ok := p.number(n, "window", windowTuples)
		if ok && tuples != float64(int(tuples)) {
			p.fail(n, "window %s is no whole number of tuples; write it like 10, or as a time like 1.5s", quote(text))
		}
		return model.Window{Count: int(tuples)}
	}
	nanos, _ := p.number(n, "window", windowTime)
	return model.Window{Time: time.Duration(nanos).Round(time.Microsecond)}
}

func (p *parser) fieldNames(n *yaml.Node, key string) (names []string) {
	for _, item := range p.someItems(n, key) {
		if name, ok := p.scalar(item, "a field"); ok && slices.Contains(names, name) {
			p.fail(item, "%s lists %s twice; keep one", key, quote(name))
		} else if ok {
			names = append(names, name)
		}
	}
	return names
}

// rehearse finds the selectivities and keys that follow from the readings and their rates.
func (s *Scenario) rehearse() error {
	if s.Topology != nil && s.Topology.Submission != nil {
		s.keys = s.Topology.keyShares // only a run shows what a jar's operators emit
		return nil
	}
	for _, i := range s.sampled {
		s.Job.Operators[i].Selectivity = 0
	}
	found, err := dryrun.Run(s.Fleet, s.Job)
	s.keys, s.keyCounts = found.Few, found.Counts
	return err
}

// rehearse faults an operator that cannot work on what reaches it.
func (p *parser) rehearse(s *Scenario) error {
	for i, o := range s.Job.Operators {
		if o.Selectivity == 0 && !o.Own {
			s.sampled = append(s.sampled, i)
		}
	}
	err := s.rehearse()
	if m, ok := errors.AsType[*dryrun.Mistake](err); ok {
		f := p.declared[m.Operator]
		at := f.get(m.Setting)
		if at == nil {
			at = f.node
		}
		p.fail(at, "%s", m.Text)
		return p.err()
	}
	return err
}

func (s *Scenario) writeTask(w *bytes.Buffer, o model.Operator) {
	t := o.Task
	put := func(wanted bool, key, value string) {
		if wanted {
			fmt.Fprintf(w, ", %s: %s", key, value)
		}
	}
	put(t.Kind != model.StandIn, "kind", string(t.Kind))
	put(!t.Blank && !slices.Contains(s.sampled, s.Job.Index(o.Name)) && slices.Contains(kinds[t.Kind].keys, "selectivity"), "selectivity", decimal(o.Selectivity))
	put(o.Key != nil, "key", formatList(o.Key))
	put(o.Single || o.Parallelism == 1, "single", strconv.FormatBool(o.Single))
	put(t.Window.Count > 0, "window", strconv.Itoa(t.Window.Count))
	put(t.Window.Time > 0, "window", formatTime(t.Window.Time))
	put(t.Fields != nil, "fields", formatList(t.Fields))
	put(t.Split, "split", "true")
	put(t.Where != nil, "where", formatRanges(t.Where))
	put(t.Blank, "blank", "true")
}

// taskSurprises lists real operators that will give little to measure.
func (s *Scenario) taskSurprises() (warnings []string) {
	for _, o := range s.Job.Operators {
		if o.Task.Kind == model.Filter && o.Selectivity < 0.0001 {
			warnings = append(warnings, fmt.Sprintf("next to nothing passes the filter %s; check its where", quote(o.Name)))
		}
	}
	return warnings
}
