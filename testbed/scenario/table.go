package scenario

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/testbed/scenario/notation"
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

func (t table) names() []string { return transform(t, func(k row) string { return k.name }) }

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
	return notation.Join(items, "", func(item V) string { return "\n  - " + format(item) })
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

// Schema returns a JSON Schema of scenario files, for editors. It has every key
// and its kind of value; how they must fit together is left to Parse.
func Schema() []byte {
	root := scenarioKeys(&Scenario{}).schema()
	root.Dialect = "http://json-schema.org/draft-07/schema#" // the draft that editors know best
	root.Title = "fogstorm scenario"
	root.Description = "A fleet of devices, a Storm job, and the placements to compare."
	text, _ := json.MarshalIndent(root, "", "  ") // a schema holds nothing that JSON lacks
	return append(text, '\n')
}

// A schema is a JSON Schema.
type schema struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Enum        []any             `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Examples    []string          `json:"examples,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Others      any               `json:"additionalProperties,omitempty"` // false, or a schema
	AnyOf       []schema          `json:"anyOf,omitempty"`

	keys   table  // from which Properties were made
	limits string // of a number, as in "1 to 1000"
}

// textSchema allows any single value, since that is taken as it was typed: 007 and no are texts too.
var textSchema = schema{Type: []string{"string", "number", "boolean"}}

func (s schema) or(others ...schema) schema {
	return schema{AnyOf: append([]schema{s}, others...), limits: s.limits}
}

// listed is a list of such values.
func (s schema) listed() schema { return schema{Type: []string{"array"}, Items: &s} }

// several is one such value, or a list of them.
func (s schema) several() schema { return s.or(s.listed()) }

// mapped is a map of such values, whose keys the user chooses.
func (s schema) mapped() schema { return schema{Type: []string{"object"}, Others: s} }

func choiceSchema(words ...string) schema {
	return schema{Enum: transform(words, func(word string) any { return word })}
}

// quantitySchema checks the units. The range is only described.
func quantitySchema(q *notation.Quantity) schema {
	s := schema{Type: []string{"string"}, Pattern: q.Pattern(), limits: q.Min + " to " + q.Max}
	if q.Has("") {
		s.Type = []string{"number", "string"}
		return s
	}
	s.Examples = []string{q.Example}
	if q.Covers(0) {
		return s.or(schema{Enum: []any{0}}) // zero needs no unit
	}
	return s
}

// schema describes a map with the table's keys, and no others.
func (t table) schema() schema {
	object := schema{Type: []string{"object"}, Properties: map[string]schema{}, Others: false, keys: t}
	for _, k := range t {
		value := k.schema
		value.Description = k.about
		if value.limits != "" {
			value.Description += " From " + value.limits + "."
		}
		if k.fallback != "" {
			value.Description += " Default: " + k.fallback + "."
		}
		object.Properties[k.name] = value
		if k.example != "" {
			object.Required = append(object.Required, k.name)
		}
	}
	return object
}
