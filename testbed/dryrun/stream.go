package dryrun

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/planner/model"
)

// A value is a field's JSON text.
type value string

const (
	null     value = "null"
	computed value = "\x00" // only the real operator knows it
)

func (v *value) UnmarshalJSON(text []byte) error {
	*v = value(text)
	return nil
}

func (v value) number() (float64, bool) {
	x, err := strconv.ParseFloat(string(v), 64)
	return x, err == nil
}

// text returns the value as the Java class Item writes it into a key. That drops the sign of a zero.
func (v value) text() string {
	var text string
	if strings.HasPrefix(string(v), `"`) && json.Unmarshal([]byte(v), &text) == nil {
		return text
	}
	x, isNumber := v.number()
	switch {
	case isNumber && x == 0 && v[0] == '-':
		return v[1:].text()
	case !isNumber || !strings.ContainsAny(string(v), ".eE"):
		return string(v)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

type tuple struct {
	reading string
	row     string // of a recording, which a sample may go through several times
	due     time.Duration
	values  map[string]value
	weight  float64 // tuples a second that it stands for
}

func (t tuple) key(fields []string) string {
	texts := make([]string, len(fields))
	for i, field := range fields {
		texts[i] = cmp.Or(t.values[field], null).text()
		if field == model.ReadingField {
			texts[i] = t.reading
		}
	}
	return strings.Join(texts, "|")
}

// isPart reports whether the tuple is about one value of a reading, which its type names.
func (t tuple) isPart() bool {
	_, has := t.values[t.values[model.TypeField].text()]
	return has
}

// rejected reports whether the range's field is missing, no number or out of range. A part may lack another part's field.
func (t tuple) rejected(r model.Range) bool {
	v, has := t.values[r.Field]
	if !has {
		return !t.isPart()
	}
	x, isNumber := v.number()
	return !isNumber || r.Min != nil && x < *r.Min || r.Max != nil && x > *r.Max
}

// clone returns a tuple whose values may be changed.
func (t tuple) clone() tuple {
	t.values = maps.Clone(t.values)
	return t
}

// compute marks what an operator makes of each of the fields that the tuple has: the field's name with each ending.
func (t tuple) compute(fields []string, endings ...string) {
	for _, field := range fields {
		if _, has := t.values[field]; has {
			for _, ending := range endings {
				t.values[field+ending] = computed
			}
		}
	}
}

// A stream is a sample of what an operator emits.
type stream struct {
	tuples   []tuple
	measures []string // the fields that operators work on by default
	parts    int      // into which each reading is split, if all of them are still there
	copied   bool     // a stand-in has emitted several tuples for one
	origin
}

// merged returns the tuples of several streams as one.
func merged(streams []stream) stream {
	all := streams[0]
	for _, s := range streams[1:] {
		all.parts = 0
		all.copied = all.copied || s.copied
		all.tuples = slices.Concat(all.tuples, s.tuples)
		all.measures = slices.Concat(all.measures, s.measures)
		slices.Sort(all.measures)
		all.measures = slices.Compact(all.measures)
		all.origin = all.with(s.origin)
	}
	return all
}

// changed returns the stream with a change made to a copy of each tuple.
func (s stream) changed(change func(tuple)) stream {
	s.tuples = slices.Clone(s.tuples)
	for i, t := range s.tuples {
		s.tuples[i] = t.clone()
		change(s.tuples[i])
	}
	return s
}

// thinned keeps a share of the tuples, chosen by a seed. It makes no copies, which would tell nothing new.
func (s stream) thinned(share float64, seed string) stream {
	if share < 1 {
		random := seededBy(seed)
		s.tuples = slices.DeleteFunc(slices.Clone(s.tuples), func(tuple) bool { return random.Float64() >= share })
	}
	return s
}

func seededBy(text string) *rand.Rand {
	return rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(text)))))
}

func (s stream) weight() (sum float64) {
	for _, t := range s.tuples {
		sum += t.weight
	}
	return sum
}

// withRate scales the tuples' weights so that they sum to a rate.
func (s stream) withRate(rate float64) stream {
	sum := s.weight()
	s.tuples = slices.Clone(s.tuples)
	for i := 0; i < len(s.tuples) && sum > 0; i++ {
		s.tuples[i].weight *= rate / sum
	}
	return s
}

// shareOf returns the stream's weight over that of the one that it was made from, or zero if it is empty.
func (s stream) shareOf(whole stream) float64 { return s.weight() / cmp.Or(whole.weight(), 1) }

// isText reports whether a field has values, none of which is a number.
func (s stream) isText(field string) (text bool) {
	for _, t := range s.tuples {
		if v := t.values[field]; strings.HasPrefix(string(v), `"`) {
			text = true
		} else if v != "" && v != null {
			return false
		}
	}
	return text
}

// repeats reports whether a reading may have several tuples in the stream.
func (s stream) repeats() bool {
	return s.copied || s.distinct([]string{model.ReadingField}) < len(s.tuples)
}

// distinct counts the values that a key takes in the sample.
func (s stream) distinct(key []string) int {
	keys := map[string]bool{}
	for _, t := range s.tuples {
		keys[t.key(key)] = true
	}
	return len(keys)
}

// fields returns the names of all fields in the stream, sorted.
func (s stream) fields() []string {
	names := map[string]bool{}
	for _, t := range s.tuples {
		for name := range t.values {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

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
