package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"fogstorm/reports/analysis"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// hogRole makes this program another program on the host: see hog.
const hogRole = "hog"

// hog keeps some threads on each core busy for a time in each period, until its standard input ends.
func hog(load string) {
	var threads int
	var busyFor, every time.Duration
	_, _ = fmt.Sscan(load, &threads, &busyFor, &every) // hogWhileMeasuring has written it
	runtime.GOMAXPROCS(threads*runtime.NumCPU() + 1)
	start := time.Now()
	for range threads * runtime.NumCPU() {
		go func() {
			for {
				if phase := time.Since(start) % every; phase >= busyFor {
					time.Sleep(every - phase)
				}
			}
		}()
	}
	_, _ = os.Stdin.Read(make([]byte, 1))
}

// hogWhileMeasuring returns a watcher's onStep that has a hog run while trials measure.
func hogWhileMeasuring(t testing.TB, threads int, busy, period time.Duration) func(string) {
	stop := func() {}
	t.Cleanup(func() { stop() })
	return func(step string) {
		stop()
		stop = func() {}
		if !strings.HasSuffix(step, "measuring") || busy == 0 {
			return
		}
		cmd := exec.Command(os.Args[0], hogRole, fmt.Sprintf("%d %d %d", threads, busy, period))
		input, err := cmd.StdinPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Error(err)
			return
		}
		stop = func() {
			input.Close()
			_ = cmd.Wait()
		}
	}
}

// lowerShield wraps an onStep, and takes the fleet's shield away before each trial measures.
func lowerShield(t testing.TB, m *Own, onStep func(string)) func(string) {
	return func(step string) {
		if strings.HasSuffix(step, "measuring") {
			if err := m.deployed.hosts[0].sentinel.client.Sentinel().LowerShield(t.Context()); err != nil {
				t.Error(err)
			}
		}
		onStep(step)
	}
}

// BenchmarkBusyHost runs the tuned placement of diamond on one cluster: on a quiet host, beside a program that keeps all
// cores busy for 0.4 s in every 5, beside one that always does, and beside the first without the shield.
// A valid run must be within 10% of the quiet one's median, and 30% of its p99.
func BenchmarkBusyHost(b *testing.B) {
	s, err := scenario.Load("diamond")
	if err != nil {
		b.Fatal(err)
	}
	s.Run.Placements = []string{"tuned"}
	var m *lasting
	var quiet analysis.Result
	for _, c := range []struct {
		name         string
		busy         time.Duration
		shield, must bool // must be valid
	}{{"quiet", 0, true, true}, {"bursts", 400 * time.Millisecond, true, true}, {"always", 5 * time.Second, true, false}, {"unshielded", 400 * time.Millisecond, false, false}} {
		e, err := run.Prepare(b.Context(), s, run.Options{Dir: b.TempDir()})
		if err != nil {
			b.Fatal(err)
		}
		if m == nil {
			m = &lasting{Own: &Own{}, roles: run.RolesOf(e)}
			defer m.Own.Close()
			m.open(b)
		}
		onStep := hogWhileMeasuring(b, 1, c.busy, 5*time.Second)
		if !c.shield {
			onStep = lowerShield(b, m.Own, onStep)
		}
		if err := run.Emulate(b.Context(), m, watcher{onStep: onStep}, e); err != nil {
			b.Fatal(err)
		}
		summary := analysis.Summarize(e.Record)
		r := summary.Placements[0]
		for _, t := range r.Trials {
			fmt.Printf("%s, repeat %d: %s, median %.2f ms, p99 %.1f ms; host %.0f%% busy; waited %.0f ms, late %.0f ms, for a rise of %.2f and %.1f ms. %s\n",
				c.name, t.Repeat, t.Status, t.Harm.P50.To, t.Harm.P99.To, 100*t.Host.Busy, t.Harm.Waited, t.Harm.Late, t.Harm.P50.Rise(), t.Harm.P99.Rise(), t.Reason)
		}
		if c.busy == 0 {
			quiet = r
		}
		switch {
		case summary.Valid && (r.P50 > 1.1*quiet.P50 || r.P99 > 1.3*quiet.P99):
			b.Errorf("%s: valid with a median of %.1f and a p99 of %.1f ms, against %.1f and %.1f", c.name, r.P50, r.P99, quiet.P50, quiet.P99)
		case summary.Valid:
			b.ReportMetric(float64(r.P50), c.name+"-median-ms")
			b.ReportMetric(float64(r.P99), c.name+"-p99-ms")
		case c.must:
			b.Errorf("%s: not valid: %q", c.name, summary.Caveats)
		}
	}
}
