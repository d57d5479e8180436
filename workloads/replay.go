package workloads

import (
	"hash/fnv"
	"iter"
	"math"
	"math/rand/v2"
	"sort"
	"time"

	"fogstorm/planner/model"
	"fogstorm/workloads/trace"
)

// A replay is a trace, as all of a source's sensors see it. Each reads the whole, and keeps its own rows.
type replay struct {
	shares []float64 // by device
	rate   float64   // rows a second, over all devices
	phase  float64
	open   func() (*recording, error) // once
}

// dealer returns a function that says, row by row, which device sends it.
func (r *recording) dealer(shares []float64) func(trace.Row) int {
	dealt, rows := make([]int, len(shares)), 0
	return func(row trace.Row) int {
		if r.devices == nil {
			rows++
			d := furthestBehind(shares, dealt, rows)
			dealt[d]++
			return d
		}
		if d, known := r.devices[row.Key]; known {
			return d
		}
		// Remembering every other key would take memory without limit.
		hash := fnv.New64a()
		hash.Write([]byte(row.Key))
		position := rand.New(rand.NewPCG(hash.Sum64(), 0)).Float64()
		for d, share := range shares {
			position -= share
			if position < 0 {
				return d
			}
		}
		return len(shares) - 1
	}
}

// replayed returns the sensor's rows from its offset on, starting again at the trace's end.
func (s Sensor) replayed() iter.Seq2[sample, error] {
	return func(yield func(sample, error) bool) {
		r, err := s.replay.open()
		if err != nil {
			yield(sample{}, err)
			return
		}
		rows := r.laps(s.offset.Seconds() * s.replay.rate / float64(r.outline.Rows))
		if s.sampling {
			rows = r.sampleLaps()
		}
		deviceOf, clock := r.dealer(s.replay.shares), s.rowClock(r)
		for row, err := range rows {
			taken := sample{key: row.Key, due: clock(row)}
			if err == nil && deviceOf(row) != s.position {
				continue
			}
			if err == nil {
				taken.fields, err = r.fields(row)
			}
			if !yield(taken, err) || err != nil {
				return
			}
		}
	}
}

// laps returns the rows without end, after skipping that many laps, which need not be whole: of the
// recorded time if there is one, or else of the rows. The first row's Gap counts from that point.
func (r *recording) laps(skipped float64) iter.Seq2[trace.Row, error] {
	return func(yield func(trace.Row, error) bool) {
		_, share := math.Modf(skipped)
		timed := r.length > 0
		place := func(p trace.Part) float64 { return float64(p.Row) }
		goal := math.Round(share * float64(r.outline.Rows))
		if timed {
			place = func(p trace.Part) float64 { return p.At }
			goal = share * r.length
		}
		// Rows that share a time may lie in several parts, so this is the last part that starts before the goal.
		parts := r.outline.Parts
		part := parts[max(0, sort.Search(len(parts), func(i int) bool { return place(parts[i]) >= goal })-1)]
		ahead := goal - place(part) // rows or seconds that are still to be skipped
		started := false
		for rows, lead := r.RowsFrom(part), 0.0; ; rows, lead = r.Rows(), r.wrapGap {
			for row, err := range rows {
				row.Gap += lead
				lead = 0
				switch {
				case started || err != nil:
				case timed:
					ahead -= row.Gap
					started = ahead <= 0
					row.Gap = -ahead
				default:
					started = ahead <= 0
					ahead--
				}
				if (started || err != nil) && (!yield(row, err) || err != nil) {
					return
				}
			}
		}
	}
}

// sampleLaps returns the outline's sample without end.
func (r *recording) sampleLaps() iter.Seq2[trace.Row, error] {
	return func(yield func(trace.Row, error) bool) {
		rows := r.outline.Sample
		for n := 0; yield(rows[n%len(rows)], nil); {
			n++
		}
	}
}

// rowClock returns a function that says when each row is due, whichever device sends it.
func (s Sensor) rowClock(r *recording) func(trace.Row) time.Duration {
	if s.feed.Arrivals != model.RecordedArrivals {
		next := Sensor{Rate: s.replay.rate, Batch: 1, feed: s.feed, phase: s.replay.phase, drift: s.drift}.schedule()
		return func(trace.Row) time.Duration { return next() }
	}
	speedup := s.replay.rate * r.length / float64(r.outline.Rows)
	elapsed := 0.0 // recorded seconds
	return func(row trace.Row) time.Duration {
		elapsed += row.Gap
		return seconds(elapsed / speedup)
	}
}

func (r *recording) fields(row trace.Row) ([]field, error) {
	values, err := r.Values(row)
	fields := make([]field, len(values))
	for i, value := range values {
		c := r.Columns[i]
		fields[i] = field{name: c.Name, json: value}
		if c.Measured && value != trace.Null {
			fields[i].spike = spike(c.Mean, c.Spread)
		}
	}
	return fields, err
}
