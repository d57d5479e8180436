package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
)

// The tests that need Docker share one cluster, on these devices. Each gives it links and a job of its own.
const sharedDevices = `
devices:
  - {name: a, cpu: 1, memory: 1GiB}
  - {name: b, cpu: 1, memory: 1GiB}
  - {name: c, cpu: 1, memory: 1GiB}
  - {name: d, cpu: 1, memory: 1GiB}
  - {name: "Küche $1", cpu: 0.2, memory: 384MiB}
`

// tiny is the small device. Its name must stay text all the way into Storm and back.
const tiny = "Küche $1"

var shared *emulator

func TestMain(m *testing.M) {
	// The image holds the running program, which here is this test.
	if len(os.Args) == 3 && os.Args[1] == "agent" {
		if err := agent.Run(context.Background(), os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	if len(os.Args) == 3 && os.Args[1] == hogRole {
		hog(os.Args[2])
		os.Exit(0)
	}
	status := m.Run()
	if err := closeShared(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func openShared(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Docker; make test runs it")
	}
	if shared == nil {
		shared = &emulator{progress: watcher{}}
		if err := shared.open(t.Context()); err != nil {
			t.Fatal(err, closeShared())
		}
	}
	shared.progress = watcher{}
}

func closeShared() error {
	if shared == nil {
		return nil
	}
	defer func() { shared = nil }()
	shared.progress = watcher{}
	return shared.close()
}

// A watcher logs a run's progress, and lets a test act at a step.
type watcher struct {
	log    func(...any)
	onStep func(string)
}

func (w watcher) Trials(int, int) {}

func (w watcher) Note(text string) {
	if w.log != nil {
		w.log(text)
	}
}

func (w watcher) Step(text string) {
	if w.onStep != nil {
		w.onStep(text)
	}
}

// parse reads a scenario on the shared devices. Each further argument is a plan, for the file plan1.json and so on.
func parse(t *testing.T, rest string, plans ...string) *scenario.Scenario {
	t.Helper()
	return parseWhole(t, sharedDevices+rest, plans...)
}

// parseWhole is parse for a whole scenario. It runs the main of a job that this imports.
func parseWhole(t testing.TB, text string, plans ...string) *scenario.Scenario {
	t.Helper()
	dir := t.TempDir()
	for i, plan := range plans {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("plan%d.json", i+1)), []byte(plan), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	s, err := scenario.Parse(filepath.Join(dir, "test.yaml"), []byte(text))
	if unseen, ok := errors.AsType[*jar.Unseen](err); ok {
		openShared(t)
		if err = shared.capture(t.Context(), unseen.Job, captureTime); err == nil {
			s, err = scenario.Parse(filepath.Join(dir, "test.yaml"), []byte(text))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// attempt runs a scenario once on the shared cluster, and reads the run back from its folder.
func attempt(t *testing.T, s *scenario.Scenario, onStep func(string)) (*analysis.Summary, error) {
	t.Helper()
	openShared(t)
	shared.progress = watcher{t.Log, onStep}
	e, err := Prepare(t.Context(), s, "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	economise(t, s)
	runErr := shared.run(t.Context(), e, time.Now())
	if runErr != nil { // the next test gets a new cluster
		if err := closeShared(); err != nil {
			t.Error(err)
		}
	}
	run, err := record.Load(e.Record.Dir)
	if err != nil {
		t.Fatal(err, runErr)
	}
	return analysis.Summarize(run), runErr
}

// economise spares the suite minutes of preheating, at the price of a millisecond or two: it warms
// all of the cluster's JVMs together, and those that serve only briefly for less long. It gauges the host once.
func economise(t *testing.T, s *scenario.Scenario) {
	b := shared.bed
	if b != nil && !hasJar(s) && shared.swarm == nil {
		err := b.loadJob(t.Context(), s)
		if err == nil && len(b.preheated) == 0 {
			shared.preheatFor, b.gauged = 0, time.Time{}
			err = shared.preheat(t.Context(), s, b.fleet.Names(), true, &record.Seconds{})
		}
		if err != nil {
			t.Fatal(err, closeShared())
		}
	}
	if shared.preheatFor = 3 * time.Second; b != nil {
		b.gauged = time.Now()
	}
}

// measure returns a valid run. Like a user on a noisy host, it tries again after one that is not.
func measure(t *testing.T, s *scenario.Scenario, onStep func(string)) *analysis.Summary {
	t.Helper()
	for try := 1; ; try++ {
		summary, err := attempt(t, s, onStep)
		switch {
		case err != nil:
			t.Fatal(err)
		case summary.Valid:
			return summary
		case try == 3:
			t.Fatalf("three runs were not valid; the last: %q", summary.Caveats)
		}
	}
}

// last returns a placement's last trial, which in a valid run is not void.
func last(r analysis.Result) analysis.TrialResult { return r.Trials[len(r.Trials)-1] }

func between[T ~float64 | ~int | ~int64](t *testing.T, what string, got, low, high T) {
	t.Helper()
	if inside := got >= low && got <= high; !inside { // NaN is not
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}
