// Package workloads makes the readings that sensors feed to a job.
package workloads

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"fogstorm/planner/model"
)

// A Sensor is the part of a source that lives on one device. Its readings and
// their schedule follow from the job and a seed.
type Sensor struct {
	Source int // position among the job's operators
	Device string
	Rate   float64 // readings a second
	Batch  int
	Size   model.Bytes

	feed           model.Feed
	firstKey, keys int      // the source's keys that are on this device
	labels         []string // fields that operators are keyed by, which faults leave alone
	phase          float64  // when the first batch is due, as a fraction of the time between batches
	drift          model.Drift
	seed           uint64
	paces          []Pace // in order of time

	replay   *replay       // nil for synthetic readings
	sampling bool          // it sends the sample of its recording, in place of the rows
	offset   time.Duration // into the recording, at which the replay starts
	position int           // among the source's devices
	inStep   bool          // All the source's sensors share one clock, which keeps the rows in the file's order.
}

// A replay is a trace, as all of a source's sensors see it. Each reads the whole, and keeps its own rows.
type replay struct {
	rate  float64 // rows a second, over all devices
	phase float64
	open  func() (*recording, error) // once
}

// Each of these has its own stream of random numbers, so that a change to one leaves the others as they were.
const (
	valueStream = iota
	arrivalStream
	faultStream
)

func (s Sensor) random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(s.seed, stream)) }

// Sensors returns a sensor for each source and each device that it is at.
// A user's own spout has only those that publish, and an idle one has none.
func Sensors(fleet model.Fleet, job model.Job, seed uint64) []Sensor {
	random := rand.New(rand.NewPCG(seed, 0))
	var labels []string
	for _, o := range job.Operators {
		labels = append(labels, o.Key...)
	}
	var sensors []Sensor
	drifts := job.Drifts(fleet)
	for i, source := range job.Operators {
		at := source.SensorsAt()
		if at == nil || source.Imported && source.Rate == 0 {
			continue
		}
		var devices []string
		var shares []float64
		for _, device := range fleet.Devices {
			if share := at[device.Name]; share > 0 {
				devices = append(devices, device.Name)
				shares = append(shares, share)
			}
		}
		var shared *replay
		if source.Feed.Trace != nil {
			open := sync.OnceValues(func() (*recording, error) { return openRecording(*source.Feed.Trace, shares) })
			shared = &replay{source.Rate, random.Float64(), open}
		}
		firstKey := 0
		for d, keys := range dealKeys(source.Feed.Keys, shares) {
			sensors = append(sensors, Sensor{
				Source: i, Device: devices[d], Rate: source.Rate * shares[d], Batch: source.Batch, Size: source.Size,
				feed: source.Feed, firstKey: firstKey, keys: keys, labels: labels, phase: random.Float64(), seed: random.Uint64(),
				replay: shared, position: d, inStep: source.Feed.InStep(), drift: drifts[source.Name][devices[d]],
			})
			firstKey += keys
		}
	}
	return sensors
}

// Keys returns the ids of the synthetic sensors that it stands for: count whole numbers from first on.
func (s Sensor) Keys() (first, count int) { return s.firstKey, s.keys }

// dealKeys returns how many keys each device has: one, and the rest as near to the shares as they go.
func dealKeys(keys int, shares []float64) []int {
	counts := slices.Repeat([]int{1}, len(shares))
	for dealt := len(shares); dealt < keys && len(shares) > 0; dealt++ {
		counts[furthestBehind(shares, counts, keys)]++
	}
	return counts
}

// furthestBehind returns the device whose count is furthest below its share of the total.
func furthestBehind(shares []float64, counts []int, total int) (device int) {
	most := math.Inf(-1)
	for d, count := range counts {
		if lack := shares[d]*float64(total) - float64(count); lack > most {
			device, most = d, lack
		}
	}
	return device
}

// Hurried returns a sensor with the same readings, evenly spaced at that many
// times the rate, the first due at once. It is for warming up.
func (s Sensor) Hurried(times float64) Sensor {
	s.Rate *= times
	s.phase = 0
	s.feed.Arrivals = model.SteadyArrivals
	s.inStep = false
	s.paces = nil
	s.drift = model.Drift{}
	return s
}

// From returns a sensor that starts that far into its recording, as it is replayed at the source's own rate.
// Readings are still numbered and due from 0, and bursts keep their clock. A synthetic sensor stays as it is.
func (s Sensor) From(offset time.Duration) Sensor {
	s.offset = offset
	return s
}

// Sampled returns a sensor whose first readings stand for all that it ever sends: they are evenly spaced
// and, from a recording, drawn from all over it. It also returns how many rows were drawn, or else zero.
func (s Sensor) Sampled() (Sensor, int, error) {
	s = s.Hurried(1)
	s.Batch = 1
	s.sampling = true
	if s.replay == nil {
		return s, 0, nil
	}
	r, err := s.replay.open()
	if err != nil {
		return s, 0, err
	}
	return s, len(r.outline.Sample), nil
}
