package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// ranked returns the placements that have a median, the lowest first.
func (s *Summary) ranked() []Result {
	ranked := slices.DeleteFunc(slices.Clone(s.Placements), func(r Result) bool { return !r.P50.Finite() })
	slices.SortStableFunc(ranked, func(a, b Result) int { return cmp.Compare(a.P50, b.P50) })
	return ranked
}

// answer says in a sentence which placement is best, and how sure that is.
func (s *Summary) answer() string {
	ranked := s.ranked()
	switch {
	case !s.Valid:
		return "This run gives no answer: it is not valid."
	case len(s.Placements) == 0:
		return "This run measured no placement."
	case s.Run.eventful():
		return s.recoveryAnswer()
	case len(ranked) == 0:
		return "No placement has a latency: " + s.withoutLatency() + "."
	}

	best := ranked[0]
	var tied, beaten, heavier []string
	for _, other := range ranked[1:] {
		switch g := best.gainOver(other); g.Verdict {
		case Faster:
			beaten = append(beaten, fmt.Sprintf("%s below %s", g.Gain.percent(), other.Name))
		case UnlikeLoad:
			heavier = append(heavier, fmt.Sprintf("%s (%s ms)", other.Name, other.P50.millis()))
		default:
			tied = append(tied, fmt.Sprintf("%s (%s ms)", other.Name, other.P50.millis()))
		}
	}
	answer := fmt.Sprintf("%s has the lowest median latency, %s ms", best.Name, best.P50.millis())
	if len(ranked) == 1 {
		answer = fmt.Sprintf("%s has a median latency of %s ms", best.Name, best.P50.millis())
	}
	if len(beaten) > 0 {
		answer += ", " + joinWithAnd(beaten)
	}
	if len(tied) > 0 {
		answer += ", but this run cannot tell it apart from " + joinWithAnd(tied)
	}
	if len(heavier) > 0 {
		answer += "; it cannot be compared with " + joinWithAnd(heavier) + ", under which the job's own spouts emitted more"
	}
	answer += best.heldClause()
	if best.Unsettled != "" {
		answer += "; it has not settled, as " + best.Unsettled
	}
	if best.Lost > 0 {
		answer += fmt.Sprintf("; %s lost %s", best.Name, count(best.Lost, "reading"))
	}
	if n := best.overloads(); n > 0 {
		answer += fmt.Sprintf("; %s could not keep up in %d of %d trials", best.Name, n, len(best.counted()))
	}
	if len(ranked) < len(s.Placements) {
		answer += "; " + s.withoutLatency()
	}
	return answer + "."
}

func (s *Summary) withoutLatency() string {
	var parts []string
	for _, p := range s.Placements {
		if !p.P50.Finite() {
			parts = append(parts, p.Name+" "+p.whyNoLatency())
		}
	}
	return joinWithAnd(parts)
}

// whyNoLatency completes a sentence that starts with the name of a placement that has no median.
func (r Result) whyNoLatency() string {
	switch {
	case r.Status == Overloaded && len(r.Events) > 0:
		return "fell behind in a trial with events"
	case r.Status == Overloaded:
		return "cannot keep up"
	case r.Status == Failed:
		return "failed"
	case r.Status == Void:
		return "was not measured"
	case r.P50.infinite():
		return "lost too many readings to have a median"
	}
	return "gave no results"
}

func (r Result) overloads() (n int) {
	for _, t := range r.Trials {
		if t.Status == Overloaded {
			n++
		}
	}
	return n
}

// trust says whether the run is valid, and on what evidence or why not.
func (s *Summary) trust() string {
	if !s.Valid {
		return "Not valid: " + strings.TrimPrefix(strings.Join(s.Caveats[:s.faults], ". Also: "), notValid) + "."
	}
	var linkError, busy, late Figure
	for _, l := range s.Links {
		linkError = max(linkError, l.Excess(), -l.Excess())
	}
	for _, p := range s.Placements {
		for _, t := range p.counted() {
			busy, late = max(busy, Figure(t.Host.Busy)), max(late, Figure(t.Shaper.P99))
		}
	}
	if len(s.Links) == 0 {
		return fmt.Sprintf("Valid: there was no link to check, and the host was at most %s busy.", busy.percent()) + s.harmSentence()
	}
	if s.Run.Attached != nil {
		return fmt.Sprintf("Valid: every round trip was within %.2f ms of the declared one, and the host was at most %s busy.", linkError, busy.percent())
	}
	return fmt.Sprintf("Valid: every round trip was within %.2f ms of the declared one, the host was at most %s busy, and 99%% of packets left within %.2f ms of their time.",
		linkError, busy.percent(), late) + s.harmSentence()
}

// doubts returns the caveats that trust does not give.
func (s *Summary) doubts() []string { return s.Caveats[s.faults:] }

// draws says what each of Storm's own placements is, how its draws fell, and how many of them each plan beat.
func (s *Summary) draws() []string {
	var lines []string
	for _, drawn := range s.Placements {
		if !drawn.Drawn {
			continue
		}
		var draws, beat []string
		for _, t := range drawn.counted() {
			draws = append(draws, t.medianText())
		}
		for _, p := range s.Placements {
			if s.Valid && !p.Drawn && p.P50.Finite() && drawn.P50.Finite() {
				if g := p.gainOver(drawn); g.Verdict != UnlikeLoad {
					beat = append(beat, fmt.Sprintf("%s beat %d of %d", p.Name, g.Beat, g.Of))
				}
			}
		}
		if len(draws) > 0 {
			fell := strings.Join(append([]string{strings.Join(draws, ", ")}, beat...), "; ")
			predicted := drawn.Draws.sentence()
			if s.Run.eventful() {
				predicted = strings.Replace(predicted, ":", ", without events:", 1)
			}
			lines = append(lines, strings.TrimSpace(drawn.definition()+drawn.drawsLead()+fell+". "+predicted))
		}
	}
	return lines
}

func (p Placement) drawsLead() string {
	if p.Draws != nil && len(p.Draws.Picks) > 1 {
		return " Its draws, picked evenly from quick to slow: "
	}
	return " Its draws: "
}

// definition says what a placement is, if the record has that.
func (p Placement) definition() string {
	if p.About == "" {
		return ""
	}
	return p.Name + " is " + p.About + "."
}

// medianText gives a median only for a trial that counts and kept up.
func (t TrialResult) medianText() string {
	switch {
	case t.Status != OK:
		return string(t.Status)
	case t.P50.infinite():
		return "most readings lost"
	case !t.P50.Finite():
		return "no results"
	}
	return t.P50.format("%.1f ms")
}

// count returns a number with its noun, whose plural is regular.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func joinWithAnd(parts []string) string {
	if n := len(parts); n > 1 {
		return strings.Join(parts[:n-1], ", ") + " and " + parts[n-1]
	}
	return strings.Join(parts, "")
}

// Outline says in a few words how a trial went.
func (t Trial) Outline() string {
	if t.Status != OK {
		return string(t.Status) + ": " + t.Reason
	}
	return "median " + tallyOf(&Run{}, t).all.latencies.Quantile(0.5).format("%.1f ms")
}
