package scenario

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fogstorm/testbed/slowtest"
)

const soleDevice = "devices: [{name: d, cpu: 1, memory: 1GiB}]\noperators:\n"

// saveRows writes a recording, and returns its path in quotes.
func saveRows(t *testing.T, header string, rows int, row func(n int) string) string {
	t.Helper()
	var text strings.Builder
	text.WriteString(header + "\n")
	for n := range rows {
		text.WriteString(row(n) + "\n")
	}
	file := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(file, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%q", file)
}

func within(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= share) {
		t.Errorf("%s: %v, want %v within %v%%", what, got, want, 100*share)
	}
}

func TestPlansGoByTheWholeRecording(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	// The largest file is too large to be read through.
	for rows, padding := range map[int]int{1000: 1, 50_000: 1, 200_000: 150} {
		t.Run(fmt.Sprint(rows), func(t *testing.T) {
			t.Parallel()
			// The first half comes at 50 a second, from site 0. The second comes at 10 a second, from the sites 1 to 4.
			file := saveRows(t, "t,n,site,note", rows, func(n int) string {
				seconds, site := float64(min(n, rows/2))/50+float64(max(0, n-rows/2))/10, 0
				if n >= rows/2 {
					site = 1 + n%4
				}
				return fmt.Sprintf("%.2f,%d,%d,%s", 1.7e9+seconds, n, site, strings.Repeat("x", padding))
			})
			s := parse(t, soleDevice+fmt.Sprintf(`- {name: in, at: d, trace: {file: %s, time: t, key: site}}
- {name: late, inputs: in, kind: filter, where: {n: [%d, null]}}
- {name: means, inputs: in, kind: aggregate, key: site, window: 2s}`, file, rows/10))
			in, lap := s.Job.Operators[0], float64(rows)*(0.01+0.05)
			within(t, "rate", in.Rate, float64(rows)/lap, 0.005)
			within(t, "lap", s.Cycles()[0].Length.Seconds(), lap, 0.005)
			within(t, "filter", s.Job.Operators[1].Selectivity, 0.9, 0.01)
			within(t, "means", s.Job.Operators[2].Selectivity, (1.0/100+4.0/20)/2, 0.1)
			within(t, "the share of site 0", s.keys["means"][0].Share, 0.5, 0.03)
			same(t, "keys", []int{in.Feed.Keys, len(s.keys["means"])}, []int{5, 5})
			gaps := in.Feed.Trace.Gaps
			within(t, "an early gap", gaps[1].Seconds(), 0.02, 0.01)
			within(t, "a late gap", gaps[len(gaps)*3/4+1].Seconds(), 0.1, 0.1)
		})
	}
}

func TestWindowsAndKeysBeyondTheSample(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	meters := saveRows(t, "meter,x", 150_000, func(n int) string { return fmt.Sprint(n%30_000, ",1.5") })
	const labelled = "values: {x: {mean: 0, spread: 1}, zone: {labels: 50000}}"
	for _, c := range []struct {
		source, between, aggregate string
		perSecond                  float64
	}{
		{"rate: 200/s, keys: 20000", "", "key: sensor, window: 1h", 20_000.0 / 3600},
		{"rate: 200/s, keys: 100000", "", "key: sensor, window: 5min", 200},
		{"rate: 1000/s, keys: 40000", "", "key: sensor, window: 1min", 40_000.0 / 60},
		{"rate: 1000/s, keys: 30000", "selectivity: 0.5", "key: sensor, window: 1min", 30_000 * 0.75 / 60},
		{"rate: 1000/s, keys: 100", "selectivity: 5", "key: sensor, window: 1s", 100},
		{"rate: 200/s, keys: 20000", "kind: filter, where: {sensor: [0, 999]}", "key: sensor, window: 1h", 1000.0 / 3600},
		{"rate: 200/s, keys: 20000", "kind: parse, split: true", "key: [sensor, type], window: 1h", 60_000.0 / 3600},
		{"rate: 200/s, keys: 20000", "kind: aggregate, key: sensor, window: 10min", "key: sensor, window: 1h", 20_000.0 / 3600},
		{"rate: 200/s, keys: 5000", "kind: aggregate, key: sensor, window: 10", "key: sensor, window: 1min", 20},
		{"rate: 1000/s, " + labelled, "", "key: zone, window: 1min", 50_000 * (1 - math.Exp(-1.2)) / 60},
		{"rate: 200/s, keys: 10, arrivals: {burst: 1s, every: 20s}", "", "key: sensor, window: 1s", 10.0 / 20},
		{"rate: 200/s, keys: 10, arrivals: {burst: 1s, every: 1h}", "", "key: sensor, window: 1s", 10.0 / 3600},
		{"rate: 200/s, trace: {file: " + meters + ", key: meter}", "", "key: meter, window: 1h", 30_000.0 / 3600},
	} {
		s := parse(t, soleDevice+fmt.Sprintf("- {name: in, at: d, %s}\n- {name: before, inputs: in, %s}\n"+
			"- {name: means, inputs: before, kind: aggregate, %s}\n- {name: db, inputs: means}", c.source, c.between, c.aggregate))
		share := 0.05 // where the sample plays a part
		if strings.Contains(c.source, "trace") {
			share = 0.1
		} else if c.between == "" {
			share = 0.005
		}
		within(t, fmt.Sprint(c), s.Job.InputRates()["db"], c.perSecond, share)
	}
}

func TestAFilterSeesEverySensorAndEverySource(t *testing.T) {
	t.Parallel()
	s := parse(t, soleDevice+`- {name: many, at: d, rate: 100/s, keys: 50000}
- {name: few, at: d, rate: 300/s, keys: 10}
- {name: low, inputs: many, kind: filter, where: {sensor: [0, 4999]}}
- {name: both, inputs: [many, few], kind: filter, where: {sensor: [10, null]}}`)
	within(t, "low", s.operator("low").Selectivity, 0.1, 0.02)
	within(t, "both", s.operator("both").Selectivity, 0.25, 0.02)
}

func TestCycles(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	file := saveRows(t, "x", 600, func(n int) string { return fmt.Sprint(n) })
	s := parse(t, soleDevice+`- {name: upload, at: d, rate: 200/s, keys: 20000, arrivals: {burst: 1s, every: 1min}}
- {name: idle, at: d, rate: 10/s, trace: `+file+`}
- {name: log, at: d, rate: 20/s, trace: `+file+`}
- {name: store, inputs: [idle, upload]}
- {name: means, inputs: log, kind: aggregate, window: 5s}
- {name: tens, inputs: upload, kind: aggregate, key: sensor, window: 10}`)
	same(t, "cycles", s.Cycles(), []Cycle{
		{"the bursts of upload", time.Minute, BurstCycle, "upload"},
		{"the recording of log", 30 * time.Second, RecordingCycle, "log"},
		{"the windows of means", 5 * time.Second, WindowCycle, ""},
		{"the windows of tens", 1000 * time.Second, WindowCycle, ""},
	})
}

func TestAnotherDurationGivesTheWarningsOfSuchAFile(t *testing.T) {
	t.Parallel()
	lasting := func(d time.Duration) *Scenario {
		return parse(t, soleDevice+fmt.Sprintf(`- {name: in, at: d, rate: 5/s, size: 64B, values: {%s: {mean: 0, spread: 1}}}
- {name: means, inputs: in, kind: aggregate, window: 5s}
events: [{after: 3s, rate: {source: in, rate: 9/s}}]
run: {duration: %v}`, strings.Repeat("x", 99), d))
	}
	for durations, warnings := range map[[2]time.Duration]int{{4 * time.Second, 50 * time.Second}: 1, {50 * time.Second, 4 * time.Second}: 2} {
		s, want := lasting(durations[0]), lasting(durations[1])
		s, err := s.With(Overrides{Duration: &durations[1]})
		if err != nil {
			t.Fatal(err)
		}
		same(t, "how many", len(s.Warnings), warnings)
		same(t, "warnings", s.Warnings, want.Warnings)
		same(t, "job", s.Job, want.Job)
	}
}
