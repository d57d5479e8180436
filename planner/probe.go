package planner

import (
	"cmp"
	"slices"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// The rates, in tuples a second, between which Storm's costs are probed.
const idleRate, leastProbe, mostProbe = 1, 100, 20_000

// tuplesMatter reports whether sending every tuple could take a quarter of the smallest device.
func tuplesMatter(p *tune.Problem) bool {
	tuples := slicex.Sum(p.Operators, func(op tune.Operator) float64 { return op.Rate * (1 + op.Acks) })
	return slices.ContainsFunc(p.Devices, func(d tune.Device) bool { return tuples*tuneHop.Send > d.Cap/4 })
}

// probeHop asks the predictor what Storm's own steps cost in CPU time, at the rate of the job's busiest operator.
// So the search needs no second copy of the predictor's calibration.
func probeHop(p *tune.Problem) (tune.Hop, error) {
	rate := min(max(leastProbe, slicex.Max(p.Operators, func(op tune.Operator) float64 { return 1000 * op.Rate })), mostProbe)
	// These are the ms of CPU time for a reading on the source's device and on the other, with no sink, a local one and a remote one.
	var here, there [3]float64
	for k, sinkAt := range []string{"", "here", "there"} {
		idle, idleErr := probeCores(idleRate, sinkAt)
		busy, busyErr := probeCores(rate, sinkAt)
		if err := cmp.Or(idleErr, busyErr); err != nil {
			return tune.Hop{}, err
		}
		here[k] = 1000 * (busy["here"] - idle["here"]) / (rate - idleRate)
		there[k] = 1000 * (busy["there"] - idle["there"]) / (rate - idleRate)
	}
	hop := tuneHop
	hop.Execute = max(0, here[1]-here[0])
	hop.Sense = max(0, here[0]-hop.Execute)
	hop.Send = max(0, here[2]-here[0])
	hop.Receive = max(0, there[2]-hop.Execute)
	return hop, nil
}

// probeCores returns the cores that two large devices use for a source on one and an idle sink at sinkAt. An empty sinkAt means no sink.
func probeCores(rate float64, sinkAt string) (map[string]float64, error) {
	fleet := model.Fleet{
		Devices: []model.Device{{Name: "here", CPU: 8, Memory: model.GiB}, {Name: "there", CPU: 8, Memory: model.GiB}},
		Links:   [][]model.Link{{{}, {}}, {{}, {}}},
	}
	source := model.Operator{Name: "source", At: map[string]float64{"here": 1}, Rate: rate, Batch: 1, Size: 100, Selectivity: 1}
	job, shares := model.Job{Operators: []model.Operator{source}}, model.Shares{source.Name: source.At}
	if sinkAt != "" {
		job.Operators = append(job.Operators, model.Operator{Name: "sink", Inputs: []string{source.Name}, Selectivity: 1})
		shares["sink"] = map[string]float64{sinkAt: 1}
	}
	p, err := Predict(fleet, job, model.Plan{Shares: shares}, PredictOptions{Readings: 10})
	return p.Cores, err
}
