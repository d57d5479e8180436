package planner

import (
	"errors"
	"slices"
	"testing"
	"time"
)

// BenchmarkOptimal gives optimal its default 10 s for each problem of small.jsonl, whose optima are known.
func BenchmarkOptimal(b *testing.B) {
	for _, c := range []struct {
		name      string
		operators int
		wanted    int // how many must be proven to within 1%
	}{{"operators=3", 3, 15}, {"operators=4", 4, 0}, {"operators=5", 5, 0}} {
		b.Run(c.name, func(b *testing.B) {
			problems, reference := problemSet(b, "small.jsonl")
			problems = slices.DeleteFunc(problems, func(p *Problem) bool { return len(p.Operators) != c.operators })
			for b.Loop() {
				measureOptimal(b, problems, reference, c.wanted)
			}
		})
	}
}

func measureOptimal(b *testing.B, problems []*Problem, reference map[string]map[string]float64, wanted int) {
	var proven, finished, slowest, worstF, widestGap, highestBound float64
	for _, p := range problems {
		start := time.Now()
		r := mustPlace(b, p, "optimal")
		slowest = max(slowest, time.Since(start).Seconds())
		optimum, bound := reference[p.Name]["best_known"], *r.Bound
		worstF, highestBound, widestGap = max(worstF, r.F/optimum), max(highestBound, bound/optimum), max(widestGap, 1-bound/r.F)
		if r.F <= 1.01*bound {
			proven++
		}
		if !r.TimedOut {
			finished++
		}
		if bound > optimum {
			b.Errorf("%s: the bound is %v, above the optimum of %v", p.Name, bound, optimum)
		}
	}
	b.ReportMetric(float64(len(problems)), "problems")
	b.ReportMetric(proven, "within-1%")
	b.ReportMetric(finished, "finished")
	b.ReportMetric(slowest, "slowest-s")
	b.ReportMetric(100*widestGap, "widest-gap-%")
	b.ReportMetric(100*(worstF-1), "worst-F-above-optimum-%")
	b.ReportMetric(100*(1-highestBound), "closest-bound-below-optimum-%")
	if proven < float64(wanted) {
		b.Errorf("%v of %d problems were proven to within 1%%, want %d", proven, len(problems), wanted)
	}
}

// BenchmarkNoParallelism solves each problem of paper.jsonl, or proves that it has no such plan.
func BenchmarkNoParallelism(b *testing.B) {
	problems, _ := problemSet(b, "paper.jsonl")
	for b.Loop() {
		measureNoParallelism(b, problems)
	}
}

func measureNoParallelism(b *testing.B, problems []*Problem) {
	var solved, refuted, slowest float64
	for _, p := range problems {
		start := time.Now()
		r, err := Place(b.Context(), p, "no-parallelism", Options{})
		slowest = max(slowest, time.Since(start).Seconds())
		switch {
		case errors.Is(err, ErrNeedsParallelism):
			refuted++
		case err != nil || r.TimedOut:
			b.Errorf("%s: timed out %v, error %v", p.Name, r.TimedOut, err)
		default:
			solved++
		}
	}
	b.ReportMetric(solved, "solved")
	b.ReportMetric(refuted, "without-a-plan")
	b.ReportMetric(1000*slowest, "slowest-ms")
}
