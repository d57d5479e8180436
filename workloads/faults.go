package workloads

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"fogstorm/planner/model"
)

const (
	stuckRun     = 5  // readings of one sensor
	spikeSpreads = 10 // standard deviations

	// rememberedSensors bounds the memory that stuck values take.
	rememberedSensors = 100_000
)

// spike returns how far a spike moves a measurement. A constant has no spread, so its size stands in.
func spike(mean, spread float64) float64 {
	if spread == 0 {
		spread = max(1, math.Abs(mean)/spikeSpreads)
	}
	return spikeSpreads * spread
}

// An injector puts faults into readings. A reading is at most one of missing, stuck and spiking, and may be late as well.
type injector struct {
	model.Faults
	labels []string
	random *rand.Rand
	held   map[string]heldValues // by sensor
}

// heldValues are what a sensor repeats if it sticks.
type heldValues struct {
	fields  []field
	repeats int // that are still to come
}

// inject changes a sample's fields. It returns the faults that it put in, and the reading's age.
func (s injector) inject(taken sample) (faults model.Fault, age time.Duration) {
	if s.random.Float64() < s.Late {
		faults = model.Late
		age = s.LateBy
	}
	if s.Stuck > 0 && s.stick(taken) {
		return faults | model.Stuck, age
	}
	draw := s.random.Float64() * (1 - s.Stuck) // The shares are of all readings, including the stuck ones.
	if draw >= s.Missing+s.Spiking {
		return faults, age
	}
	f := s.measurement(taken.fields)
	switch {
	case f == nil:
		return faults, age
	case draw < s.Missing:
		f.json = "null"
		return faults | model.Missing, age
	}
	x, _ := strconv.ParseFloat(f.json, 64) // a measurement is a number
	x += math.Copysign(f.spike, s.random.Float64()-0.5)
	f.json = strconv.FormatFloat(x, 'f', decimals(f.spike/spikeSpreads), 64)
	return faults | model.Spiking, age
}

// stick reports whether the sample's sensor is stuck, and if so gives it the last values.
func (s injector) stick(taken sample) bool {
	held, known := s.held[taken.key]
	// Runs of length L that start with chance q take the share qL / (qL + 1 - q). This solves that for q.
	if known && held.repeats == 0 && s.random.Float64() < s.Stuck/(stuckRun*(1-s.Stuck)+s.Stuck) {
		held.repeats = stuckRun
	}
	if held.repeats > 0 {
		copy(taken.fields, held.fields)
		s.held[taken.key] = heldValues{held.fields, held.repeats - 1}
		return true
	}
	if !known && len(s.held) == rememberedSensors {
		clear(s.held)
	}
	s.held[taken.key] = heldValues{fields: slices.Clone(taken.fields)}
	return false
}

// measurement draws one of the fields that a fault can change, or nil if there is none.
func (s injector) measurement(fields []field) *field {
	var candidates []*field
	for i, f := range fields {
		if f.spike > 0 && !slices.Contains(s.labels, f.name) {
			candidates = append(candidates, &fields[i])
		}
	}
	if candidates == nil {
		return nil
	}
	return candidates[s.random.IntN(len(candidates))]
}
