package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// answer says in a sentence which placement is best, and how sure that is.
func (s *Summary) answer() string {
	ranked := slices.DeleteFunc(slices.Clone(s.Placements), func(r Result) bool { return !r.P50.Finite() })
	slices.SortStableFunc(ranked, func(a, b Result) int { return cmp.Compare(a.P50, b.P50) })
	switch {
	case !s.Valid:
		return "This run gives no answer: it is not valid."
	case len(ranked) == 0:
		return "No placement has a latency: " + s.withoutLatency() + "."
	}

	best := ranked[0]
	var tied, beaten []string
	for _, other := range ranked[1:] {
		if g := best.gainOver(other); g.Verdict == Faster {
			beaten = append(beaten, fmt.Sprintf("%s below %s", g.Gain.percent(), other.Name))
		} else {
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
	if len(ranked) < len(s.Placements) {
		answer += "; " + s.withoutLatency()
	}
	return answer + "."
}

func (s *Summary) withoutLatency() string {
	words := map[Status]string{OK: "gave too few results", Overloaded: "cannot keep up", Failed: "failed", Void: "was not measured"}
	var parts []string
	for _, p := range s.Placements {
		if !p.P50.Finite() {
			parts = append(parts, p.Name+" "+words[p.Status])
		}
	}
	return joinWithAnd(parts)
}

// trust says whether the run is valid, and on what evidence or why not.
func (s *Summary) trust() string {
	if !s.Valid {
		return "Not valid: " + strings.Join(s.Caveats[:s.faults], ". Also: ") + "."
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
	return fmt.Sprintf("Valid: every round trip was within %.2f ms of the declared one, the host was at most %s busy, and 99%% of packets left within %.2f ms of their time.",
		linkError, busy.percent(), late)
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
		line := drawn.Name + " is " + drawn.About + "."
		var draws, beat []string
		for _, t := range drawn.counted() {
			if t.Status == OK {
				draws = append(draws, t.P50.format("%.1f ms"))
			} else {
				draws = append(draws, string(t.Status))
			}
		}
		for _, p := range s.Placements {
			if !p.Drawn && p.P50.Finite() && drawn.P50.Finite() {
				g := p.gainOver(drawn)
				beat = append(beat, fmt.Sprintf("%s beat %d of %d", p.Name, g.Beat, g.Of))
			}
		}
		if len(draws) > 0 {
			line += " Its draws: " + strings.Join(append([]string{strings.Join(draws, ", ")}, beat...), "; ") + "."
		}
		lines = append(lines, line)
	}
	return lines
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
		reason, _, _ := strings.Cut(t.Reason, "; its log ends")
		return string(t.Status) + ": " + reason
	}
	return "median " + quantile(t.latencies(), 0.5).format("%.1f ms")
}
