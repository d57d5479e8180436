package fogify

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Fogify reads YAML 1.1 into Python's values, and much of what it does follows
// from their types. These functions see a node as it would.

// A mapping is a YAML map with its merges done. The zero mapping is empty.
type mapping struct {
	node         *yaml.Node
	keys, values map[string]*yaml.Node
}

func (m mapping) has(key string) bool { return m.values[key] != nil }

// mapping reads a map, in which the last of two equal keys wins. Anything else is a mistake.
func (r *reader) mapping(n *yaml.Node, what, example string) (mapping, bool) {
	if n.Kind != yaml.MappingNode {
		r.fail(n, "%s must be a map, not %s; write it like %s", what, describe(n), example)
		return mapping{node: n}, false
	}
	m := mapping{n, map[string]*yaml.Node{}, map[string]*yaml.Node{}}
	var merges []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.Tag == "!!merge":
			merges = append(merges, value)
		default:
			if first := m.keys[key.Value]; first != nil {
				r.warnEach(key, "%s is given twice, and replaces the one on line %d; keep one", describe(key), first.Line)
			}
			m.keys[key.Value], m.values[key.Value] = key, value
		}
	}
	for _, source := range merges {
		merged, _ := r.mapping(source, `what "<<" merges`, "*anchor")
		for key, value := range merged.values {
			if !m.has(key) {
				m.keys[key], m.values[key] = merged.keys[key], value
			}
		}
	}
	return m, true
}

// need returns the value of a key that Fogify cannot do without, or nil after a mistake.
func (r *reader) need(m mapping, what, key, example string) *yaml.Node {
	if m.values != nil && !m.has(key) {
		r.fail(m.node, "%s has no %s; add it, as in %[2]s: %s", what, key, example)
	}
	return m.values[key]
}

// needMapping is need for a map.
func (r *reader) needMapping(m mapping, what, key, example string) (inner mapping) {
	if n := r.need(m, what, key, example); n != nil {
		inner, _ = r.mapping(n, key, example)
	}
	return inner
}

// needName is need for a name.
func (r *reader) needName(m mapping, what, key string) *yaml.Node {
	n := r.need(m, what, key, "NAME")
	if n != nil && (n.Kind != yaml.ScalarNode || isBlank(n)) {
		r.fail(n, "%s must be a name, not %s; write one", key, describe(n))
		return nil
	}
	return n
}

// list returns the items of a list, or none if n is nil.
func (r *reader) list(n *yaml.Node, key string) []*yaml.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind != yaml.SequenceNode:
		r.fail(n, `%s must be a list, not %s; start each entry with "- "`, key, describe(n))
		return nil
	}
	return n.Content
}

// others returns, sorted, the keys of m that are not among known.
func (m mapping) others(known ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.keys)), func(key string) bool { return slices.Contains(known, key) })
}

// ignoreOthers warns of the keys that Fogify does not read. Its SDK writes some without a value, and those pass.
func (r *reader) ignoreOthers(m mapping, what string, known ...string) {
	for _, key := range m.others(known...) {
		if !isBlank(m.values[key]) && !strings.HasPrefix(key, "x-") {
			r.warnEach(m.keys[key], "Fogify ignores %s in %s, where it reads only %s", describe(m.keys[key]), what, strings.Join(known, ", "))
		}
	}
}

func isBlank(n *yaml.Node) bool { return n.Tag == "!!null" || n.Value == "" && len(n.Content) == 0 }

func isNumber(n *yaml.Node) bool { return n.Tag == "!!int" || n.Tag == "!!float" }

// boolean returns what n counts as in a condition, and whether it was written as a boolean.
func boolean(n *yaml.Node) (value, plain bool) {
	if n.Kind == yaml.ScalarNode && (n.Style == 0 || n.Tag == "!!bool") {
		switch n.Value {
		case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON", "1":
			return true, true
		case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF", "0", "0.0":
			return false, true
		}
	}
	return !isBlank(n), false
}

// largest bounds every number read, far above any real one, so that none overflows.
const largest = 1e9

// whole reads a count as Python's int() does: a fraction is cut off, and a string must be digits.
func (r *reader) whole(n *yaml.Node, key, example string) int {
	if n == nil {
		return 0
	}
	var value float64
	var err error
	if isNumber(n) {
		err = n.Decode(&value)
	} else {
		var digits int
		digits, err = strconv.Atoi(strings.TrimSpace(n.Value))
		value = float64(digits)
	}
	if valid := err == nil && value >= 0 && value <= largest; !valid {
		r.fail(n, "%s is %s, not a whole number from 0 to %d; write it like %s", key, describe(n), int(largest), example)
		return 0
	}
	if value != math.Trunc(value) {
		r.warnEach(n, "Fogify cuts %s %v to %d; write a whole number", key, value, int(value))
	}
	return int(value)
}

var looseAmount = regexp.MustCompile(`^\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*)$`)

// amount splits a number from its unit, allowing the spaces and exponents that Python's float() does.
func amount(n *yaml.Node) (number float64, unit string, ok bool) {
	m := looseAmount.FindStringSubmatch(strings.TrimSpace(n.Value))
	if m == nil {
		return 0, "", false
	}
	number, _ = strconv.ParseFloat(m[1], 64) // out of range, it is infinite
	return min(number, largest), m[2], true
}

var placeholder = regexp.MustCompile(`^__\w+__|\$\{?\w`)

// describe shows a value in a message: on one line, and not too much of it.
func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a map"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case n.Tag == "!!null":
		return "empty"
	case placeholder.MatchString(n.Value):
		return fmt.Sprintf("the unfilled placeholder %.80q", n.Value)
	}
	return fmt.Sprintf("%.80q", n.Value)
}
