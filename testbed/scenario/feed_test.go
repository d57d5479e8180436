package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
)

// withSource parses a scenario whose source, on line 4, has these keys. Beside it lies a trace, f.csv.
func withSource(t *testing.T, keys string) (*Scenario, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "f.csv"), []byte("t,bus,\"a, b\",site\n10:00,1,2.5,x\n10:01,2,MM,x\n10:03,1,3,x\n10:06,2,4,x\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return Parse(filepath.Join(dir, "s.yaml"), []byte("devices: [{name: d, count: 2, cpu: 1, memory: 1GiB}]\nnetwork: {delay: 1ms}\noperators:\n"+
		"- {name: in, at: d, "+keys+"}\n- {name: out, inputs: in}"))
}

func TestFeedsResolve(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{
		"rate: 5/s, keys: 9, arrivals: poisson, values: {speed: {mean: -4e9, spread: 1e-7}, segment: {labels: 12}}",
		"rate: 5/s, arrivals: {burst: 200ms, every: 2s}, faults: {missing: 0.1%, stuck: 1%, spiking: 2%, late: 3%}",
		"rate: 5/s, arrivals: steady, trace: {file: f.csv, columns: [bus, 3], missing: [MM, null, ''], text: bus, header: 1, separator: comma, decimal: point}",
		"faults: {late: 1%, late_by: 2min}, trace: {file: f.csv, columns: {x: 'a, b'}, missing: MM, key: bus, time: t, speedup: 7x, dates: day-first}",
		"trace: {file: f.csv, columns: site, time: 2, time_unit: ms, speedup: 0.01}",
	} {
		s, err := withSource(t, keys)
		if err != nil {
			t.Fatalf("%s: %v", keys, err)
		}
		again, err := Parse(filepath.Join(t.TempDir(), "resolved.yaml"), s.Resolved())
		if err != nil {
			t.Fatal(err)
		}
		same(t, keys, again.Job, s.Job)
	}
}

func TestTheRateFollowsFromARecordedPace(t *testing.T) {
	t.Parallel()
	s, err := withSource(t, "trace: {file: f.csv, columns: site, key: bus, time: t, speedup: 60}")
	if err != nil {
		t.Fatal(err)
	}
	in := s.Job.Operators[0]
	same(t, "rate", in.Rate, 0.5)
	same(t, "keys", in.Feed.Keys, 2)
	same(t, "arrivals", in.Feed.Arrivals, model.RecordedArrivals)

	faster := in
	faster.SetRate(1)
	same(t, "gaps", in.Feed.Trace.Gaps, []time.Duration{time.Second, 2 * time.Second, 3 * time.Second, 2 * time.Second})
	same(t, "a gap at twice the rate", faster.Feed.Trace.Gaps[1], time.Second)
	same(t, "its speedup", faster.Feed.Trace.Speedup, 120)
}

func TestAResolvedScenarioNoticesAnotherTrace(t *testing.T) {
	t.Parallel()
	s, err := withSource(t, "rate: 5/s, trace: {file: f.csv, missing: MM}")
	if err != nil {
		t.Fatal(err)
	}
	file := s.Job.Operators[0].Feed.Trace.File
	data, _ := os.ReadFile(file)
	refused := func(after error, want string) {
		t.Helper()
		if _, err := Parse("resolved.yaml", s.Resolved()); after != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v (%v), want %q", err, after, want)
		}
	}
	refused(os.WriteFile(file, []byte(strings.Replace(string(data), "2.5", "2.6", 1)), 0o600), "the file has changed")
	refused(os.Remove(file), "there is no such file")
}

func TestTheSizeCoversTheReadings(t *testing.T) {
	t.Parallel()
	wide := "rate: 5/s, values: {" + strings.Repeat("n", 200) + ": {labels: 5}}"
	s, err := withSource(t, wide)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "size", s.Job.Operators[0].Size, model.Bytes(len(`{"sensor":0,"":1}`)+200))
	if s, err = withSource(t, wide+", size: 100B"); err != nil || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "about 217B") {
		t.Errorf("got %+v, %v; want a warning of the size", s, err)
	}
}

func TestFeedsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"rate: 5/s, keys: 1":                                                    "each needs a sensor of its own",
		"rate: 5/s, values: [a]":                                                "values must describe",
		"rate: 5/s, values: {sensor: {labels: 2}}":                              "rename it",
		"rate: 5/s, values: {a: {mean: 2}}":                                     "has no spread",
		"rate: 5/s, values: {a: {mean: 2, labels: 2}}":                          "either a label or a measurement",
		"rate: 5/s, arrivals: bursty":                                           "unknown arrivals",
		"rate: 5/s, arrivals: {burst: 3s, every: 2s}":                           "does not fit",
		"rate: 5/s, faults: {missing: 1}":                                       "has no unit",
		"rate: 5/s, faults: {missing: 60%, stuck: 60%}":                         "sum to more than 100%",
		"rate: 5/s, faults: {late_by: 1s}":                                      "does nothing without late",
		"trace: f.csv":                                                          "has no rate",
		"rate: 5/s, trace: f.csv":                                               `f.csv:3: "MM" in column "a, b" is no number`,
		"rate: 5/s, trace: .":                                                   "no ordinary file",
		"rate: 5/s, keys: 2, trace: f.csv":                                      "keys is for synthetic sensors",
		"rate: 5/s, trace: {file: f.csv, time: t}":                              "the trace's time sets the rate",
		"rate: 5/s, trace: {file: f.csv, speedup: 2}":                           "speedup is for a replay at the recorded pace",
		"rate: 5/s, trace: {file: f.csv, decimal: dot}":                         "write one of: point, comma",
		"rate: 5/s, trace: {file: f.csv, columns: 1, key: 4}":                   "has only 1 values",
		"trace: {file: f.csv, columns: 2, time: t, speedup: 0.001}":             "a speedup of 6e+03 gives 50/s",
		"rate: 5/s, faults: {spiking: 1%}, trace: {file: f.csv, columns: site}": "these readings have none",
	} {
		if _, err := withSource(t, keys); err == nil || !strings.Contains(err.Error(), "s.yaml:4: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q on line 4", keys, err, want)
		}
	}
}
