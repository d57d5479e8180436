package reports

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Draws is the prediction for one of Storm's own schedulers, over many orders
// of the supervisors. A draw that saturates counts as infinitely late.
type Draws struct {
	P50       Figure `json:"p50_ms"`      // the median of the draws' medians
	P99       Figure `json:"p99_ms"`      // the median of their p99s
	Low       Figure `json:"p50_low_ms"`  // the 5th percentile of their medians
	High      Figure `json:"p50_high_ms"` // the 95th
	Saturated int    `json:"saturated"`
	Blocked   int    `json:"blocked,omitempty"` // those of Saturated that never run, as they need a blocked link
	Of        int    `json:"of"`

	Breaking int         `json:"breaking,omitempty"`        // draws that break only, forbid or a capacity
	Typical  *Interval   `json:"p50_interval_ms,omitempty"` // of P50, since so many draws are themselves a sample
	Unlucky  *Prediction `json:"unlucky,omitempty"`         // each latency's 95th percentile over the draws that keep up
	Picks    []Pick      `json:"picks,omitempty"`           // the draws that a run measures, by repeat

	ranked []Pick // all, the lowest median first
}

// A Pick is one of the predicted draws.
type Pick struct {
	Draw int    `json:"draw"` // from 1
	P50  Figure `json:"p50_ms"`
}

// DrawsOf sums up a prediction for each draw.
func DrawsOf(predictions []Prediction) Draws {
	d := Draws{Of: len(predictions)}
	var medians, p99s []float64
	for i, p := range predictions {
		d.ranked = append(d.ranked, Pick{i + 1, p.P50})
		medians, p99s = append(medians, float64(p.P50)), append(p99s, float64(p.P99))
		if len(p.Saturated) > 0 {
			d.Saturated++
		}
		if p.Blocked {
			d.Blocked++
		}
	}
	medians = slices.Sorted(slices.Values(known(medians)))
	d.P50, d.P99, d.Low, d.High = median(medians), median(p99s), quantile(medians, 0.05), quantile(medians, 0.95)
	slices.SortStableFunc(d.ranked, func(a, b Pick) int { return cmp.Compare(a.P50, b.P50) })
	spread := &Distribution{}
	for _, ms := range medians {
		spread.Add(ms)
	}
	d.Typical, d.Unlucky = new(rankInterval(spread, 0.5, 0.5)), unlucky(predictions)
	return d
}

// unlucky returns nil if no draw keeps up.
func unlucky(predictions []Prediction) *Prediction {
	kept := slices.DeleteFunc(slices.Clone(predictions), func(p Prediction) bool { return len(p.Saturated) > 0 })
	if len(kept) == 0 {
		return nil
	}
	high := func(figure func(*Prediction) Figure) Figure {
		var values []float64
		for i := range kept {
			values = append(values, float64(figure(&kept[i])))
		}
		return quantile(slices.Sorted(slices.Values(known(values))), 0.95)
	}
	of := func(flow Flow) Percentiles {
		return PercentilesOf(func(q float64) Figure { return high(func(p *Prediction) Figure { return p.at(flow, q) }) })
	}
	all := of(Flow{})
	worst := &Prediction{
		Mean: Unknown, P50: all.P50, P95: all.P95, P99: all.P99, P999: all.P999, OwnCores: Unknown,
		Slowest:    float64(high(func(p *Prediction) Figure { return Figure(p.Slowest) })),
		Relaxation: float64(high(func(p *Prediction) Figure { return Figure(p.Relaxation) })),
	}
	for _, f := range kept[0].Flows {
		worst.Flows = append(worst.Flows, FlowPrediction{f.Flow, of(f.Flow)})
	}
	return worst
}

// Pick chooses the draws for so many repeats: of as many equal parts of the ranked draws, the middle one of each.
// A few random draws may all be lucky or unlucky. These show the spread, and their median is the typical draw.
func (d *Draws) Pick(repeats int) {
	d.Picks = nil
	for i := range repeats {
		d.Picks = append(d.Picks, d.ranked[(2*i+1)*len(d.ranked)/(2*repeats)])
	}
}

// DrawOf returns the number of the draw that a repeat measures. Without predicted draws it is the repeat's own.
func (p Placement) DrawOf(repeat int) int {
	if p.Draws == nil || repeat > len(p.Draws.Picks) {
		return repeat
	}
	return p.Draws.Picks[repeat-1].Draw
}

// typicalDraw returns the 95% interval of the median latency of Storm's median draw, or nil unless draws were picked and
// two of them kept up. It is the predicted draws' own, times Student's interval of measured / predicted over the picks.
func (r Result) typicalDraw() *Interval {
	if r.Draws == nil || r.Draws.Typical == nil || !r.P50.Finite() {
		return nil
	}
	var ratios []float64
	for _, t := range r.counted() {
		if t.Repeat <= len(r.Draws.Picks) && t.P50.Finite() && r.Draws.Picks[t.Repeat-1].P50.Finite() {
			ratios = append(ratios, float64(t.P50/r.Draws.Picks[t.Repeat-1].P50))
		}
	}
	ratio := interval(ratios, median(ratios))
	if ratio == nil {
		return nil
	}
	low, high := r.Draws.Typical[0], r.Draws.Typical[1]
	restoreInfinite(&low, &high)
	return &Interval{min(low*ratio[0], r.P50), max(high*ratio[1], r.P50)}
}

// Failures counts the draws that have no latency by their cause, as in "3 need a blocked link, and 2 cannot keep up". It is empty if there are none.
func (d Draws) Failures() string {
	var causes []string
	if d.Blocked == 1 {
		causes = append(causes, "1 needs a blocked link")
	} else if d.Blocked > 0 {
		causes = append(causes, fmt.Sprintf("%d need a blocked link", d.Blocked))
	}
	if slow := d.Saturated - d.Blocked; slow > 0 {
		causes = append(causes, fmt.Sprintf("%d cannot keep up", slow))
	}
	return strings.Join(causes, ", and ")
}

// UnmarshalJSON restores the infinite figures, which JSON holds as null.
func (d *Draws) UnmarshalJSON(data []byte) error {
	type plain Draws
	*d = Draws{P50: Unknown, P99: Unknown, Low: Unknown, High: Unknown}
	err := json.Unmarshal(data, (*plain)(d))
	if d.Saturated > 0 {
		restoreInfinite(&d.P50, &d.P99, &d.Low, &d.High)
	}
	return err
}
