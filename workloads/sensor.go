// Package workloads makes the readings that sensors feed to a job. It is not
// a library: only fogstorm/planner keeps its API between releases.
package workloads

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"fogstorm/planner/model"
)

// missingShare is how often a value is missing from a reading, so that the
// completeness check has something to find.
const missingShare = 0.01

// A Sensor is the part of a source that lives on one device. Its readings and
// their schedule are plain functions of its fields.
type Sensor struct {
	Source int // position among the job's operators
	Device string
	Rate   float64 // readings a second
	Batch  int
	Size   model.Bytes
	Phase  float64 // when the first batch is due, as a fraction of the time between batches
	Seed   uint64
}

// Sensors returns a sensor for each source and each device that it is at.
func Sensors(fleet model.Fleet, job model.Job, seed uint64) []Sensor {
	random := rand.New(rand.NewPCG(seed, 0))
	var sensors []Sensor
	for i, source := range job.Operators {
		for _, device := range fleet.Devices {
			if share := source.At[device.Name]; share > 0 {
				sensors = append(sensors, Sensor{
					Source: i, Device: device.Name, Rate: source.Rate * share, Batch: source.Batch, Size: source.Size,
					Phase: random.Float64(), Seed: random.Uint64(),
				})
			}
		}
	}
	return sensors
}

// Due returns when reading n leaves the sensor, counted from the start of the feed.
func (s Sensor) Due(n int) time.Duration {
	return time.Duration((float64(n/s.Batch) + s.Phase) * float64(s.Batch) / s.Rate * float64(time.Second))
}

// Before returns how many readings are due before t.
func (s Sensor) Before(t time.Duration) int {
	batches := math.Ceil(t.Seconds()*s.Rate/float64(s.Batch) - s.Phase)
	return max(0, int(batches)) * s.Batch
}

// Reading returns reading n: a JSON object, padded with spaces to the sensor's size.
func (s Sensor) Reading(n int) []byte {
	random := rand.New(rand.NewPCG(s.Seed, uint64(n)))
	value := func(mean, spread float64) string {
		if random.Float64() < missingShare {
			return "null"
		}
		return fmt.Sprintf("%.1f", mean+spread*random.NormFloat64())
	}
	reading := fmt.Appendf(nil, `{"temperature":%s,"humidity":%s,"pressure":%s}`, value(21, 2), value(45, 5), value(1013, 4))
	return append(reading, bytes.Repeat([]byte(" "), max(0, int(s.Size)-len(reading)))...)
}
