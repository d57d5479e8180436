package topology

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"fogstorm/planner/model"
)

// sharedCases are those of the package rules that need this package's private parts. That one runs the Java on them.
type sharedCases struct {
	Settings []struct {
		Of, Refused string
		JSON        json.RawMessage
	}
	Copies []struct {
		Takes, Draws []float64
		Want         [][]int
	}
}

func loadSharedCases(t *testing.T) (cases sharedCases) {
	text, err := os.ReadFile("../rules/testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &cases); err != nil || len(cases.Settings) == 0 || len(cases.Copies) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	return cases
}

func TestSettingsHaveJustTheKeysThatTheJavaKnows(t *testing.T) {
	for _, c := range loadSharedCases(t).Settings {
		if c.Refused != "" {
			continue
		}
		var want bytes.Buffer
		if err := json.Compact(&want, c.JSON); err != nil {
			t.Fatal(err)
		}
		ranges := []model.Range{{Field: "x", Min: new(1.0), Max: new(2.0)}}
		got := CheckSettings(model.Quality{Checks: []string{"range"}, Ranges: ranges, MaxAge: 1, Sensor: "id"})
		if settings, ok := map[string]any{"operator": &operatorSettings{}, "measuring": &measureSettings{}}[c.Of]; ok {
			if err := json.Unmarshal(c.JSON, settings); err != nil {
				t.Fatal(err)
			}
			for field, value := range reflect.ValueOf(settings).Elem().Fields() {
				if value.IsZero() {
					t.Errorf("the case of %s lacks the field %s, so the Java may not know it", c.Of, field.Name)
				}
			}
			got = jsonText(settings)
		}
		if got != want.String() {
			t.Errorf("the settings of %s are\n%s, want\n%s", c.Of, got, &want)
		}
	}
}

func TestOutletsGiveEachReaderItsCopies(t *testing.T) {
	for _, c := range loadSharedCases(t).Copies {
		job := model.Job{Operators: []model.Operator{{Name: "in"}}}
		for i, share := range c.Takes {
			reader := model.Operator{Name: strconv.Itoa(i), Inputs: []string{"in"}, Takes: map[string]float64{"in": share}}
			job.Operators = append(job.Operators, reader)
		}
		outlets := outletsOf(job, job.Operators[0])
		for i, reader := range job.Operators[1:] {
			out := outlets[slices.IndexFunc(outlets, func(o outlet) bool { return o.Stream == streamOf("in", reader) })]
			for k, draw := range c.Draws {
				if got := model.Copies(out.Share, out.Before, draw); got != c.Want[k][i] {
					t.Errorf("reader %d of %v gets %d copies with the draw %v, want %d", i, c.Takes, got, draw, c.Want[k][i])
				}
			}
		}
	}
}
