package flow

import (
	"math"
	"slices"

	"fogstorm/planner/model"
)

// A state is what the instances of an operator remember, all together.
type state struct {
	arrived     []int32 // tuples at a join, by reading and input
	filled      map[key]int
	taken, made float64 // tuples
}

// A key tells apart the windows that an aggregate counts.
type key struct {
	sensor, key int32
	part        uint16
}

// execute emits what an operator makes of a tuple, and acks that.
func (s *simulation) execute(t *thread, tu tuple) {
	op := t.operator
	if tu.port == tick {
		s.tick(t, tu.reading)
		return
	}
	if op.IsSource() && op.oneTree {
		s.beginTree(t, tu.reading)
	}
	released := 0
	switch {
	case op.Task.Split:
		for part, parts := 0, op.copies(tu.reading, op.Selectivity); part < parts && s.spend(1); part++ {
			s.emit(t, tu.reading, uint16(part))
		}
	case op.Task.Kind == model.Join:
		st := &s.states[op.index]
		if st.taken++; s.joins(op, st, tu) {
			if st.made++; op.Joins() != model.Enrich {
				tu.part = 0
			}
			s.emit(t, tu.reading, tu.part)
		}
	case op.Task.Kind == model.Aggregate:
		if !op.Timed() && s.fills(op, tu) {
			s.emit(t, tu.reading, tu.part)
			released = op.Task.Window.Count
		}
	default:
		copies := int(op.Selectivity)
		if rest := op.Selectivity - float64(copies); rest > 0 && s.fates.Float64() < rest {
			copies++
		}
		if op.Stays() {
			s.readings[tu.reading].due = s.now
		}
		for n := 0; n < copies && s.spend(1); n++ {
			if op.Own && copies > 1 { // they differ, as the words of a sentence do, and so do their keys
				tu.part = uint16(s.fates.Uint32())
			}
			s.emit(t, tu.reading, tu.part)
		}
	}
	s.ackTuple(t, tu)
	s.release(t, released)
}

// copies rounds a mean number of tuples up or down, and always alike for one reading.
func (o *operator) copies(reading int32, mean float64) int {
	return int(mean + uniform(reading, 0, ^o.index))
}

// joins reports whether the tuple is the one that a join was waiting for.
func (s *simulation) joins(op *operator, st *state, tu tuple) bool {
	if op.Joins() == model.Enrich {
		return tu.port == 0
	}
	n := len(op.Inputs)
	if missing := (int(tu.reading)+1)*n - len(st.arrived); missing > 0 {
		st.arrived = append(st.arrived, make([]int32, missing)...)
	}
	arrived := st.arrived[int(tu.reading)*n:][:n]
	if arrived[tu.port]++; op.Joins() == model.Meet {
		return arrived[tu.port] == 1 && !slices.Contains(arrived, 0)
	}
	parts := max(1, int(math.Round(1/op.Selectivity)))
	if op.splitter >= 0 {
		splitter := &s.operators[op.splitter]
		parts = splitter.copies(tu.reading, splitter.Selectivity)
	}
	return int(arrived[0]) == parts
}

// fills reports whether the tuple completes its key's window. Any field but the
// type is taken to tell sensors apart.
func (s *simulation) fills(op *operator, tu tuple) bool {
	var k key
	r := s.readings[tu.reading]
	if slices.ContainsFunc(op.Key, func(field string) bool { return field != model.TypeField }) {
		k.sensor, k.key = r.sensor, r.key
	}
	if op.keying.byPart || len(op.Key) > 0 && r.sensor == noSensor {
		k.part = tu.part
	}
	st := &s.states[op.index]
	if st.filled == nil {
		st.filled = map[key]int{}
	}
	st.filled[k]++
	return st.filled[k]%op.Task.Window.Count == 0
}
