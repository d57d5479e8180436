package reports

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// tail is the chance that an interval leaves out on each side.
const tail = (1 - confidence) / 2

// measure returns a check's figure with an interval that allows both for how few readings there are and for how repeats differ.
func (r Result) measure(run *Run, c Check, e evidence) Finding {
	f := Finding{Requirement: c.Requirement, Flow: c.Flow, Measured: Unknown}
	if c.Name == RequireRecovery { // the worst that was seen, with no interval
		_, worst := r.recoveryTimes()
		f.Measured = 1000 * worst
		for _, event := range r.Events {
			f.Readings += event.Readings
		}
		return f
	}
	if r.Status != OK {
		return f
	}
	var repeats []float64
	var bounds Interval
	switch {
	case c.OnLatency():
		all := e.latencies()
		f.Measured, f.Readings = all.Quantile(c.Share()), e.sum(func(t *scopeTally) int { return t.results })
		repeats = e.each(func(t *scopeTally) Figure { return t.latencies.Quantile(c.Share()) })
		if len(repeats) == 0 {
			return f
		}
		bounds = e.quantileInterval(all, c.Share(), r.coverage(run)).widened(f.Measured, e.levelInterval(f.Measured, run.splitsCycle() || run.Timing.Crossed))
		bounds[1] = max(bounds[1], all.Quantile(levelShare)+r.unseenWait(run, c))
	case c.Name == RequireLost:
		lost := e.sum(func(t *scopeTally) int { return t.lost })
		f.Readings = e.sum(func(t *scopeTally) int { return t.readings })
		f.Measured = Figure(lost) / Figure(f.Readings)
		repeats = e.each(func(t *scopeTally) Figure { return Figure(t.lost) / Figure(t.readings) })
		bounds = countInterval(lost, f.Readings).union(shareInterval(repeats))
	default:
		repeats = known(r.each(TrialResult.shareChecked))
		f.Measured, f.Readings, bounds = mean(repeats), e.sum(func(t *scopeTally) int { return t.readings }), shareInterval(repeats)
	}
	if len(repeats) < 2 && !c.OnLatency() {
		return f
	}
	if r.Drawn { // a rollout gets one draw, not the average of them
		bounds = bounds.union(Interval{Figure(slices.Min(repeats)), Figure(slices.Max(repeats))})
	}
	f.Interval = &bounds
	return f
}

func (i Interval) union(other Interval) Interval {
	return Interval{min(i[0], other[0]), max(i[1], other[1])}
}

// widened allows for a further error, which is independent of the one that the interval holds, and alone would give the other interval.
func (i Interval) widened(estimate Figure, other Interval) Interval {
	if !estimate.Finite() {
		return i
	}
	both := func(end int) Figure {
		return Figure(math.Hypot(float64(i[end]-estimate), float64(other[end]-estimate)))
	}
	return Interval{max(0, estimate-both(0)), estimate + both(1)}
}

// quantileInterval bounds the quantile q of the long run, given all of the evidence's latencies.
func (e evidence) quantileInterval(all *Distribution, q float64, seen coverage) Interval {
	low, high := seen.bracket(q)
	return rankInterval(all, low, high).union(Interval{e.sectionInterval(all, low)[0], e.sectionInterval(all, high)[1]})
}

// rankInterval returns a lower bound on the true quantile low, and an upper bound on the quantile high, whatever the
// distribution, if the latencies are independent: the number below a quantile is binomial. Too few leave an end open.
func rankInterval(d *Distribution, low, high float64) Interval {
	n := d.Count()
	below := func(q float64, k int) float64 { return distuv.Binomial{N: float64(n), P: q}.CDF(float64(k)) }
	first := sort.Search(n, func(k int) bool { return below(low, k) > tail })
	last := sort.Search(n, func(k int) bool { return below(high, k) >= 1-tail })
	return Interval{d.at(first), d.at(last + 1)}
}

// sectionInterval allows for slow readings that come together, by how the sections of the trials differ. It takes
// Student's interval of the share of each that is within the pooled quantile, and reads its ends off the pooled
// latencies (Woodruff's method). That fails where one section has most of the slow ones, as the top then lies
// beyond all latencies. Student's interval of the sections' own quantiles does not, so the nearer end counts.
func (e evidence) sectionInterval(all *Distribution, q float64) Interval {
	estimate := all.Quantile(q)
	sections := slices.DeleteFunc(slices.Clone(e.sections), func(d *Distribution) bool { return d.Count() == 0 })
	if len(sections) < 2 {
		return Interval{estimate, estimate}
	}
	k, n := float64(len(sections)), float64(all.Count())
	cut := min(estimate, math.MaxFloat64) // of an infinite quantile, it is the share that is lost which counts
	within := float64(all.upTo(cut)) / n
	var shares, quantiles float64 // sums of squares
	for _, section := range sections {
		shares += math.Pow(k*(float64(section.upTo(cut))-within*float64(section.Count()))/n, 2)
		if own := section.Quantile(q); own != estimate { // both may be infinite
			quantiles += math.Pow(float64(own-estimate), 2)
		}
	}
	half := func(squares float64) float64 { return studentsT(k-1) * math.Sqrt(squares/(k*(k-1))) }
	bounds := Interval{all.at(int(math.Ceil(n * (q - half(shares))))), all.at(int(math.Ceil(n * (q + half(shares)))))}
	if ms := Figure(half(quantiles)); ms.Finite() {
		bounds = Interval{max(bounds[0], estimate-ms), min(bounds[1], estimate+ms)}
	}
	return bounds
}

const (
	// A repeat's level is this quantile of its latencies, which is low enough that queues hardly move it.
	levelShare = 0.02
	// levelReach is up to how many times the level a latency is taken to follow it. The rest is waiting, which a slower JVM does not multiply.
	levelReach = 4
	// loneRepeat is the factor by which a repeat is taken to be slow or fast as a whole, where no other can be set beside it.
	loneRepeat = 1.25
)

// levelInterval returns what a latency may be in one more repeat that is slower or faster as a whole, as on another JVM: Student's prediction
// interval of the logarithms of the repeats' levels. Repeats that are unlike, as they saw different parts of a cycle, differ for that reason, and count as one.
func (e evidence) levelInterval(estimate Figure, unlike bool) Interval {
	levels := e.each(func(t *scopeTally) Figure { return t.latencies.Quantile(levelShare) })
	levels = slices.DeleteFunc(levels, func(ms float64) bool { return ms == infinite })
	if len(levels) == 0 {
		return Interval{estimate, estimate}
	}
	factor := loneRepeat
	if n := float64(len(levels)); n > 1 && !unlike {
		_, variance := logMoments(levels)
		factor = math.Exp(studentsT(n-1) * math.Sqrt((n+1)*variance))
	}
	scaled := min(estimate, Figure(levelReach*slices.Min(levels)))
	return Interval{estimate - scaled*Figure(1-1/factor), estimate + scaled*Figure(factor-1)}
}

// countInterval returns Clopper and Pearson's interval for the chance of what happened k times in n.
func countInterval(k, n int) Interval {
	bounds := Interval{0, 1}
	if k > 0 {
		bounds[0] = Figure(distuv.Beta{Alpha: float64(k), Beta: float64(n - k + 1)}.Quantile(tail))
	}
	if k < n {
		bounds[1] = Figure(distuv.Beta{Alpha: float64(k + 1), Beta: float64(n - k)}.Quantile(1 - tail))
	}
	return bounds
}

// shareInterval returns Student's interval of the repeats' shares.
func shareInterval(repeats []float64) Interval {
	if len(repeats) < 2 {
		return Interval{0, 1}
	}
	mean, variance := stat.MeanVariance(repeats, nil)
	half := studentsT(float64(len(repeats)-1)) * math.Sqrt(variance/float64(len(repeats)))
	return Interval{Figure(max(0, mean-half)), Figure(min(1, mean+half))}
}

// shareChecked returns the share of the trial's readings that was checked.
// Spouts check by count, not by chance, so a sensor's checks are off the planned
// share only by rounding to whole readings. Within that, the plan's share is the exact one.
func (t TrialResult) shareChecked() Figure {
	checked, planned := float64(t.checked()), 0.0
	rounded := map[sensor]bool{} // the spouts that check some readings and not others
	for s, readings := range t.tally.sensors {
		shares := t.Plan.Checked[s.source]
		if _, runs := t.Plan.Shares[s.source][s.device]; runs && t.Draw == nil {
			shares = map[string]float64{s.device: shares[s.device]} // a pinned spout reads its own sensor
		}
		var weights, sum float64
		for device, share := range shares {
			weight := t.Plan.Shares[s.source][device]
			weights, sum = weights+weight, sum+weight*share
			if share > 0 && share < 1 {
				rounded[sensor{s.source, device}] = true
			}
		}
		if weights > 0 {
			planned += float64(readings) * sum / weights
		}
	}
	if math.Abs(checked-planned) <= float64(len(rounded)) {
		checked = planned
	}
	return Figure(checked / float64(t.tally.all.readings))
}
