package scenario

import (
	"fmt"
	"regexp"
	"slices"

	"fogstorm/workloads"
)

// holdingClass matches the names of bolts that gather tuples: Storm's own, those of storm-starter, and any that says so.
var holdingClass = regexp.MustCompile(`(?:^|[.$])(?:\w*(?:Window|Tumbling|Sliding|Rolling|Batch)\w*|` +
	`(?:Join|Hdfs|SequenceFile|AvroGenericRecord|Hive|HBase|IntermediateRankings|TotalRankings)Bolt)$`)

// HiddenWaits names the waits that the job has, and that its measured latency leaves out.
// Each is a phrase with its remedy after a semicolon.
func (s *Scenario) HiddenWaits() (waits []string) {
	const describe = "describe the job under operators, where an aggregate has its window"
	for _, o := range s.Job.Operators {
		if !o.Imported {
			continue
		}
		t := s.Topology
		c := t.component(o.Name)
		_, hasSince := t.Since[o.Name]
		holds, said := t.holds[o.Name]
		switch sign := t.holdingSign(c); {
		case c.Spout && o.Own && !hasSince && len(s.Fleet.Services) > 0:
			waits = append(waits, fmt.Sprintf("latency counts from when the spout %s emits, which leaves out the way from a broker and the wait there; "+
				"name the field with each reading's time in since, or give it replace: true", quote(o.Name)))
		case c.Spout:
		case holds || c.State == workloads.WindowState:
			waits = append(waits, fmt.Sprintf("%s holds tuples back in a window or a batch, and latency leaves out that wait; %s", quote(o.Name), describe))
		case sign != "" && !said:
			waits = append(waits, fmt.Sprintf("%s may hold tuples back, as %s, and latency leaves out that wait; "+
				"give it holds: false if it handles each tuple at once, or else %s", quote(o.Name), sign, describe))
		}
	}
	return waits
}

// holdingSign says why a bolt may hold tuples back, or returns "".
func (t *Topology) holdingSign(c workloads.Component) string {
	switch {
	case t.Submission != nil && c.State == "": // it has nowhere to keep them
		return ""
	case t.getsTicks(c):
		return "its settings ask for ticks or batches"
	case holdingClass.MatchString(c.Class):
		return "its class is " + c.Class
	}
	return ""
}

func (t *Topology) getsTicks(c workloads.Component) bool {
	setting, overridden := t.Conf[workloads.TickSetting]
	if !overridden && t.Submission != nil {
		setting = t.Submission.Conf[workloads.TickSetting]
	}
	allGetThem := setting != nil && string(setting) != "null"
	return c.Ticks || allGetThem || slices.ContainsFunc(c.Inputs, func(e workloads.Edge) bool { return e.Stream == "__tick" })
}

// holds reads whether the scenario says that a bolt holds tuples back.
func (p *parser) holds(c workloads.Component, f fields) {
	n := f.get("holds")
	if n == nil {
		return
	}
	holds := p.flag(n, "holds")
	if !holds && c.State == workloads.WindowState {
		p.fail(n, "%s is one of Storm's windowed bolts, which hold tuples back; remove holds", quote(c.Name))
	}
	p.topology.holds[c.Name] = holds
}
