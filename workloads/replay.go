package workloads

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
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

// A recording is an opened trace, and how its keys are dealt.
type recording struct {
	*trace.File
	devices map[string]int // of the sample's keys
	gaps    []float64      // recorded seconds after each row of the sample; the last also leads from the file's end to its start
	length  float64        // their sum
}

func newReplay(source model.Operator, shares []float64, phase float64) *replay {
	return &replay{shares, source.Rate, phase, sync.OnceValues(func() (*recording, error) { return openRecording(*source.Feed.Trace, shares) })}
}

func openRecording(spec model.Trace, shares []float64) (*recording, error) {
	file, err := trace.Open(spec)
	if err != nil {
		return nil, err
	}
	r := &recording{File: file}
	if spec.Time != nil {
		steps := 0
		for _, row := range file.Sample[1:] {
			if r.gaps, r.length = append(r.gaps, row.Gap), r.length+row.Gap; row.Gap > 0 {
				steps++
			}
		}
		if steps == 0 {
			return nil, fmt.Errorf("%s: its oldest rows all have one time, so there is no pace; remove time, and give a rate", spec.File)
		}
		usual := r.length / float64(steps)
		r.gaps, r.length = append(r.gaps, usual), r.length+usual
	}
	if spec.Key != "" {
		if r.devices = dealSample(file.Sample, shares); len(r.devices) < len(shares) {
			return nil, fmt.Errorf("%s: the key %q has only %d values in the first %d rows, and the source is at %d devices; name fewer devices, or remove key",
				spec.File, spec.Key, len(r.devices), len(file.Sample), len(shares))
		}
	}
	return r, nil
}

// dealSample gives each key, the busiest first, to the device that lacks the most rows, and leaves no device without.
func dealSample(sample []trace.Row, shares []float64) map[string]int {
	rows := map[string]int{}
	for _, row := range sample {
		rows[row.Key]++
	}
	keys := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(rows[b]-rows[a], cmp.Compare(a, b)) })
	devices, dealt, without := map[string]int{}, make([]int, len(shares)), len(shares)
	for i, key := range keys {
		d := neediest(shares, dealt, len(sample))
		if dealt[d] > 0 && len(keys)-i <= without {
			d = slices.Index(dealt, 0)
		}
		if dealt[d] == 0 {
			without--
		}
		devices[key], dealt[d] = d, dealt[d]+rows[key]
	}
	return devices
}

// dealer returns a function that says, row by row, which device sends it.
func (r *recording) dealer(shares []float64) func(trace.Row) int {
	dealt, rows := make([]int, len(shares)), 0
	return func(row trace.Row) int {
		if r.devices == nil {
			rows++
			d := neediest(shares, dealt, rows)
			dealt[d]++
			return d
		}
		if d, sampled := r.devices[row.Key]; sampled {
			return d
		}
		// Remembering every later key would take memory without limit.
		hash := fnv.New64a()
		hash.Write([]byte(row.Key))
		position := rand.New(rand.NewPCG(hash.Sum64(), 0)).Float64()
		for d, share := range shares {
			if position -= share; position < 0 {
				return d
			}
		}
		return len(shares) - 1
	}
}

// replayed returns the sensor's rows, starting again at the trace's end.
func (s Sensor) replayed() iter.Seq2[sample, error] {
	return func(yield func(sample, error) bool) {
		r, err := s.replay.open()
		if err != nil {
			yield(sample{}, err)
			return
		}
		deviceOf, clock := r.dealer(s.replay.shares), s.rowClock(r)
		skipped := int(s.offset.Seconds() * s.replay.rate)
		for {
			first := true
			for row, err := range r.Rows() {
				var due time.Duration
				if s.feed.Trace.Time != nil {
					due = clock(row, first) - s.offset
				} else if skipped--; skipped < 0 {
					due = clock(row, first)
				} else {
					due = -1
				}
				if first = false; err == nil && (due < 0 || deviceOf(row) != s.position) {
					continue
				}
				taken := sample{key: row.Key, due: due}
				if err == nil {
					taken.fields, err = r.fields(row)
				}
				if !yield(taken, err) || err != nil {
					return
				}
			}
		}
	}
}

// rowClock returns a function that says when each row is due, whichever device sends it.
func (s Sensor) rowClock(r *recording) func(row trace.Row, first bool) time.Duration {
	if s.feed.Arrivals != model.RecordedArrivals {
		next := Sensor{Rate: s.replay.rate, Batch: 1, feed: s.feed, phase: s.replay.phase}.schedule()
		return func(trace.Row, bool) time.Duration { return next() }
	}
	speedup := s.replay.rate * r.length / float64(len(r.gaps))
	around := r.gaps[len(r.gaps)-1]
	elapsed := -around
	return func(row trace.Row, first bool) time.Duration {
		if elapsed += row.Gap; first {
			elapsed += around
		}
		return seconds(elapsed / speedup)
	}
}

func (r *recording) fields(row trace.Row) ([]field, error) {
	values, err := r.Values(row)
	fields := make([]field, len(values))
	for i, value := range values {
		c := r.Columns[i]
		if fields[i] = (field{name: c.Name, json: value}); c.Measured && value != trace.Null {
			fields[i].spike = spike(c.Mean, c.Spread)
		}
	}
	return fields, err
}
