package planner

import (
	"math"
	"testing"

	"fogstorm/planner/model"
)

// The job is that of one gateway in the random fleet 6. The p99s are of four trials on real Storm, in which heartbeats set them.
func TestHeartbeatsSetTheP99OfASmallDevice(t *testing.T) {
	job := chainFromD0(model.Operator{Name: "filter", Work: millis(0.21)}, model.Operator{Name: "out", Work: millis(0.52)})
	job.Operators[0].Rate = 36.5
	job.Operators[1].Selectivity = 0.45
	plan := model.Plan{Shares: model.Shares{"in": {"d0": 1}, "filter": {"d0": 1}, "out": {"d0": 1}}}
	for cpu, measured := range map[float64]float64{0.16: 31.9, 0.22: 17.9, 0.34: 8.0} {
		fleet := fleetOnALine(0)
		fleet.Devices[0].CPU = cpu
		p, err := Predict(fleet, job, plan, PredictOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if !(math.Abs(p.P99-measured) <= 0.3*measured) {
			t.Errorf("on %v cores the p99 was measured as %.1f ms, and is predicted as %.1f", cpu, measured, p.P99)
		}
	}
}
