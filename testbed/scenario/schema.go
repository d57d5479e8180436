package scenario

import (
	"encoding/json"

	"fogstorm/testbed/scenario/notation"
)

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

func choiceSchema(words ...string) (s schema) {
	for _, word := range words {
		s.Enum = append(s.Enum, word)
	}
	return s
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
