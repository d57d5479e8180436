package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"fogstorm/reports/chart"
	"fogstorm/reports/internal/document"
)

const mixedPhases = "Medians of whole trials mix the times before and after events."

const recoveryKey = "Latencies are medians, by when readings were due: before the event, during it (until recovery) and after. " +
	"A placement has recovered once no reading is lost or held up, and each second's median is within the target: 20% and 1 ms above " +
	"its own median before the first event, or above a fresh plan's predicted one if that is higher. " +
	"Times are the median of the repeats, and counts their sum. Checked is of all readings due."

// mostMoves is how many of a placement's moves are listed.
const mostMoves = 12

func (r *Run) eventful() bool { return len(r.Events) > 0 }

// recoveryAnswer says how long each placement took to recover, the quickest first.
func (s *Summary) recoveryAnswer() string {
	order := func(p Result) float64 {
		if typical, _ := p.recoveryTimes(); recoveryOf(typical) != RecoveryUnknown {
			return min(float64(typical), s.Run.Duration+1)
		}
		return infinite
	}
	var parts []string
	for _, p := range slices.SortedStableFunc(slices.Values(s.Placements), func(a, b Result) int { return cmp.Compare(order(a), order(b)) }) {
		parts = append(parts, p.Name+" "+p.recoveryText())
	}
	lead := "After the event, "
	if n := len(s.Run.instants()); n > 1 {
		lead = fmt.Sprintf("By the worst of %d events, ", n)
	}
	return lead + strings.Join(parts, "; ") + ". " + mixedPhases
}

// recoveryText completes a sentence that starts with the placement's name.
func (r Result) recoveryText() string {
	if len(r.Events) == 0 {
		return r.whyNoLatency()
	}
	typical, worst := r.recoveryTimes()
	text := map[Recovery]string{
		Undisturbed: "stayed within its target", Recovered: "recovered in " + typical.recoveryTime(),
		NotRecovered: "did not recover", RecoveryUnknown: "may or may not have recovered",
	}[recoveryOf(typical)]
	if typical.Finite() && worst.recoveryTime() != typical.recoveryTime() {
		text += " (worst repeat: " + worst.recoveryTime() + ")"
	}
	atSensor := 0
	for _, e := range r.Events {
		atSensor += e.LostAtSensor
	}
	if r.Lost > 0 {
		text += fmt.Sprintf(", and lost %s in %s", count(r.Lost, "reading"), count(len(r.counted()), "trial"))
	}
	if atSensor > 0 {
		text += fmt.Sprintf(" (%d at stopped sensors)", atSensor)
	}
	return text
}

// recoveryTime prints seconds to recover, and never rounds a disturbance to none.
func (f Figure) recoveryTime() string {
	switch recoveryOf(f) {
	case Undisturbed:
		return "0 s"
	case Recovered:
		return max(f, 0.1).format("%.1f s")
	}
	return string(recoveryOf(f))
}

// eventSection shows what each event cost, and what placements did and kept ready to meet it.
func (s *Summary) eventSection() document.Section {
	section := document.Section{Title: "What events cost"}
	for i, e := range s.Run.instants() {
		text := fmt.Sprintf("At %g s: %s. ", e.After, e.Text)
		if e.Fresh.Finite() {
			text += fmt.Sprintf("A fresh plan is predicted to have a median of %s ms.", e.Fresh.millis())
		} else {
			text += "No fresh plan is predicted to keep up."
		}
		section.Blocks = append(section.Blocks, document.Block{Heading: fmt.Sprintf("Event %d", i+1), Text: text, Table: s.eventTable(i)})
	}
	if s.Run.eventful() {
		section.Blocks = append(section.Blocks, document.Block{Note: recoveryKey})
	} else {
		section.Title = "Moves and standby"
	}
	for _, p := range s.Placements {
		if moves := p.moveTexts(); len(moves) > 0 {
			section.Blocks = append(section.Blocks, document.Block{Heading: "Moves of " + p.Name, Items: moves})
		}
		if p.Standby != nil {
			section.Blocks = append(section.Blocks, document.Block{Text: p.standbyText()})
		}
	}
	return section
}

func (s *Summary) eventTable(event int) *document.Table {
	table := &document.Table{Heading: []string{"placement", "before ms", "during ms", "after ms", "target ms", "recovery", "worst repeat", "lost", "checked"}, Labels: 1}
	for _, p := range s.Placements {
		if event >= len(p.Events) {
			continue
		}
		e := p.Events[event]
		row := document.Cells(p.Name, e.BeforeP50.millis(), e.DuringP50.millis(), e.AfterP50.millis(), e.Target.millis(),
			e.Seconds.recoveryTime(), e.WorstSeconds.recoveryTime(), strconv.Itoa(e.Lost), e.Checked.percent())
		if !s.Valid {
			row[5].Aside = "not valid"
		}
		if e.LostAtSensor > 0 {
			row[7].Aside = fmt.Sprintf("%d at stopped sensors", e.LostAtSensor)
		}
		table.Add(row...)
	}
	if table.Rows == nil {
		return nil
	}
	return table
}

func (r Result) moves() (n int) {
	for _, t := range r.counted() {
		n += len(t.Moves)
	}
	return n
}

func (r Result) moveTexts() (texts []string) {
	for _, t := range r.counted() {
		for _, m := range t.Moves {
			when, from := fmt.Sprintf("at %.1f s", m.After), m.From.format("%.1f ms")
			if m.After < 0 {
				when = "before measuring"
			}
			if !m.From.Finite() {
				from = "not keeping up"
			}
			texts = append(texts, fmt.Sprintf("Repeat %d, %s: %s. It expected a median of %s, against %s if it stayed.", t.Repeat, when, m.Reason, m.To.format("%.1f ms"), from))
		}
	}
	if len(texts) > mostMoves {
		return append(texts[:mostMoves], fmt.Sprintf("And %d more; %s has them all.", len(texts)-mostMoves, summaryFile))
	}
	return texts
}

// timeMarks returns the events and the placement's moves, for its time chart.
func (r *Run) timeMarks(p Result) (marks []chart.Mark) {
	for i, e := range r.instants() {
		marks = append(marks, chart.Mark{X: e.After, Label: strconv.Itoa(i + 1)})
	}
	for i, t := range p.counted() {
		for _, m := range t.Moves {
			if m.After >= 0 {
				marks = append(marks, chart.Mark{X: m.After, Style: chart.Style(i)})
			}
		}
	}
	return marks
}

// eventDoubts returns what a reader should know of a run with events.
func (s *Summary) eventDoubts() (doubts []string) {
	stops := slices.ContainsFunc(s.Run.Events, func(e Event) bool { return len(e.Down) > 0 })
	for _, p := range s.Placements {
		if stops && p.Drawn && !s.Run.Stock {
			doubts = append(doubts, p.Name+": its work stays on a stopped device here, as Storm's own reassignment starts only after some 30 s")
		}
		if slices.ContainsFunc(p.Events, func(e EventResult) bool { return e.WorstRecovery == RecoveryUnknown }) {
			doubts = append(doubts, p.Name+": a recovery is unknown; "+unknownRecovery)
		}
	}
	if s.Run.eventful() && s.hasOwnSpouts() {
		doubts = append(doubts, "an own spout that an event holds back emits less, and what it did not emit is neither late nor lost, so recovery may look quicker than it is")
	}
	return doubts
}

var unknownRecovery = fmt.Sprintf("it takes %d results before the first event, and %g s and %[1]d results after recovering, with a median clear of the target; "+
	"leave more time around events, or raise the rate", fewestInSlice, showSeconds)

var eventColumns = []string{
	"after_s", "text", "before_p50_ms", "during_p50_ms", "after_p50_ms", "target_ms", "recovery", "recovery_s", "worst_recovery_s", "readings", "lost", "lost_at_sensor", "checked",
}

// eventCells has a cell for each of eventColumns.
func (r Result) eventCells(event int) []string {
	if event >= len(r.Events) {
		return make([]string, len(eventColumns))
	}
	e := r.Events[event]
	return []string{
		Figure(e.After).number(), cell(e.Text), e.BeforeP50.number(), e.DuringP50.number(), e.AfterP50.number(), e.Target.number(),
		string(e.Recovery), e.Seconds.number(), e.WorstSeconds.number(), strconv.Itoa(e.Readings), strconv.Itoa(e.Lost), strconv.Itoa(e.LostAtSensor), e.Checked.number(),
	}
}
