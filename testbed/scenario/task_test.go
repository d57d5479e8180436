package scenario

import (
	"math"
	"slices"
	"strings"
	"testing"

	"fogstorm/planner"
	"fogstorm/testbed/slowtest"
)

const tenSensors = `devices: [{name: d, count: 4, cpu: 1, memory: 1GiB}]
network: {delay: 1ms}
operators:
- {name: in, at: d-1, rate: 100/s, keys: 10, faults: {missing: 0%}}
- {name: parts, inputs: in, kind: parse, split: true}
`

func TestSelectivityFollowsFromTheKind(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for operator, want := range map[string]float64{
		"inputs: parts, kind: join":                                      1.0 / 3,
		"inputs: in, kind: aggregate, window: 8, key: sensor":            1.0 / 8,
		"inputs: in, kind: aggregate, window: 2s, key: sensor":           10.0 / 200,
		"inputs: in, kind: aggregate, window: 2s":                        1.0 / 200,
		"inputs: parts, kind: aggregate, window: 1h, key: type":          3.0 / (300 * 3600),
		"inputs: in, kind: filter, where: {sensor: [0, 2]}":              0.3,
		"inputs: parts, kind: filter, where: {humidity: [900, 901]}":     2.0 / 3,
		"inputs: in, kind: filter, blank: true, where: {sensor: [0, 2]}": 1,
		"inputs: [in, parts], kind: join, key: sensor":                   1.0 / 4,
		"inputs: in, kind: regress, key: sensor":                         1,
	} {
		s := parse(t, tenSensors+"- {name: it, "+operator+"}")
		if got := s.Job.Operators[2].Selectivity; math.Abs(got/want-1) > 0.01 {
			t.Errorf("%s: selectivity %v, want %v", operator, got, want)
		}
		checkResolved(t, s)
	}
}

func TestSelectivityFollowsWhatEarlierStepsDid(t *testing.T) {
	t.Parallel()
	const fleet = "devices: [{name: d, cpu: 1, memory: 1GiB}]\noperators:\n"
	const filter = "\n- {name: it, inputs: before, kind: filter, where: {x: [null, null]}}"
	for job, want := range map[string]float64{
		"- {name: before, at: d, rate: 50/s, values: {x: {mean: 0, spread: 1}}, faults: {missing: 40%}}" + filter:                                     0.6,
		"- {name: before, at: d, rate: 50/s, values: {x: {mean: 0, spread: 1}}, faults: {missing: 40%}}" + filter + "\nquality: {checks: imputation}": 1,
		"- {name: in, at: d, rate: 50/s, values: {x: {mean: 0, spread: 1}}}\n" +
			"- {name: before, inputs: in, kind: filter, blank: true, where: {x: [0, null]}}" + filter: 0.5,
		"- {name: in, at: d, rate: 1000/s, keys: 60000}\n- {name: it, inputs: in, kind: aggregate, key: sensor, window: 1min}": 1,
		"- {name: in, at: d, rate: 50/s}\n- {name: parts, inputs: in, kind: parse, split: true}\n" +
			"- {name: sums, inputs: parts, kind: aggregate, key: sensor, window: 6}\n" +
			"- {name: it, inputs: sums, kind: filter, where: {temperature: [0, 99]}, selectivity: 0.9}": 0.9,
	} {
		s := parse(t, fleet+job)
		if got := s.Job.Operators[s.Job.Index("it")].Selectivity; math.Abs(got-want) > 0.03 {
			t.Errorf("%s\nselectivity %v, want %v", job, got, want)
		}
	}
}

func TestATimedWindowsSelectivityFollowsASweptRate(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	s := parse(t, tenSensors+"- {name: it, inputs: in, kind: aggregate, window: 1s, key: sensor}")
	steps, err := s.Sweep("rate=200")
	if err != nil {
		t.Fatal(err)
	}
	halved, err := s.With(Overrides{RateFactor: new(0.5), KeepSources: true})
	if err != nil {
		t.Fatal(err)
	}
	for want, s := range map[float64]*Scenario{0.1: s, 0.05: steps[0].Scenario, 0.2: halved} {
		same(t, "selectivity", s.Job.Operators[2].Selectivity, want)
	}
}

func TestOperatorsThatCannotWorkAreRefused(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for operator, want := range map[string]string{
		"inputs: [in, parts], kind: join, key: reading":          "parts emits several for one reading",
		"inputs: parts, kind: parse, split: true":                `writes a field "type", and already gets one`,
		"inputs: parts, kind: smooth, fields: type":              `"type" holds text`,
		"inputs: in, kind: aggregat":                             `did you mean "aggregate"`,
		"inputs: in, kind: aggregate":                            "this aggregate has no window",
		"inputs: in, window: 10":                                 "window is for operators of the kind aggregate or",
		"inputs: in, key: sensr":                                 `no field "sensr" comes from in; use one of those that do: humidity, pressure, sensor, temperature`,
		"inputs: [parts, in], kind: join, key: type":             `no field "type" comes from in`,
		"inputs: in, kind: join":                                 "put a parse with split: true before it",
		"inputs: in, kind: smooth, window: 1s":                   "is a number of tuples",
		"inputs: in, kind: aggregate, window: 2.5":               "no whole number",
		"inputs: in, kind: smooth, parallelism: 2":               "give it a key",
		"inputs: in, kind: parse, selectivity: 0.5":              "follows from its kind",
		"inputs: level, kind: filter, where: {humidity: [1, 2]}": "give your estimate as selectivity",
		"inputs: [in, other], kind: join, key: reading":          "it would emit nothing",
	} {
		_, err := Parse("f.yaml", []byte(tenSensors+"- {name: it, "+operator+"}\n"+
			"- {name: other, at: d-2, rate: 1/s}\n- {name: level, inputs: [in, other], kind: smooth}"))
		if err == nil || !strings.HasPrefix(err.Error(), "f.yaml:6: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q on line 6", operator, err, want)
		}
	}
}

func TestKeysAreListed(t *testing.T) {
	t.Parallel()
	s := parse(t, tenSensors+"- {name: it, inputs: parts, key: [sensor, type]}")
	keys := s.Keys()["it"]
	if len(keys) != 30 || !slices.ContainsFunc(keys, func(key planner.Key) bool { return key.Text == "9|humidity" }) {
		t.Errorf("keys = %v, want each of 10 sensors with each of 3 types", keys)
	}
}
