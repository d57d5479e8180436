package reports

import (
	"math"

	"fogstorm/reports/internal/document"
)

// leastDifference is that between two medians, in ms, under which they count as the same. Reports show tenths of a millisecond.
const leastDifference = 0.15

// A Verdict says how a placement compares with another.
type Verdict string

// The verdicts.
const (
	Faster          Verdict = "faster"
	Slower          Verdict = "slower"
	CannotTellApart Verdict = "cannot tell apart"
	UnlikeLoad      Verdict = "unlike load" // an own spout emitted less under the one with the lower median
)

// A Gain compares a placement's median with a baseline's.
type Gain struct {
	Over    string  `json:"over"`
	Gain    Figure  `json:"gain"` // 1 - ours / theirs; negative is a loss
	Verdict Verdict `json:"verdict"`
	Beat    int     `json:"beat"` // how many of the baseline's trials had a higher median than ours
	Of      int     `json:"of"`

	Interval *Interval `json:"interval,omitempty"` // of a gain over one of Storm's schedulers, against its typical draw

	same bool // the medians are too close for a share of one to mean anything
}

func (r Result) gainOver(other Result) Gain {
	ours, theirs := r.medians(), known(other.medians())
	gain := Gain{Over: other.Name, Gain: 1 - max(r.P50, clockTick)/max(other.P50, clockTick), Verdict: CannotTellApart, Of: len(theirs)}
	gain.same = math.Abs(float64(r.P50-other.P50)) < leastDifference
	faster, slower := surelyBelow(ours, theirs), surelyBelow(theirs, ours)
	// Draws that were picked to differ are no random sample, and Welch's test takes them for one.
	if a, b := r.P50Interval, other.P50Interval; a != nil && b != nil && (r.typicalDraw() != nil || other.typicalDraw() != nil) {
		gain.Interval = &Interval{1 - a[1]/max(b[0], clockTick), 1 - a[0]/max(b[1], clockTick)}
		faster, slower = gain.Interval[0] > 0, gain.Interval[1] < 0
	}
	switch {
	case gain.Gain > 0 && r.lighterThan(other) != "", gain.Gain < 0 && other.lighterThan(r) != "":
		gain.Verdict = UnlikeLoad
	case gain.same:
	case gain.Gain > 0 && faster:
		gain.Verdict = Faster
	case gain.Gain < 0 && slower:
		gain.Verdict = Slower
	}
	for _, p50 := range theirs {
		if Figure(p50) > r.P50 {
			gain.Beat++
		}
	}
	return gain
}

// cell gives a loss of over 100% as a factor.
func (g Gain) cell() document.Cell {
	c := document.Cell{Text: g.Gain.signedPercent()}
	switch {
	case g.same:
		return document.Cell{Text: "same"}
	case g.Gain < -1:
		c.Text = (1 - g.Gain).times() + " as slow"
	}
	switch {
	case g.Verdict == CannotTellApart || g.Verdict == UnlikeLoad:
		c.Aside = string(g.Verdict)
	case g.Verdict == Faster && g.Interval != nil:
		c.Aside = g.Interval[0].percent() + " to " + g.Interval[1].percent()
	}
	return c
}
