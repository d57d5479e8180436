package reports

import (
	"fmt"
	"maps"
	"slices"

	"fogstorm/reports/internal/document"
)

// An Import is what reports need to know of a job that came from a Flux file or a jar.
type Import struct {
	Own      []string          `json:"own,omitempty"`       // operators that ran the job's own code
	StandIns []string          `json:"stand_ins,omitempty"` // and those that did not
	Since    map[string]string `json:"since,omitempty"`     // for an own spout, the field from whose time latency counts
	Edges    []Edge            `json:"edges"`
}

// An Edge is a stream between two operators of an imported job.
type Edge struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Stream   string `json:"stream"`
	Grouping string `json:"grouping"`
	Left     string `json:"left,omitempty"` // why plans leave it as the job has it; empty if it follows their shares
}

func (e Edge) name() string {
	if e.Stream == "" || e.Stream == "default" {
		return fmt.Sprintf("%s → %s (%s)", e.From, e.To, e.Grouping)
	}
	return fmt.Sprintf("%s → %s (%s, stream %s)", e.From, e.To, e.Grouping, e.Stream)
}

// ownSpouts returns the sources that ran the job's own code.
func (r *Run) ownSpouts() []Operator {
	return slices.DeleteFunc(slices.Clone(r.Operators), func(o Operator) bool {
		return r.Import == nil || len(o.Inputs) > 0 || !slices.Contains(r.Import.Own, o.Name)
	})
}

// HasOwnSpouts reports whether any source runs the job's own code.
func (r *Run) HasOwnSpouts() bool { return len(r.ownSpouts()) > 0 }

func (s *Summary) hasOwnSpouts() bool { return s.Run.HasOwnSpouts() }

// importRemarks says whose code ran, and from when latency counts at each of the job's own spouts.
func (r *Run) importRemarks() (remarks []string) {
	const standIn = "which spend only what the scenario gives them"
	switch job := r.Import; {
	case job == nil:
	case len(job.Own) == 0:
		remarks = append(remarks, "None of the job's own code ran: all operators are stand-ins, "+standIn+".")
	case len(job.StandIns) == 0:
		remarks = append(remarks, "Every operator ran the job's own code.")
	default:
		remarks = append(remarks, fmt.Sprintf("The job's own code ran in %s. Stand-ins, %s, ran for %s.", joinWithAnd(job.Own), standIn, joinWithAnd(job.StandIns)))
	}
	for _, o := range r.ownSpouts() {
		if field := r.Import.Since[o.Name]; field != "" {
			remarks = append(remarks, fmt.Sprintf("Latency from %s counts from the time in its field %s, so it includes any wait in a broker after that.", o.Name, field))
		} else {
			remarks = append(remarks, fmt.Sprintf("Latency from %s counts from when it emits, so the way to it and any wait in a broker are unseen; "+
				"to include them, give it since, the field that holds a reading's time.", o.Name))
		}
	}
	return remarks
}

// edgeSection says what plans did with each edge of an imported job.
func (r *Run) edgeSection() document.Section {
	section := document.Section{Title: "The job's edges"}
	if r.Import == nil || len(r.Import.Edges) == 0 {
		return section
	}
	following := document.Block{Text: "Where a plan splits the operator that reads them, these follow its shares. A fields grouping keeps each key with one instance."}
	left := document.Block{Text: "Plans leave these as the job has them."}
	for _, e := range r.Import.Edges {
		if e.Left == "" {
			following.Items = append(following.Items, e.name())
		} else {
			left.Items = append(left.Items, e.name()+": "+e.Left+".")
		}
	}
	section.Blocks = slices.DeleteFunc([]document.Block{left, following}, func(b document.Block) bool { return b.Items == nil })
	return section
}

// timerSamples counts the samples that arose in a bolt, and names those bolts.
func (r Result) timerSamples() (n int, bolts string) {
	names := map[string]bool{}
	for _, t := range r.counted() {
		for bolt, samples := range t.tally.timers {
			names[bolt] = true
			n += samples
		}
	}
	return n, joinWithAnd(slices.Sorted(maps.Keys(names)))
}

// heldClause goes after a latency that is mostly of samples that arose in a bolt. For any other it is empty.
func (r Result) heldClause() string {
	if n, bolts := r.timerSamples(); n > 0 && 2*n >= r.Samples {
		return "; this counts from a tick, a timer or an own thread of " + bolts + ", so the wait in windows and batches up to there is mostly left out"
	}
	return ""
}

// timerDoubts tells of samples that arose in a bolt. That is much the same
// under every placement, so it is said of the first that has any.
func (s *Summary) timerDoubts() []string {
	for _, p := range s.Placements {
		if n, bolts := p.timerSamples(); p.Status == OK && n > 0 {
			return []string{fmt.Sprintf("%d of the %d samples of %s stem from a tick, a timer or an own thread of %s; they count from that moment, "+
				"or from the newest reading that a thread anchors them to, so the time for which readings were held there is mostly left out",
				n, p.Samples, p.Name, bolts)}
		}
	}
	return nil
}

// failureDoubts names a cause of loss that only a job's own bolts have.
func (s *Summary) failureDoubts() []string {
	ownBolts := s.Run.Import != nil && len(s.Run.Import.Own) > len(s.Run.ownSpouts())
	if ownBolts && slices.ContainsFunc(s.Placements, func(p Result) bool { return p.Status == OK && p.Lost > 0 }) {
		return []string{"a reading is also lost if one of the job's bolts fails its tuple, as on an error of its database; see the workers' logs"}
	}
	return nil
}
