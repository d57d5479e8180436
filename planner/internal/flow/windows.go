package flow

import (
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// A window is a length of timed windows, and the way that its ticks take.
type window struct {
	length time.Duration
	size   float64 // mean bytes of a result
	// For each operator, the ticks that each instance waits for; nil if none reach it.
	awaited [][]int
}

func (g *graph) connectWindows() {
	var lengths []time.Duration
	sizes := map[time.Duration]float64{}
	for i := range g.operators {
		if op := &g.operators[i]; op.Timed() {
			lengths, sizes[op.Task.Window.Time] = append(lengths, op.Task.Window.Time), max(op.size, sizes[op.Task.Window.Time])
		}
	}
	if slices.Sort(lengths); lengths == nil {
		return
	}
	ticks := g.Job.Ticks()
	for _, length := range slices.Compact(lengths) {
		w := window{length: length, size: sizes[length], awaited: make([][]int, len(g.operators))}
		for i, o := range g.Job.Operators {
			if slices.Contains(ticks[o.Name], length) {
				w.awaited[i] = make([]int, len(g.Instances[i]))
			}
		}
		g.eachTick(w, func(_ int, _ bool, operator, instance int) { w.awaited[operator][instance]++ })
		g.windows = append(g.windows, w)
	}
}

// eachTick visits the ticks of one window's end, the senders' before those that they pass on.
func (g *graph) eachTick(w window, visit func(fromDevice int, fromSensor bool, operator, instance int)) {
	for _, s := range g.sensors {
		if w.awaited[s.source] != nil {
			for _, k := range s.spouts {
				visit(s.device, true, s.source, k)
			}
		}
	}
	for i, instances := range w.awaited {
		for k := range instances {
			for _, child := range g.operators[i].children {
				for j := range w.awaited[child] {
					if instances[k] > 0 {
						visit(g.Instances[i][k].Device, false, child, j)
					}
				}
			}
		}
	}
}

// bookTicks adds what ticks cost.
func (b *budget) bookTicks() {
	empty := &operator{burst: 1}
	for _, w := range b.windows {
		rate := 1 / model.Millis(w.length)
		b.eachTick(w, func(from int, fromSensor bool, operator, instance int) {
			p := pair{from, b.Instances[operator][instance].Device}
			if b.work[p.to] += rate * executing.tuple * b.warmOverhead(); fromSensor {
				b.transfer(p, rate, empty, feeder)
			} else if p.from != p.to {
				b.transfer(p, rate, empty, transfer)
			}
		})
	}
}

// awaitWindows puts the next end of any window on the agenda. Windows that end
// together are one event, so that the shorter one's ticks go first.
func (s *simulation) awaitWindows() {
	next := time.Duration(math.MaxInt64)
	for _, w := range s.windows {
		next = min(next, (s.ticked/w.length+1)*w.length)
	}
	if at := model.Millis(next) * s.span.windowScale; len(s.windows) > 0 && at < s.span.length {
		s.ticked = next
		s.agenda.add(event{at: at, what: windowEnd})
	}
}

// endWindows has the sensors send their ticks. A window's end is followed as a reading is.
func (s *simulation) endWindows() {
	for i, w := range s.windows {
		if s.ticked%w.length != 0 {
			continue
		}
		s.readings = append(s.readings, reading{due: s.now, size: w.size, sensor: noSensor, key: int32(i)})
		for _, sensor := range s.sensors {
			for _, k := range sensor.spouts {
				if w.awaited[sensor.source] != nil {
					tu := tuple{reading: int32(len(s.readings) - 1), to: int32(s.first[sensor.source] + k), port: tick}
					s.push(&s.threads[s.devices[sensor.device].sensing], tu)
				}
			}
		}
	}
	s.awaitWindows()
}

// tick counts one. With the last, an instance emits the window if it is its own, and passes the tick on.
func (s *simulation) tick(t *thread, end int32) {
	op, w := t.operator, s.windows[s.readings[end].key]
	instance, seen := int(t.index)-s.first[op.index], [2]int32{t.index, end}
	if s.ticks[seen]++; s.ticks[seen] < w.awaited[op.index][instance] {
		return
	}
	if delete(s.ticks, seen); op.Timed() && op.Task.Window.Time == w.length {
		for key, keys := 0, op.copies(end, op.held); key < keys && s.spend(1); key++ {
			if s.holder(&op.keying, tuple{reading: end, part: uint16(key)}) == instance {
				s.emit(t, end, uint16(key))
			}
		}
		s.release(t, len(t.held)) // its acks wait in the thread's queue, and so the tick goes first
	}
	for _, child := range op.children {
		for k := range w.awaited[child] {
			s.pass(t, tuple{reading: end, to: int32(s.first[child] + k), port: tick})
		}
	}
}
