package scenario

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/workloads/input/yamlnode"
)

// A table lists the keys of one kind of map, each bound to a field of one Go value. The reader,
// the writer of resolved scenarios, the JSON Schema and docs/keys.md all follow the tables.
// They form a tree, whose root is scenarioKeys.
type table []row

// A row is one key of a table.
type row struct {
	name     string
	about    string // one plain sentence
	schema   schema
	fallback string                    // the default, as a user would write it
	example  string                    // a value to suggest; only a required key has one
	read     func(*reader, *yaml.Node) // into the field; nil if the code of its section reads it
	write    func() string             // the field as YAML, or "" to leave the key out
	omit     bool                      // the key is left out of a resolved scenario
}

// define returns a row that reads into a field, and writes the field unless that is zero.
func define[V any](name string, field *V, c codec[V], about string) row {
	return row{
		name: name, about: about, schema: c.schema, omit: reflect.ValueOf(field).Elem().IsZero(),
		write: func() string { return c.write(*field) },
		read: func(r *reader, n *yaml.Node) {
			if value, ok := c.read(r, n, name); ok {
				*field = value
			}
		},
	}
}

// manual returns a row for a key whose meaning depends on others, and which the code of its section reads.
// The text is what a resolved scenario has for it.
func manual(name, text string, s schema, about string) row {
	return row{name: name, about: about, schema: s, write: func() string { return text }}
}

// withDefault gives the key a value for when it is left out. Such a key is always written.
func (k row) withDefault(text string) row {
	k.fallback = text
	return k.writtenIf(true)
}

// required makes it a mistake to leave the key out.
func (k row) required(example string) row {
	k.example = example
	return k.writtenIf(true)
}

// writtenIf decides whether a resolved scenario has the key, whatever its value.
func (k row) writtenIf(wanted bool) row {
	k.omit = !wanted
	return k
}

func (t table) names() []string {
	names := make([]string, len(t))
	for i, k := range t {
		names[i] = k.name
	}
	return names
}

// pairs returns "key: value" for each key that is written.
func (t table) pairs() (pairs []string) {
	for _, k := range t {
		if k.omit {
			continue
		}
		if text := k.write(); strings.HasPrefix(text, "\n") {
			pairs = append(pairs, k.name+":"+text)
		} else if text != "" {
			pairs = append(pairs, k.name+": "+text)
		}
	}
	return pairs
}

// flow writes the table as a map on one line, or returns "" if no key is written.
func (t table) flow() string {
	pairs := t.pairs()
	if pairs == nil {
		return ""
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// block writes the table as an indented map that starts on the next line.
func (t table) block() string {
	return strings.ReplaceAll("\n"+strings.Join(t.pairs(), "\n"), "\n", "\n  ")
}

// blockList writes an indented list that starts on the next line, or returns "" if there are no items.
func blockList[V any](items []V, format func(V) string) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString("\n  - " + format(item))
	}
	return text.String()
}

// A section is a map of a scenario file whose keys have been checked against a table.
type section struct {
	yamlnode.Map
	r      *reader
	before int // how many mistakes the file had when the section was opened
}

// openSection checks the keys of the map n, and reports whether it is one. It reads no values.
func openSection(r *reader, n *yaml.Node, what string, keys table) (section, bool) {
	before := len(r.Mistakes)
	m, ok := r.Fields(n, what, keys.names()...)
	return section{m, r, before}, ok
}

// readSection is openSection followed by decode. Without a map, the fields still get their defaults.
func readSection(r *reader, n *yaml.Node, what string, keys table) (section, bool) {
	s, ok := openSection(r, n, what, keys)
	s.decode(keys)
	return s, ok
}

// readFileSection is readSection for a map with the key "file", for which the file's name alone may stand.
func readFileSection(r *reader, n *yaml.Node, what string, keys table) (section, bool) {
	if n.Kind != yaml.ScalarNode {
		return readSection(r, n, what, keys)
	}
	s := section{yamlnode.Map{Node: n, What: what, Entries: map[string]yamlnode.Entry{"file": {Key: n, Value: n}}}, r, len(r.Mistakes)}
	s.decode(keys)
	return s, true
}

// decode reads the values of some of the section's keys. A field whose value is faulty keeps its default.
func (s section) decode(keys table) {
	for _, k := range keys {
		if k.example != "" {
			s.Need(k.name, k.example)
		}
		if k.fallback != "" {
			k.read(s.r, &yaml.Node{Kind: yaml.ScalarNode, Value: k.fallback})
		}
		if n := s.Get(k.name); n != nil && k.read != nil {
			k.read(s.r, n)
		}
	}
}

// clean reports whether no mistake has been found since the section was opened.
func (s section) clean() bool { return len(s.r.Mistakes) == s.before }

func (s section) hasAny(keys ...string) bool { return slices.ContainsFunc(keys, s.Has) }

// fail records a mistake at the value of a key. For the key "", or one without a value, it is at the section.
func (s section) fail(key, format string, args ...any) {
	s.r.Fail(cmp.Or(s.Get(key), s.Node), format, args...)
}

// refuse faults each of the keys that is given, and keeps its value from being read.
// The format has one %s, for the key.
func (s section) refuse(format string, keys ...string) {
	for _, key := range keys {
		if s.Get(key) != nil {
			s.fail(key, format, key)
			s.Entries[key] = yamlnode.Entry{Key: s.Entries[key].Key}
		}
	}
}
