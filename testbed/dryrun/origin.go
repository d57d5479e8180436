package dryrun

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
)

// An origin is what is known of a stream beyond its sample. It tells of keys and windows that the sample is too small for.
type origin struct {
	labels   map[string]interval // the fields of synthetic readings that are whole numbers, each as likely
	readings float64             // readings a second, from which its tuples stem
	turns    float64             // readings a second of each synthetic sensor
	burst    model.Burst         // zero unless all of it comes in the same bursts
	drawn    float64             // the share of a recording's rows that is in the sample; zero if there is no recording
	partial  bool                // the sample lacks copies or parts that the stream has

	// The last aggregate on the way had this key, with so many values.
	key      []string
	mostKeys float64
}

// An interval is the whole numbers from first to last.
type interval struct{ first, last float64 }

// originOf returns the origin of a source's readings, given how many rows of its recording are in the sample.
func originOf(source model.Operator, rows int) origin {
	o := origin{readings: source.Rate, burst: source.Feed.Burst}
	if t := source.Feed.Trace; t != nil {
		o.drawn = float64(rows) / float64(max(rows, t.Rows))
		return o
	}
	sensors := float64(max(source.Feed.Keys, len(source.At)))
	o.labels = map[string]interval{model.SensorField: {0, sensors - 1}}
	o.turns = source.Rate / sensors
	for _, v := range source.Feed.Values {
		if v.Labels > 0 {
			o.labels[v.Name] = interval{0, float64(v.Labels - 1)}
		}
	}
	return o
}

// with returns the origin of two streams together.
func (o origin) with(other origin) origin {
	both := origin{
		labels: map[string]interval{}, readings: o.readings + other.readings, turns: max(o.turns, other.turns),
		drawn: cmp.Or(o.drawn, other.drawn), partial: o.partial || other.partial,
	}
	for field, a := range o.labels {
		if b, has := other.labels[field]; has {
			both.labels[field] = interval{min(a.first, b.first), max(a.last, b.last)}
		}
	}
	if o.burst == other.burst {
		both.burst = o.burst
	}
	if other.drawn > 0 {
		both.drawn = min(both.drawn, other.drawn)
	}
	return both
}

// originAfter returns the origin of what an operator makes of the stream.
func (s stream) originAfter(op model.Operator) origin {
	o := s.origin
	o.labels = maps.Clone(o.labels)
	for _, r := range op.Task.Where {
		if numbers, has := o.labels[r.Field]; has {
			o.labels[r.Field] = numbers.within(r)
		}
	}
	if op.Task.Kind != model.Aggregate {
		return o
	}
	o.key = op.Key
	o.mostKeys = s.keyCount(op.Key)
	if op.Timed() { // all that a window emits comes at once
		each := 1 / op.Task.Window.Time.Seconds()
		o.turns = min(o.turns, each)
		o.readings = min(o.readings, each)
	} else {
		o.turns /= float64(op.Task.Window.Count)
	}
	return o
}

func (i interval) within(r model.Range) interval {
	if r.Min != nil {
		i.first = max(i.first, math.Ceil(*r.Min))
	}
	if r.Max != nil {
		i.last = min(i.last, math.Floor(*r.Max))
	}
	return i
}

// keyCount returns how many values a key takes in the whole stream. Labels are drawn independently, so their numbers multiply.
func (s stream) keyCount(key []string) float64 {
	if slices.Contains(key, model.ReadingField) {
		return math.Inf(1)
	}
	count := 1.0
	var others []string
	for _, field := range key {
		if numbers, has := s.labels[field]; has {
			count *= max(1, numbers.last-numbers.first+1)
		} else {
			others = append(others, field)
		}
	}
	if others != nil {
		count *= s.estimateKeys(others)
	}
	if s.mostKeys > 0 && !slices.ContainsFunc(key, func(field string) bool { return !slices.Contains(s.key, field) }) {
		return min(count, s.mostKeys)
	}
	return count
}

// estimateKeys adds, to the keys in the sample, those that it has missed. If f1 keys were seen in one reading, f2 in two,
// and a share q of all readings was drawn, about f1² / (2 f2 + f1 q / (1 - q)) were in none (Chao and Lin's estimator).
func (s stream) estimateKeys(key []string) float64 {
	readings, seen := map[string]int{}, map[[2]string]bool{}
	for _, t := range s.tuples {
		pair := [2]string{t.key(key), cmp.Or(t.row, t.reading)}
		if !seen[pair] {
			seen[pair] = true
			readings[pair[0]]++
		}
	}
	keysIn := map[int]float64{} // how many keys were seen in so many readings
	for _, count := range readings {
		keysIn[count]++
	}
	once, twice := keysIn[1], keysIn[2]
	found := float64(max(1, len(readings)))
	if s.drawn == 1 || once == 0 {
		return found
	}
	return found + once*(once-1)/(2*(twice+1)+once*s.drawn/(1-s.drawn))
}

// keysWithin returns how many keys a window of some length has on average, if the stream has that many tuples a second.
func (s stream) keysWithin(length time.Duration, key []string, rate float64) float64 {
	busy := 1.0 // the share of windows that get any tuples
	if s.burst.Every > 0 {
		busy = min(1, math.Ceil(s.burst.Lasts.Seconds()/length.Seconds())*length.Seconds()/s.burst.Every.Seconds())
	}
	seconds := length.Seconds() / busy // of the mean rate, in such a window
	tuples := rate * seconds
	keys := s.keyCount(key)
	switch {
	case math.IsInf(keys, 1):
		return busy * tuples * (float64(max(1, s.distinct(key))) / float64(max(1, len(s.tuples))))
	case s.drawn > 0: // recorded sensors are taken to report in turn, which gives the most keys
		return busy * min(tuples, keys)
	}
	// Each reading is a chance for a key to come. A key that names a sensor gets one only in that sensor's turns.
	chances := s.readings * seconds
	if slices.Contains(key, model.SensorField) {
		chances = s.turns * seconds
	}
	chance := min(1, tuples/keys/chances)
	whole, rest := math.Modf(chances)
	missed := math.Pow(1-chance, whole) * (1 - chance*rest)
	return busy * keys * (1 - missed)
}
