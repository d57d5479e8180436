package workloads

import (
	"math"
	"testing"
	"time"

	"fogstorm/planner/model"
)

// Readings of two sensors that send every 250 ms are within 25 ms of each other a fifth of the time.
func TestSteadySensorsMeetInEveryPhaseWhateverTheSeed(t *testing.T) {
	const gap, batches = 250 * time.Millisecond, 40
	job := model.Job{Operators: []model.Operator{{Name: "in", At: map[string]float64{"a": 1.0 / 3, "b": 1.0 / 3, "c": 1.0 / 3}, Rate: 12, Batch: 1}}}
	for seed := range uint64(20) {
		var readings [][]Reading
		for _, s := range Sensors(fleet, job, seed) {
			readings = append(readings, first(t, s, 2*batches+1))
		}
		for i, own := range readings {
			near(t, "seconds for two sweeps", (own[2*batches].Due - own[0].Due).Seconds(), 20, 1e-6)
			for n, r := range own[1:] {
				near(t, "a gap", float64(r.Due-own[n].Due)/float64(gap), 1, 0.0251)
			}
			for _, other := range readings[:i] {
				var collided float64
				for n := range batches {
					if math.Abs(math.Remainder(float64(own[n].Due-other[n].Due), float64(gap))) < float64(gap/10) {
						collided++
					}
				}
				near(t, "the share that collides", collided/batches, 0.2, 0.051)
			}
		}
	}
}

func TestALoneSensorKeepsExactTime(t *testing.T) {
	readings := first(t, sensorsOf(model.Feed{}, onA, 1, 1)[0], 1000)
	for n, r := range readings {
		near(t, "nanoseconds", float64(r.Due-readings[0].Due), float64(n)*1e7, 1)
	}
}
