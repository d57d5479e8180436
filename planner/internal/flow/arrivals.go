package flow

import (
	"math"
	"time"

	"fogstorm/planner/model"
)

const (
	// drift slows each sensor by up to this share, so that one run sees them in every phase to each other.
	drift = 0.004
	// Batches are too few for that, so this share of them slips by part of a gap.
	slipChance = 0.1
)

// A schedule is how far a sensor has come.
type schedule struct {
	gap   float64 // the mean time between its batches
	clock float64 // when the next is due, before any burst packs it
	fed   int     // readings
	row   int     // of a recording, over all devices
}

// cycle returns the time after which a feed's pace repeats, or zero if that is even.
func cycle(f model.Feed) float64 {
	var length time.Duration
	switch f.Arrivals {
	case model.BurstArrivals:
		length = f.Burst.Every
	case model.RecordedArrivals:
		for _, gap := range f.Trace.Gaps {
			length += gap
		}
	default:
	}
	return model.Millis(length)
}

// startSensors puts each one's first batch on the agenda.
func (s *simulation) startSensors() {
	for i, sensor := range s.sensors {
		source, sch := &s.operators[sensor.source], &s.schedules[i]
		if sch.gap = float64(source.Batch) / sensor.rate; len(s.sensors) > 1 {
			sch.gap *= 1 + drift*float64(i)/float64(len(s.sensors)-1)
		}
		switch {
		case source.Feed.Arrivals == model.RecordedArrivals:
			s.replay(i)
		case i == 0 || s.sensors[i-1].source != sensor.source: // every source is seen, however seldom it sends
			sch.clock = min(sch.gap, s.span.length) * s.fates.Float64()
		default:
			sch.clock = sch.gap * s.fates.Float64()
		}
		s.awaitBatch(i)
	}
}

// feed sends a sensor's batch, and awaits the next.
func (s *simulation) feed(i int) {
	sensor, sch := &s.sensors[i], &s.schedules[i]
	source := &s.operators[sensor.source]
	if !s.spend(source.Batch * tupleSteps) {
		return
	}
	for range source.Batch {
		spout := s.first[sensor.source] + sensor.spouts[sch.fed%len(sensor.spouts)]
		s.readings = append(s.readings, reading{due: s.now, size: source.size, sensor: int32(i), key: int32(sch.fed % sensor.keys)})
		sch.fed++
		first := s.devices[sensor.device].sensing
		if source.Own {
			first = int32(spout)
		}
		s.push(&s.threads[first], tuple{reading: int32(len(s.readings) - 1), to: int32(spout)})
	}
	switch source.Feed.Arrivals {
	case model.PoissonArrivals:
		sch.clock += sch.gap * s.fates.ExpFloat64()
	case model.RecordedArrivals:
		s.replay(i)
	default:
		if source.Batch > 1 && len(s.sensors) > 1 && s.fates.Float64() < slipChance {
			sch.clock += sch.gap * s.fates.Float64()
		}
		sch.clock += sch.gap
	}
	s.awaitBatch(i)
}

func (s *simulation) awaitBatch(i int) {
	at, feed := s.schedules[i].clock, &s.operators[s.sensors[i].source].Feed
	if at >= s.span.length {
		return
	}
	if feed.Arrivals == model.BurstArrivals {
		every := model.Millis(feed.Burst.Every)
		start := every * math.Floor(at/every)
		at = max(s.now, start+(at-start)*model.Millis(feed.Burst.Lasts)/every)
	}
	s.agenda.add(event{at: at, what: due, who: int32(i)})
}

// replay moves a sensor on to the last row of its next batch. Multiples of the
// golden ratio deal the rows evenly, whatever the shares.
func (s *simulation) replay(i int) {
	sensor, sch := &s.sensors[i], &s.schedules[i]
	source := &s.operators[sensor.source]
	gaps := source.Feed.Trace.Gaps
	for rows := 0; rows < source.Batch && sch.clock < s.span.length; sch.row++ {
		sch.clock += model.Millis(gaps[sch.row%len(gaps)])
		if _, position := math.Modf(float64(sch.row) * math.Phi); sensor.rows.holds(position) {
			rows++
		}
	}
}
