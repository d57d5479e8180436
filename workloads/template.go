package workloads

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"
)

// What a template may name beside a reading's fields. Both stand for the time at which the reading is sent.
const (
	NowField    = "now"     // as a Unix time in ms
	NowISOField = "now_iso" // as in 2030-01-31T12:00:00.000Z
)

// SentField is added to a reading that is published as JSON. It holds what NowField stands for.
const SentField = "sent_at"

// A Template is a text in which ${FIELD} stands for a reading's value.
type Template struct {
	Fields []string // in the order of the text
	texts  []string // before each field, and after the last
}

// ParseTemplate reads a template.
func ParseTemplate(text string) (t Template, _ error) {
	for {
		before, rest, found := strings.Cut(text, "${")
		t.texts = append(t.texts, before)
		if !found {
			return t, nil
		}
		field, after, closed := strings.Cut(rest, "}")
		if !closed {
			return t, errors.New("a ${ is not closed; write a field like ${sensor}")
		}
		t.Fields = append(t.Fields, field)
		text = after
	}
}

// Fill returns the text for the body of a reading that is sent at a time. Texts have no quotes, and a missing value is null.
func (t Template) Fill(body []byte, now time.Time) []byte {
	var values map[string]json.RawMessage
	if t.Fields != nil {
		_ = json.Unmarshal(body, &values) // A reading's body is always a JSON object.
	}
	filled := []byte(t.texts[0])
	for i, field := range t.Fields {
		filled = append(filled, valueText(field, values[field], now)...)
		filled = append(filled, t.texts[i+1]...)
	}
	return filled
}

func valueText(field string, value json.RawMessage, now time.Time) (text string) {
	switch {
	case field == NowField:
		return strconv.FormatInt(now.UnixMilli(), 10)
	case field == NowISOField:
		return now.UTC().Format("2006-01-02T15:04:05.000Z")
	case len(value) == 0:
		return "null"
	case value[0] == '"':
		_ = json.Unmarshal(value, &text) // It has been read as a part of the body.
		return text
	}
	return string(value)
}

// Message returns what a sensor publishes for a reading. An empty template gives the reading's JSON, with SentField.
func (t Template) Message(body []byte, now time.Time) []byte {
	if t.Fields != nil || t.texts[0] != "" {
		return t.Fill(body, now)
	}
	message := append([]byte(nil), body[:len(body)-1]...)
	message = append(message, `,"`+SentField+`":`...)
	return append(strconv.AppendInt(message, now.UnixMilli(), 10), '}')
}
