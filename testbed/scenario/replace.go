package scenario

import (
	"cmp"
	"maps"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// wholeReading is the type of a field that holds the whole reading, as text.
const wholeReading = "json"

var javaTypes = []string{"string", "int", "long", "float", "double", "boolean", "bytes", "date", wholeReading}

// checkReplaceable faults a replaced component that nothing can stand in for.
func checkReplaceable(t *Topology, e *operatorEntry) {
	for _, bolt := range t.Components {
		for _, edge := range edges(bolt) {
			if edge.From == e.Name && edge.Grouping == workloads.DirectGrouping {
				e.fail("replace", "%s chooses the instance of %s that gets each tuple of its direct stream %s, "+
					"which only its own code can do; remove replace", quote(e.Name), quote(bolt.Name), quote(edge.Stream))
			}
		}
	}
}

// syntheticValues returns a value for each field that a replaced spout declares, and that synthetic readings lack.
func syntheticValues(spout workloads.Component, types map[string]string) (values []model.Value) {
	for _, field := range emitted(spout) {
		switch kind := types[field]; {
		case kind == wholeReading || field == model.SensorField || field == "":
		case kind == "float" || kind == "double":
			values = append(values, model.Value{Name: field, Mean: 21, Spread: 2})
		case kind == "boolean":
			values = append(values, model.Value{Name: field, Labels: 2})
		default:
			values = append(values, model.Value{Name: field, Labels: 1000}) // enough for a hash to honour the shares
		}
	}
	return values
}

// sentWhole reports whether a source's tuples hold its whole readings. Those of a jar's spout hold only the fields that it declares.
func sentWhole(e *operatorEntry) bool {
	return !e.hasJar || slices.Contains(slices.Collect(maps.Values(e.types)), wholeReading)
}

// Untyped returns the replaced spouts of a jar that some bolt reads, and that have no types.
func (s *Scenario) Untyped() []string {
	return operatorsWhere(s.Job, func(o model.Operator) bool {
		return s.HasJar() && o.IsSource() && !o.Bolt && !o.Own && !s.Job.IsUnread(o) && s.Topology.Types[o.Name] == nil
	})
}

// restoredRate is the tuples a second of a restored spout. It is low, so that a short file lasts.
const restoredRate = 50

// restoreSpouts lets replaced spouts run their own code again, paced. No readings are checked then.
func restoreSpouts(s *Scenario, names []string) {
	for _, name := range names {
		o := &s.Job.Operators[s.Job.Index(name)]
		o.Own = true
		o.Paced = true
		o.Rate = restoredRate
		o.Batch = 1
		o.Feed = model.Feed{}
		o.Allowed = nil
		s.Job.Quality = model.Quality{}
	}
}

// setTypes gives replaced spouts their types, as if the file had them.
func setTypes(s *Scenario, types map[string]map[string]string) {
	t := *s.Topology
	t.Types = maps.Clone(t.Types)
	maps.Copy(t.Types, types)
	s.Topology = &t
	for name := range types {
		if s.extras[name].madeUpValues {
			s.Job.Operators[s.Job.Index(name)].Feed.Values = syntheticValues(t.component(name), types[name])
		}
	}
}

// fieldsOfSource returns the fields of a source's first readings, and whether each ever holds a number.
func fieldsOfSource(source model.Operator) (map[string]bool, error) {
	devices := transform(slices.Sorted(maps.Keys(source.At)), func(name string) model.Device { return model.Device{Name: name} })
	return sentFields(model.Fleet{Devices: devices}, model.Job{Operators: []model.Operator{source}})
}

// checkEmitted faults a field that a replaced spout must emit, and that its readings cannot fill.
func checkEmitted(e *operatorEntry) {
	at := cmp.Or(e.Get("trace"), e.Get("values"), e.Node)
	numeric, err := fieldsOfSource(e.Operator)
	if err != nil {
		e.r.Fail(at, "the readings' fields cannot be looked up: %v", err)
		return
	}
	for _, field := range emitted(e.component) {
		isNumber, sent := numeric[field]
		switch kind := e.types[field]; {
		case kind == wholeReading || len(e.At) == 0:
		case !sent:
			e.r.Fail(at, "the spout %s emits the field %s, and its readings have only %s; "+
				"add it to values or the trace's columns, or send the whole reading in it with types: {%[2]s: json}",
				quote(e.Name), quote(field), quoteAll(slices.Sorted(maps.Keys(numeric))))
		case !isNumber && slices.Contains([]string{"int", "long", "float", "double"}, kind):
			e.fail("types", "%s holds no number in the first %d readings, so it cannot be a %s; make it a string", quote(field), fieldSample, kind)
		}
	}
}

// keyStandIns keys each stand-in of a job without a jar by the reading, unless all of its readings have the fields
// that the job groups by.
func keyStandIns(entries []*operatorEntry) {
	job := jobOf(entries)
	sent := map[string][][]string{} // for each operator, the fields of each source that reaches it
	for _, e := range entries {
		if e.IsSource() && !e.unread {
			fields, _ := fieldsOfSource(e.Operator) // the survey has read them
			for name := range job.Reached(e.Name) {
				sent[name] = append(sent[name], slices.Collect(maps.Keys(fields)))
			}
		}
	}
	for _, e := range entries {
		lacks := func(field string) bool {
			return slices.ContainsFunc(sent[e.Name], func(fields []string) bool { return !slices.Contains(fields, field) })
		}
		if slices.ContainsFunc(e.Key, lacks) {
			e.Key = []string{model.ReadingField}
		}
	}
}
