package scenario

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario/notation"
	"fogstorm/workloads/input/yamlnode"
)

// A codec reads, writes and describes one kind of value.
type codec[V any] struct {
	*notation.Quantity // the units and range of a number; nil for other values

	schema schema
	// read takes a node that is not nil, and its name for messages. It returns false after a mistake that leaves no value.
	read  func(r *reader, n *yaml.Node, key string) (V, bool)
	write func(V) string
}

// from reads one key of a section. It returns false if the key has no value, or a faulty one.
func (c codec[V]) from(s section, key string) (value V, ok bool) {
	if s.Get(key) == nil {
		return value, false
	}
	return c.read(s.r, s.Get(key), key)
}

// checked returns a codec that also faults each value for which check returns an error.
func (c codec[V]) checked(check func(V) error) codec[V] {
	read := c.read
	c.read = func(r *reader, n *yaml.Node, key string) (V, bool) {
		value, ok := read(r, n, key)
		return value, ok && r.accept(n, check(value))
	}
	return c
}

var (
	anyText = textCodec((*reader).Scalar)
	onOff   = codec[bool]{
		schema: schema{Enum: []any{true, false, "yes", "no", "on", "off"}},
		read:   func(r *reader, n *yaml.Node, key string) (bool, bool) { return r.Flag(n, key), true },
		write:  strconv.FormatBool,
	}
	fieldNames = nonEmpty(setOf(anyText, "a field"))
)

func textCodec(read func(r *reader, n *yaml.Node, key string) (string, bool)) codec[string] {
	return codec[string]{schema: textSchema, read: read, write: strconv.Quote}
}

// number returns the codec of a quantity. Any type but float64 is rounded to whole base units.
func number[V float64 | int | time.Duration | model.Bytes | model.BitRate](u notation.Units, from, to, example string) codec[V] {
	q := u.Range(from, to, example)
	_, fractional := any(V(0)).(float64)
	read := func(r *reader, n *yaml.Node, key string) (V, bool) {
		text, ok := r.Scalar(n, key)
		if !ok {
			return 0, false
		}
		value, err := q.Parse(text)
		if err != nil {
			r.Fail(n, "%s %s %v", key, quote(text), err)
		}
		if !fractional {
			value = math.Round(value)
		}
		return V(value), err == nil
	}
	return codec[V]{q, quantitySchema(q), read, func(value V) string { return q.Format(float64(value)) }}
}

// count is a whole number from 1 to most.
func count(most int) codec[int] { return number[int](notation.Counts, "1", strconv.Itoa(most), "3") }

// oneOf is one of some words. The noun names it in messages.
func oneOf[V ~string](noun string, words ...string) codec[V] {
	read := func(r *reader, n *yaml.Node, key string) (V, bool) {
		word, ok := r.Scalar(n, key)
		if ok && !slices.Contains(words, word) {
			r.Fail(n, "unknown %s %s; %s", noun, quote(word), didYouMean(word, words, "write one of: "+strings.Join(words, ", ")))
			return "", false
		}
		return V(word), ok
	}
	return codec[V]{schema: choiceSchema(words...), read: read, write: func(word V) string { return string(word) }}
}

// optional is for a field that is nil unless its key is given.
func optional[V any](c codec[V]) codec[*V] {
	read := func(r *reader, n *yaml.Node, key string) (*V, bool) {
		value, ok := c.read(r, n, key)
		return &value, ok
	}
	return codec[*V]{c.Quantity, c.schema, read, func(value *V) string { return c.write(*value) }}
}

// listOf is one text or a list of them. The label names an item in messages.
func listOf(item codec[string], label string) codec[[]string] { return textList(item, label, false) }

// setOf is listOf without repeats.
func setOf(item codec[string], label string) codec[[]string] { return textList(item, label, true) }

func textList(item codec[string], label string, distinct bool) codec[[]string] {
	read := func(r *reader, list *yaml.Node, key string) (texts []string, _ bool) {
		for _, n := range yamlnode.Items(list) {
			if text, ok := item.read(r, n, label); ok && distinct && slices.Contains(texts, text) {
				r.Fail(n, "%s is listed twice in %s; keep one", quote(text), key)
			} else if ok {
				texts = append(texts, text)
			}
		}
		return texts, true
	}
	return codec[[]string]{schema: item.schema.several(), read: read, write: notation.List}
}

// nonEmpty makes an empty list a mistake.
func nonEmpty(list codec[[]string]) codec[[]string] {
	read := list.read
	list.read = func(r *reader, n *yaml.Node, key string) ([]string, bool) {
		r.SomeItems(n, key)
		return read(r, n, key)
	}
	return list
}

// mapOf is a map whose keys the user chooses. The label names a value in messages. checkKey may be nil.
func mapOf[V any](value codec[V], label, example string, checkKey func(string) error) codec[map[string]V] {
	read := func(r *reader, n *yaml.Node, key string) (map[string]V, bool) {
		if !r.IsMap(n, key, "write it like "+example) {
			return nil, false
		}
		values := map[string]V{}
		for _, e := range r.Entries(n) {
			if yamlnode.IsEmpty(e.Value) {
				r.Fail(e.Key, "%s has no value; write %s like %s, with a space after each colon", quote(e.Key.Value), key, example)
			} else if checkKey == nil || r.accept(e.Key, checkKey(e.Key.Value)) {
				if v, ok := value.read(r, e.Value, label); ok {
					values[e.Key.Value] = v
				}
			}
		}
		return values, len(values) > 0
	}
	write := func(values map[string]V) string { return notation.Map(values, value.write) }
	return codec[map[string]V]{schema: value.schema.mapped(), read: read, write: write}
}

// nested is a map with a table of its own. check holds its keys against each other, and may be nil.
func nested[V any](what string, keys func(*V) table, check func(section, *V)) codec[V] {
	read := func(r *reader, n *yaml.Node, _ string) (value V, ok bool) {
		s, ok := readSection(r, n, what, keys(&value))
		if ok && check != nil {
			check(s, &value)
		}
		return value, ok
	}
	return codec[V]{schema: keys(new(V)).schema(), read: read, write: func(value V) string { return keys(&value).flow() }}
}

// ranges is {FIELD: [LOW, HIGH]}, where an end that is null is no limit.
var (
	ranges = codec[[]model.Range]{
		schema: schema{Type: []string{"number", "string", "null"}}.listed().mapped(), read: readRanges, write: formatRanges,
	}
	rangeEnd = number[float64](notation.Plain, "-1e300", "1e300", "-10.5")
)

func readRanges(r *reader, n *yaml.Node, key string) (all []model.Range, ok bool) {
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		r.Fail(n, "%s must give a range for each field; write it like {temperature: [-10, 50]}", key)
		return nil, false
	}
	limit := func(n *yaml.Node) *float64 {
		if n.Tag != "!!null" {
			if value, ok := rangeEnd.read(r, n, "the limit"); ok {
				return &value
			}
		}
		return nil
	}
	for _, e := range r.Entries(n) {
		ends := yamlnode.Items(e.Value)
		if len(ends) != 2 {
			r.Fail(e.Key, "the range of %s needs two ends, with decimal points; write it like [-10, 50], or [0, null] for no upper limit",
				quote(e.Key.Value))
			continue
		}
		one := model.Range{Field: e.Key.Value, Min: limit(ends[0]), Max: limit(ends[1])}
		if one.Min != nil && one.Max != nil && *one.Min > *one.Max {
			r.Fail(e.Key, "the range of %s runs backwards; write the lower end first", quote(one.Field))
		}
		all = append(all, one)
	}
	return all, true
}

func formatRanges(all []model.Range) string {
	limit := func(x *float64) string {
		if x == nil {
			return "null"
		}
		return notation.Decimal(*x)
	}
	entry := func(r model.Range) string { return fmt.Sprintf("%q: [%s, %s]", r.Field, limit(r.Min), limit(r.Max)) }
	return "{" + notation.Join(all, ", ", entry) + "}"
}
