package reports

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"fogstorm/reports/analysis"
	"fogstorm/reports/internal/document"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
)

const mixedPhases = "Medians of whole trials mix the times before and after events."

func title(s *analysis.Summary) string { return strings.TrimSpace(s.Scenario + " " + s.Setting) }

// outline says what was emulated, as far as the record has it.
func outline(r *record.Run) string {
	if len(r.Devices) == 0 {
		return ""
	}
	devices := words.Count(len(r.Devices), "device")
	if used := lists.Where(r.Devices, func(d record.Device) bool { return !d.Unused }); len(used) < len(r.Devices) {
		devices = fmt.Sprintf("%d of %s", len(used), devices)
	}
	return fmt.Sprintf("A Storm job of %s on %s, emulated by fogstorm · %s of %g s · %s",
		words.Count(len(r.Operators), "operator"), devices, words.Count(r.Repeats, "repeat"), r.Duration, r.Started.Format("2 Jan 2006"))
}

// answer says in a sentence which placement is best, and how sure that is.
func answer(s *analysis.Summary) string {
	ranked := s.Ranked()
	unranked := whyLeftOut(s, func(p analysis.Result) bool { return !p.P50.Finite() })
	switch {
	case !s.Valid:
		return "This run gives no answer: it is not valid."
	case len(s.Placements) == 0:
		return "This run measured no placement."
	case s.Run.HasEvents():
		return recoveryAnswer(s)
	case len(ranked) == 0:
		return "No placement has a latency: " + unranked + "."
	}

	best := ranked[0]
	timed, bolts := best.TimerSamples()
	clauses := lists.NonEmpty(
		standing(best, ranked[1:]),
		heldClause(best),
		words.When(timed > 0 && 2*timed >= best.Samples, "this counts from a tick, a timer or an own thread of %s, "+
			"so the wait in windows and batches up to there is mostly left out", bolts),
		words.Optional("it has not settled, as %s", best.Unsettled),
		words.When(best.Lost > 0, "%s lost %s", best.Name, words.Count(best.Lost, "reading")),
		words.When(best.Overloads() > 0, "%s %s", best.Name, best.OverloadText()),
		unranked,
	)
	return strings.Join(clauses, "; ") + "."
}

// heldClause parts the latency of the readings that the job's own bolts held. It is "" if there are none.
func heldClause(r analysis.Result) string {
	if r.Held == nil {
		return ""
	}
	who := "a reading waits"
	if share := float64(r.Held.Readings) / float64(r.Samples); share < 0.99 {
		who = record.Figure(share).Percent() + " of the readings wait"
	}
	return fmt.Sprintf("on average %s %s ms in windows or batches, and the result comes %s ms after the last of them closes",
		who, record.Figure(r.Held.Wait).Millis(), record.Figure(r.Held.After).Millis())
}

// standing says how the placement with the lowest median compares with the others.
func standing(best analysis.Result, others []analysis.Result) string {
	if len(others) == 0 {
		return fmt.Sprintf("%s has a median latency of %s ms", best.Name, best.P50.Millis())
	}
	var tied, beaten, heavier []string
	for _, other := range others {
		switch g := best.GainOver(other); g.Verdict {
		case analysis.Faster:
			beaten = append(beaten, fmt.Sprintf("%s below %s", g.Gain.Percent(), other.Name))
		case analysis.UnlikeLoad:
			heavier = append(heavier, fmt.Sprintf("%s (%s ms)", other.Name, other.P50.Millis()))
		default:
			tied = append(tied, fmt.Sprintf("%s (%s ms)", other.Name, other.P50.Millis()))
		}
	}
	return fmt.Sprintf("%s has the lowest median latency, %s ms", best.Name, best.P50.Millis()) +
		words.Optional(", %s", words.List(beaten)) +
		words.Optional(", but this run cannot tell it apart from %s", words.List(tied)) +
		words.Optional("; it cannot be compared with %s, under which the job's own spouts emitted more", words.List(heavier))
}

// whyLeftOut says of each placement that is left out why it has no latency.
func whyLeftOut(s *analysis.Summary, leftOut func(analysis.Result) bool) string {
	placements := lists.Where(s.Placements, leftOut)
	return words.List(lists.Map(placements, func(p analysis.Result) string { return p.Name + " " + whyNoLatency(p) }))
}

// whyNoLatency completes a sentence that starts with the name of a placement that has no median.
func whyNoLatency(r analysis.Result) string {
	switch {
	case r.Status == record.Overloaded && len(r.Events) > 0:
		return "fell behind in a trial with events"
	case r.Status == record.Overloaded:
		return "cannot keep up"
	case r.Status == record.Failed:
		return "failed"
	case r.Status == record.Void:
		return "was not measured"
	case r.P50.Infinite():
		return "lost too many readings to have a median"
	}
	return "gave no results"
}

// validityBlocks says whether the run was in slow motion, and whether it is valid.
func validityBlocks(s *analysis.Summary) []document.Block {
	slowMotion := s.SlowMotionSentence()
	return append(lists.If(slowMotion != "", document.Block{Text: slowMotion}), validityBlock(s))
}

// validityBlock says whether the run is valid. Under a verdict other than a pass, that must not look like good news.
func validityBlock(s *analysis.Summary) document.Block {
	switch {
	case !s.Valid:
		return document.Block{Bad: "Not valid: " + strings.Join(s.Faults, ". Also: ") + "."}
	case withholdsPass(s):
		return document.Block{Text: "The measurement is sound: " + soundness(s)}
	}
	return document.Block{Good: "Valid: " + soundness(s)}
}

func withholdsPass(s *analysis.Summary) bool { return s.Validation != nil && s.Verdict != record.Pass }

// soundness gives the evidence on which a run is valid.
func soundness(s *analysis.Summary) string {
	trials := s.Counted()
	linkError := lists.Max(s.Links, func(l record.Link) float64 { return math.Abs(float64(l.Excess())) })
	busiest := lists.Max(trials, func(t analysis.TrialResult) record.Figure { return record.Figure(t.Host.Busy) })
	latest := lists.Max(trials, func(t analysis.TrialResult) float64 { return t.Shaper.P99 })
	links := fmt.Sprintf("every round trip was within %.2f ms of the declared one", linkError)
	host := fmt.Sprintf("the host was at most %s busy", busiest.Percent())
	switch {
	case len(s.Links) == 0:
		return "there was no link to check, and " + host + "." + harmSentence(trials)
	case s.Run.Attached != nil:
		return links + ", and " + host + "."
	}
	return fmt.Sprintf("%s, %s, and 99%% of packets left within %.2f ms of their time.", links, host, latest) + harmSentence(trials)
}

// harmSentence says, after a space, how far stalls may have raised the trials that kept up. It is "" unless all were watched.
func harmSentence(trials []analysis.TrialResult) string {
	kept := lists.Where(trials, func(t analysis.TrialResult) bool { return t.Status == record.OK })
	if len(kept) == 0 || slices.ContainsFunc(kept, func(t analysis.TrialResult) bool { return t.Harm == nil }) {
		return ""
	}
	return fmt.Sprintf(" The host's stalls added about %.1f ms to a median at worst, and %.1f ms to a p99.",
		lists.Max(kept, func(t analysis.TrialResult) float64 { return t.Harm.P50.Rise() }),
		lists.Max(kept, func(t analysis.TrialResult) float64 { return t.Harm.P99.Rise() }))
}

func doubtSentences(s *analysis.Summary) []string {
	return lists.Map(s.Doubts, func(doubt string) string { return doubt + "." })
}

func notes(s *analysis.Summary) document.Block {
	return document.Block{Heading: words.If(len(s.Doubts) > 0, "Notes"), Items: doubtSentences(s)}
}

// ruling gives a validation's verdict in a sentence. For another run it is "".
func ruling(s *analysis.Summary) string {
	if s.Validation == nil {
		return ""
	}
	name := record.Finding.Title
	if s.Verdict == record.Pass { // every flow has passed, so none is named
		name = func(f record.Finding) string { return f.Name }
	}
	placement, requirements := s.Subject().Name, words.List(lists.Distinct(lists.Map(s.Ruled(s.Verdict), name)))
	switch {
	case s.Verdict == record.Pass:
		return fmt.Sprintf("PASS. %s meets what is required: %s.", placement, requirements)
	case s.Verdict == record.Fail:
		return fmt.Sprintf("FAIL. %s does not meet what is required: %s.", placement, requirements)
	case !s.Valid:
		return fmt.Sprintf("UNKNOWN. This run is not valid, so it neither passes nor fails %s.", placement)
	}
	return fmt.Sprintf("UNKNOWN. This run cannot tell whether %s meets what is required: %s.", placement, requirements)
}

// verdictBlocks shows a validation's findings, its remedy and its margins.
func verdictBlocks(s *analysis.Summary) []document.Block {
	if s.Validation == nil {
		return nil
	}
	table := document.NewTable(2, "requirement", "verdict", "limit", "measured", "95% interval", "readings")
	for _, f := range s.Findings() {
		table.Add(f.Title(), string(f.Verdict), f.LimitText(), f.Text(f.Measured), f.IntervalText(), strconv.Itoa(f.Readings))
	}
	blocks := []document.Block{{Table: table}}
	if s.Run.HasEvents() && s.Valid {
		blocks = append(blocks, document.Block{Text: answer(s)})
	}
	if s.Valid { // otherwise the report goes on to say why it is not
		blocks = append(blocks, document.Block{Items: reasons(s.Findings())})
	}
	if s.Remedy != nil {
		blocks = append(blocks, document.Block{Text: remedyText(s), Code: s.Remedy.Command})
	}
	return append(blocks, marginBlocks(s.Validation)...)
}

// reasons gives each reason once, with the requirements that it is true of. A plain pass needs none.
func reasons(findings []record.Finding) []string {
	findings = lists.Where(findings, func(f record.Finding) bool { return f.Verdict != record.Pass || f.AllowsNoLoss() })
	return lists.Map(lists.Group(findings, func(f record.Finding) string { return f.Reason }), func(same []record.Finding) string {
		return words.List(lists.Map(same, record.Finding.Title)) + ": " + same[0].Reason + "."
	})
}

// remedyText gives the wall time for which the summary's remedy measures.
func remedyText(s *analysis.Summary) string {
	return fmt.Sprintf("To settle it, measure for %s:", analysis.Span(float64(s.Slowdown*s.Remedy.Repeats)*s.Remedy.Duration))
}

func marginBlocks(v *analysis.Validation) []document.Block {
	if len(v.Margins) == 0 {
		return []document.Block{{Items: v.MarginNotes}}
	}
	table := document.NewTable(4, "margin", "holds to", "cautiously", "then")
	var trials []string
	for _, m := range v.Margins {
		table.Add(m.Of, factorText(m, m.Factor), factorText(m, m.Cautious), m.Reason)
		if t := m.Trial; t != nil && t.Factor.Finite() {
			trials = append(trials, fmt.Sprintf("%s at %g×: %s; %s.", m.Of, t.Factor, t.Status, t.Reason))
		} else if t != nil {
			trials = append(trials, fmt.Sprintf("%s: no trial, as %s.", m.Of, t.Reason))
		}
	}
	note := "Margins are predicted, for the same plan and one change at a time, starting from the measured figures; " +
		"the cautious ones start from the top of their intervals." + words.If(len(trials) == 0, " --margins tries each.")
	return []document.Block{{Table: table}, {Items: slices.Concat(trials, v.MarginNotes), Note: note}}
}

func factorText(m record.Margin, factor record.Figure) string {
	switch {
	case factor.Finite():
		return factor.Text("%.2f×")
	case m.SearchedTo > 1:
		return fmt.Sprintf("%g× or more", m.SearchedTo)
	}
	return fmt.Sprintf("%g× or less", m.SearchedTo)
}
