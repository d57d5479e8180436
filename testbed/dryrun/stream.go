package dryrun

import (
	"encoding/json"
	"hash/crc32"
	"maps"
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

// text returns the value as the Java class Tuples writes it into a key.
func (v value) text() string {
	var text string
	if strings.HasPrefix(string(v), `"`) && json.Unmarshal([]byte(v), &text) == nil {
		return text
	}
	if x, isNumber := v.number(); isNumber && strings.ContainsAny(string(v), ".eE") {
		if text = strconv.FormatFloat(x, 'f', -1, 64); !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	}
	return string(v)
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
		if v, has := t.values[field]; field == model.ReadingField {
			texts[i] = t.reading
		} else if texts[i] = v.text(); !has {
			texts[i] = "null"
		}
	}
	return strings.Join(texts, "|")
}

// isPart reports whether the tuple is about one value of a reading, which its type names.
func (t tuple) isPart() bool {
	_, has := t.values[t.values[model.TypeField].text()]
	return has
}

// rejected reports whether a filter finds fault with the tuple's value of the range's field.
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
	if len(streams) == 1 {
		return streams[0]
	}
	all := stream{origin: streams[0].origin}
	for i, s := range streams {
		all.copied = all.copied || s.copied
		all.tuples, all.measures = append(all.tuples, s.tuples...), append(all.measures, s.measures...)
		if i > 0 {
			all.origin = all.with(s.origin)
		}
	}
	slices.Sort(all.measures)
	all.measures = slices.Compact(all.measures)
	return all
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

// weighing scales the tuples' weights so that they sum to a rate.
func (s stream) weighing(rate float64) stream {
	sum := s.weight()
	s.tuples = slices.Clone(s.tuples)
	for i := 0; i < len(s.tuples) && sum > 0; i++ {
		s.tuples[i].weight *= rate / sum
	}
	return s
}

// shareOf returns the stream's weight over that of the one that it was made from, or zero if it is empty.
func (s stream) shareOf(whole stream) float64 {
	if s.weight() == 0 {
		return 0
	}
	return s.weight() / whole.weight()
}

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
	seen := map[string]bool{}
	for _, t := range s.tuples {
		seen[t.reading] = true
	}
	return s.copied || len(seen) < len(s.tuples)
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
