package flow

import (
	"math"
	"slices"

	"fogstorm/planner/model"
)

const (
	// enoughClosings is how often an instance that holds tuples closes in a simulation, at the least.
	// One that would close less often is sped up, and the waits in it are multiplied back.
	enoughClosings = 50
	// fewestCounted is the least that a window of many tuples is cut down to, so that the waits in it still vary.
	fewestCounted = 20
	// ofHolds is the sensor of an output, which is followed as a reading is and passes its results on to the readings in it.
	ofHolds = -2
)

// A holder is the state of an instance that holds tuples.
type holder struct {
	every   float64 // the time between its closings in the simulation, or zero
	count   int     // or else the tuples
	stretch float64 // factor from a wait in the simulation to the real one
	waiting []member
	owed    float64 // the part of a tuple that it has yet to emit
}

// A member is a reading in an output.
type member struct {
	reading int32
	since   float64
	late    float64 // by how much the output really comes later than in the simulation
}

// newHolder gives each instance a period of its own, so that closings meet each other and the sensors in every phase.
func (s *simulation) newHolder(t *thread) *holder {
	hold, rate := t.operator.Hold, t.operator.rates[int(t.index)-s.first[t.operator.index]]
	longest, own := s.span.length/enoughClosings, 1-uniform(t.index-int32(s.first[t.operator.index]), 0, t.operator.index)/10
	if every := model.Millis(hold.Every); every > 0 {
		h := &holder{every: min(every, longest) * own}
		h.stretch = every / h.every
		return h
	}
	count := max(1, hold.Count)
	h := &holder{count: int(min(float64(count), max(fewestCounted, longest*rate))), stretch: 1}
	if h.count < count {
		h.stretch = float64(count-1) / float64(h.count-1)
	}
	return h
}

// hold takes a tuple into an instance's next output.
func (s *simulation) hold(t *thread, tu tuple) {
	if t.holder == nil {
		t.holder = s.newHolder(t)
	}
	h := t.holder
	h.waiting = append(h.waiting, member{reading: tu.reading, since: s.now, late: float64(tu.ahead)})
	if len(h.waiting) == h.count {
		s.closeHold(t)
	} else if len(h.waiting) == 1 && h.every > 0 {
		s.events.add(event{at: (math.Floor(s.now/h.every) + 1) * h.every, kind: holdEnd, who: t.index})
	}
}

// closeHold emits what an instance makes of the tuples that it holds. A sink gives one result.
func (s *simulation) closeHold(t *thread) {
	op, h := t.operator, t.holder
	for i := range h.waiting {
		m := &h.waiting[i]
		m.late += (s.now-m.since)*(h.stretch-1) + model.Millis(op.Hold.Lag)
	}
	output := int32(len(s.readings))
	s.readings = append(s.readings, reading{due: s.now, size: op.size, sensor: ofHolds, key: int32(len(s.outputs))})
	s.outputs = append(s.outputs, h.waiting)
	h.owed += op.Selectivity * float64(len(h.waiting))
	tuples := int(h.owed + 0.5)
	h.owed -= float64(tuples)
	// A whole window has a result even if the part of it that is followed would not.
	if len(op.children) == 0 || tuples == 0 && h.stretch*op.Selectivity*float64(len(h.waiting)) >= 0.9 {
		tuples = 1
	}
	h.waiting = nil
	for n := 0; n < tuples && s.spend(1); n++ {
		s.emit(t, output, uint16(n))
	}
}

// passResultsOn gives each output's last result at each sink to the readings in it. An output may be in a later one.
func (s *simulation) passResultsOn() {
	for sink, results := range s.results {
		if len(s.outputs) == 0 || len(results) == 0 {
			continue
		}
		last := make([]float64, len(s.readings))
		for _, r := range results {
			last[r.reading] = max(last[r.reading], r.at)
		}
		for i, r := range slices.Backward(s.readings) {
			if r.sensor != ofHolds || last[i] == 0 {
				continue
			}
			for _, m := range s.outputs[r.key] {
				at := last[i] + m.late
				last[m.reading] = max(last[m.reading], at)
				s.readings[m.reading].end = max(s.readings[m.reading].end, at)
				s.results[sink] = append(s.results[sink], result{m.reading, at})
			}
		}
	}
}

// holdDoubts names a bolt whose timer follows another's. The simulation averages over the phases between them.
func (g *graph) holdDoubts() (doubts doubtList) {
	timed := make([]bool, len(g.operators)) // a timer is in the operator, or before it
	for i, op := range g.operators {
		before := slices.ContainsFunc(op.parents, func(j int) bool { return timed[j] })
		if before && op.Hold.Every > 0 {
			doubts.add("the wait in %s depends on how its timer meets an earlier bolt's, "+
				"which may move the latency by up to %v from one start of the job to the next", op.Name, op.Hold.Every)
			return doubts
		}
		timed[i] = before || op.Hold.Every > 0
	}
	return nil
}
