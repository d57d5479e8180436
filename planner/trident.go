package planner

import (
	"fmt"
	"math"
	"slices"

	"fogstorm/planner/internal/flow"
	"fogstorm/planner/model"
)

// predictBatches predicts a Trident job, whose samples are batches. It gives only their median, and none where it has a doubt.
// To rank placements, it gives its best guess for every percentile.
func predictBatches(l flow.Layout, ranking bool) (Prediction, error) {
	out, err := flow.FollowBatches(l)
	if err != nil {
		return Prediction{}, err
	}
	p := predictionOf(l, flow.Outcome{Load: out.Load, Doubts: out.Doubts})
	p.medianOnly = !ranking
	if ranking || len(out.Doubts) == 0 {
		p.latencies = []float64{out.Median}
	}
	for _, f := range l.Job.Flows() {
		p.Flows = append(p.Flows, FlowPrediction{f.Source, f.Sink, f.Rate(), len(out.Saturated) > 0, p.latencies, p.medianOnly})
	}
	p.P50, p.P99 = p.Percentile(0.5), p.Percentile(0.99)
	p.Mean = p.P99 // It depends on the tail, and is as little known.
	return p, nil
}

// telling returns the latencies if they tell of the percentile q, and otherwise none.
func telling(latencies []float64, medianOnly bool, q float64) []float64 {
	if medianOnly && math.Abs(q-0.5) > epsilon {
		return nil
	}
	return latencies
}

// keepsTrident returns an error if these instances would change what a component of a Trident job computes, or where a spout reads.
func keepsTrident(fleet model.Fleet, o model.Operator, instances []flow.Instance) error {
	home := o.Home()
	away := func(in flow.Instance) bool { return home[fleet.Devices[in.Device].Name] == 0 }
	switch {
	case o.Trident.Role == "":
	case len(instances) != max(1, o.Parallelism):
		return fmt.Errorf("the placement gives %q %d tasks in place of its %d, and Trident shares out its partitions and state by task",
			o.Name, len(instances), o.Parallelism)
	case home != nil && slices.ContainsFunc(instances, away):
		return fmt.Errorf("operator %q runs the code of a Trident spout, and the placement moves it from where it is at", o.Name)
	}
	return nil
}
