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
