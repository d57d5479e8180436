package workloads

import (
	"cmp"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strconv"
	"time"

	"fogstorm/planner/model"
	"fogstorm/workloads/trace"
)

// A Reading is what a sensor sends once.
type Reading struct {
	N      int           // its number at the sensor, from 0
	Due    time.Duration // from the start of the feed; never before the last one's
	Age    time.Duration // how long before it is due it was taken
	Faults model.Fault   // that were injected
	Body   []byte        // a JSON object of numbers, strings and nulls, without padding
}

// A sample is a reading as it was taken, before faults are injected.
type sample struct {
	key    string        // which of the device's sensors took it
	due    time.Duration // of a trace's row
	fields []field
}

type field struct {
	name  string
	json  string  // a number, a string or null
	spike float64 // how far a spike moves it; zero unless it is a measurement, and present
}

// Readings returns the sensor's readings in order, without end. An error is the last thing yielded.
func (s Sensor) Readings() iter.Seq2[Reading, error] {
	return func(yield func(Reading, error) bool) {
		samples := s.synthetic()
		if s.replay != nil {
			samples = s.replayed()
		}
		nextBatch, paced := s.schedule(), s.pacer()
		faults := injector{s.feed.Faults, s.labels, s.random(faultStream), map[string]heldValues{}}
		var batch []sample
		var r Reading
		for taken, err := range samples {
			if err != nil {
				yield(Reading{}, err)
				return
			}
			batch = append(batch, taken)
			if len(batch) < s.Batch {
				continue
			}
			r.Due = taken.due
			if !s.inStep {
				r.Due = nextBatch()
			}
			r.Due = paced(r.Due)
			for _, taken := range batch {
				r.Faults, r.Age = faults.inject(taken)
				r.Body = body(taken.fields)
				if !yield(r, nil) {
					return
				}
				r.N++
			}
			batch = batch[:0]
		}
	}
}

func body(fields []field) []byte {
	text := []byte{'{'}
	for i, f := range fields {
		if i > 0 {
			text = append(text, ',')
		}
		name, _ := json.Marshal(f.name) // Any string can be marshalled.
		text = append(append(append(text, name...), ':'), f.json...)
	}
	return append(text, '}')
}

var weather = []model.Value{
	{Name: "temperature", Mean: 21, Spread: 2},
	{Name: "humidity", Mean: 45, Spread: 5},
	{Name: "pressure", Mean: 1013, Spread: 4},
}

// synthetic returns endless samples, which the device's sensors take in turn.
func (s Sensor) synthetic() iter.Seq2[sample, error] {
	values := s.feed.Values
	if values == nil {
		values = weather
	}
	return func(yield func(sample, error) bool) {
		random := s.random(valueStream)
		for n := 0; ; n++ {
			key := strconv.Itoa(s.firstKey + n%s.keys)
			fields := append(make([]field, 0, 1+len(values)), field{name: model.SensorField, json: key})
			for _, v := range values {
				if v.Labels > 0 {
					fields = append(fields, field{name: v.Name, json: strconv.Itoa(random.IntN(v.Labels))})
					continue
				}
				x := v.Mean + v.Spread*random.NormFloat64()
				fields = append(fields, field{v.Name, strconv.FormatFloat(x, 'f', decimals(v.Spread), 64), spike(v.Mean, v.Spread)})
			}
			if !yield(sample{key: key, fields: fields}, nil) {
				return
			}
		}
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
		deviceOf, clock := r.dealer(), s.rowClock(r)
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

// decimals returns enough to show a tenth of the spread.
func decimals(spread float64) int {
	if spread == 0 {
		return -1 // FormatFloat then writes as many as the mean has.
	}
	return max(1, 1-int(math.Floor(math.Log10(spread))))
}

// never is later than the end of any trial, and still far from overflowing.
const never = 100 * 365 * 24 * time.Hour

// schedule returns a function that says, call by call, when the next batch is due.
func (s Sensor) schedule() func() time.Duration {
	random := s.random(arrivalStream)
	gap := float64(s.Batch) / s.Rate // seconds
	batches := s.phase - 1           // the clock, in mean gaps
	if s.feed.Arrivals == model.PoissonArrivals {
		batches = 0
	}
	return func() time.Duration {
		if s.feed.Arrivals == model.PoissonArrivals {
			batches += random.ExpFloat64()
		} else {
			batches++
		}
		due := seconds((batches + s.drift.At(batches)) * gap)
		if burst := s.feed.Burst; s.feed.Arrivals == model.BurstArrivals {
			into := due % burst.Every
			due += time.Duration(float64(into)*float64(burst.Lasts)/float64(burst.Every)) - into
		}
		return due
	}
}

func seconds(s float64) time.Duration {
	return time.Duration(math.Round(min(s, never.Seconds()) * float64(time.Second)))
}

// A Pace holds from At, on the clock of a reading's Due, until the next one.
type Pace struct {
	At    time.Duration
	Times float64 // the sensor's own rate; zero sends nothing
}

// Paced returns a sensor with the same readings, at its own rate until the
// first change. Of changes at one time, the last holds. If the last change is
// to zero, the readings that remain are due a century later.
func (s Sensor) Paced(changes []Pace) Sensor {
	s.paces = slices.Clone(changes)
	slices.SortStableFunc(s.paces, func(a, b Pace) int { return cmp.Compare(a.At, b.At) })
	return s
}

// pacer returns a function from when a reading is due at the sensor's own rate
// to when it is due at its paces: the time at which the integral of Times
// passes the former. It must be called in order of time.
func (s Sensor) pacer() func(time.Duration) time.Duration {
	now := Pace{Times: 1}
	coming := s.paces
	passed := 0.0 // the integral up to now.At, in nanoseconds
	return func(due time.Duration) time.Duration {
		for ; len(coming) > 0; coming = coming[1:] {
			next := Pace{max(coming[0].At, 0), coming[0].Times}
			end := passed + float64(next.At-now.At)*now.Times
			if float64(due) < end {
				break
			}
			now, passed = next, end
		}
		if now.Times == 0 {
			return never
		}
		return now.At + time.Duration(min((float64(due)-passed)/now.Times, float64(never)))
	}
}
