package reports

import (
	"fmt"
	"slices"
	"strconv"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/internal/document"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
)

const sameResults = "From the same readings, every placement that kept up and lost nothing computed the same results."

// jobRemarks returns the sentences that real or imported operators, and links with a trace, call for.
func jobRemarks(s *analysis.Summary) []string {
	same := words.If(s.SameResults != nil && *s.SameResults, sameResults)
	return append(importRemarks(s), lists.NonEmpty(traceRemark(s.Links), latencyOrigins(s), same)...)
}

// latencyOrigins says where latency starts for the outputs that stem from many readings, or returns "".
func latencyOrigins(runs ...*analysis.Summary) string {
	var joins, windows bool
	for _, s := range runs {
		for _, o := range s.Run.Operators {
			joins = joins || o.Kind == model.Join
			windows = windows || o.Window > 0
		}
		windows = windows || s.Import == nil && slices.ContainsFunc(s.Placements, func(p analysis.Result) bool { return p.Windows > 0 })
	}
	switch {
	case joins && windows:
		return "A join's output counts from the reading that triggered it, and a timed window's from the window's end, as one sample."
	case joins:
		return "A join's output counts from the reading that triggered it."
	case windows:
		return "A timed window's output counts from the window's end, as one sample."
	}
	return ""
}

// importRemarks says whose code ran, and from when latency counts at each of the job's own spouts.
func importRemarks(s *analysis.Summary) []string {
	const standIn = "which spend only what the scenario gives them"
	var whose string
	switch job := s.Import; {
	case job == nil:
		return nil
	case len(job.Own) == 0:
		whose = "None of the job's own code ran: all operators are stand-ins, " + standIn + "."
	case len(job.StandIns) == 0:
		whose = "Every operator ran the job's own code."
	default:
		whose = fmt.Sprintf("The job's own code ran in %s. Stand-ins, %s, ran for %s.",
			words.List(job.Own), standIn, words.List(job.StandIns))
	}
	if s.Import.Trident {
		return []string{"This is a Trident job, so each sample is a batch, and a batch that fails is a lost reading. " +
			"Latency counts from a batch's start to its commit, and leaves out the time for which data waits for the next batch to start."}
	}
	remarks := []string{whose}
	for _, start := range analysis.LatencyStarts(s.Run, s.Counted()) {
		rest := ", so it includes any wait in a broker after that"
		if start.Paced {
			rest = ", so it includes any time by which the job fell behind"
		} else if start.Emit {
			rest = ", so the way to it and any wait in a broker are unseen; " +
				"to include them, give it sensors, or since, the field that holds a reading's time"
		}
		remarks = append(remarks, fmt.Sprintf("Latency from %s counts from %s%s.", start.Spout, start.From, rest))
	}
	return remarks
}

// edgeBlocks says what plans did with each edge of an imported job.
func edgeBlocks(s *analysis.Summary) []document.Block {
	if s.Import == nil {
		return nil
	}
	left := document.Block{Text: "Plans leave these as the job has them."}
	following := document.Block{Text: "Where a plan splits the operator that reads them, these follow its shares. " +
		"A fields grouping keeps each key with one instance."}
	for _, e := range s.Import.Edges {
		stream := words.If(e.Stream != "" && e.Stream != "default", ", stream "+e.Stream)
		name := fmt.Sprintf("%s → %s (%s%s)", e.From, e.To, e.Grouping, stream)
		if e.Left == "" {
			following.Items = append(following.Items, name)
		} else {
			left.Items = append(left.Items, name+": "+e.Left+".")
		}
	}
	return lists.Where([]document.Block{left, following}, func(b document.Block) bool { return b.Items != nil })
}

// notableQualityBlocks is empty if only completeness was checked, since that check catches just the share that is checked.
func notableQualityBlocks(s *analysis.Summary) []document.Block {
	notable := func(p analysis.Result) bool { return analysis.ChecksRun(s.Run, p)&^model.Incomplete != 0 }
	return lists.If(slices.ContainsFunc(s.Placements, notable), qualityBlocks(s)...)
}

// qualityBlocks shows what the checks found, and how many of the injected faults they caught.
func qualityBlocks(s *analysis.Summary) []document.Block {
	checked := lists.Where(s.Placements, func(p analysis.Result) bool { return p.Quality != nil })
	injected := slices.ContainsFunc(checked, func(p analysis.Result) bool { return len(p.Quality.Faults) > 0 })
	found := document.NewTable(2, lists.NonEmpty("placement", "check", "readings checked", "found", words.If(injected, "false alarms"))...)
	caught := document.NewTable(2, "placement", "fault", "injected", "checked", "caught", "share caught")
	for _, p := range checked {
		q := p.Quality
		for _, c := range q.Checks {
			row := []string{p.Name, c.Name, fmt.Sprintf("%d of %d", q.Checked, q.Readings), strconv.Itoa(c.Found)}
			if c.FalseAlarms != nil {
				row = append(row, fmt.Sprintf("%d in %d", *c.FalseAlarms, q.Sound))
			} else if injected {
				row = append(row, "-")
			}
			found.Add(row...)
		}
		for _, f := range q.Faults {
			caught.Add(p.Name, f.Name, strconv.Itoa(f.Injected), strconv.Itoa(f.Checked), strconv.Itoa(f.Caught), f.ShareCaught.Percent())
		}
	}
	return unlessEmpty(
		document.Block{Table: found, Note: "Found counts readings; for imputation, those with a value filled in." +
			words.If(injected, " A false alarm is a finding in a reading that had no fault injected. "+
				"It may still be true: a trace has flaws of its own, and a slow path makes a reading old.")},
		document.Block{Table: caught, Note: "The share caught is of all the faults that were injected, " +
			"so a reading that is not checked counts as a miss."},
	)
}
