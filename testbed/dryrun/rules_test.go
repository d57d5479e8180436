package dryrun

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"fogstorm/planner/model"
)

// An operatorCase gives readings, a second apart, and what the last operator emits for them, with each value spelt as in a key.
type operatorCase struct {
	Name      string
	Readings  [][2]json.RawMessage // the source's name, and the body
	Operators []struct {
		model.Task
		Name         string
		Inputs, Key  []string
		WindowTuples int           `json:"window_tuples"`
		WindowTime   time.Duration `json:"window_ns"`
	}
	Want []map[string]string
}

// run returns what the last operator emits.
func (c operatorCase) run(t *testing.T) []tuple {
	var job model.Job
	streams := map[string]stream{}
	for n, reading := range c.Readings {
		var source string
		sent := tuple{reading: strconv.Itoa(n), due: time.Duration(n) * time.Second, weight: 1}
		if json.Unmarshal(reading[0], &source) != nil || json.Unmarshal(reading[1], &sent.values) != nil {
			t.Fatalf("%s is no reading", reading)
		}
		if job.Index(source) < 0 {
			job.Operators = append(job.Operators, model.Operator{Name: source, Rate: 1, Selectivity: 1})
		}
		streams[source] = stream{tuples: append(streams[source].tuples, sent)}
	}
	for _, o := range c.Operators {
		o.Window = model.Window{Count: o.WindowTuples, Time: o.WindowTime}
		job.Operators = append(job.Operators, model.Operator{Name: o.Name, Inputs: o.Inputs, Key: o.Key, Task: o.Task})
		if err := newStep(job, &job.Operators[len(job.Operators)-1], streams).run(streams); err != nil {
			t.Fatal(err)
		}
	}
	return streams[c.Operators[len(c.Operators)-1].Name].tuples
}

// The package testbed/rules runs the Java on the same cases. A dry run does not know the values that operators compute.
func TestOperatorsEmitWhatTheJavaDoes(t *testing.T) {
	text, err := os.ReadFile("../rules/testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases struct{ Operators []operatorCase }
	if err := json.Unmarshal(text, &cases); err != nil || len(cases.Operators) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	same := func(got tuple, want map[string]string) bool {
		return maps.EqualFunc(got.values, want, func(v value, text string) bool { return v == computed || v.text() == text })
	}
	for _, c := range cases.Operators {
		t.Run(c.Name, func(t *testing.T) {
			if got := c.run(t); !slices.EqualFunc(got, c.Want, same) {
				t.Errorf("got %v, want %v", got, c.Want)
			}
		})
	}
}
