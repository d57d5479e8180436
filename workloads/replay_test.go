package workloads

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
)

// recorded returns a feed of a file with the columns t, n and bus. Row n is at n squared seconds.
func recorded(t *testing.T, rows int, bus func(n int) int, trace model.Trace) model.Feed {
	t.Helper()
	var text strings.Builder
	text.WriteString("t,n,bus\n")
	for n := range rows {
		fmt.Fprintf(&text, "%d,%d,%d\n", 1_600_000_000+n*n, n, bus(n))
	}
	trace.File = filepath.Join(t.TempDir(), "f.csv")
	if err := os.WriteFile(trace.File, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	if trace.Time != nil {
		return model.Feed{Trace: &trace, Arrivals: model.RecordedArrivals}
	}
	return model.Feed{Trace: &trace}
}

func sevenBuses(n int) int { return n % 7 }

func TestRowsAreDealtByTheSharesInOrderAndLoop(t *testing.T) {
	sensors := sensorsOf(recorded(t, 30, sevenBuses, model.Trace{}), map[string]float64{"a": 0.75, "c": 0.25}, 1, 1)
	rows := map[time.Duration]float64{}
	for _, r := range append(first(t, sensors[0], 75), first(t, sensors[1], 25)...) {
		rows[r.Due/(10*time.Millisecond)] = numbers(t, r)["n"]
	}
	for slot := range 100 {
		if n, sent := rows[time.Duration(slot)]; !sent || n != float64(slot%30) {
			t.Fatalf("row %v is due after %d0 ms, want row %d", n, slot, slot%30)
		}
	}
}

func TestAKeyStaysOnOneDevice(t *testing.T) {
	// Half of the buses first come after the sample.
	feed := recorded(t, 20_000, func(n int) int { return n%500 + n/10_000*500 }, model.Trace{Key: "bus"})
	devices := map[float64]string{}
	for _, s := range sensorsOf(feed, map[string]float64{"a": 0.8, "c": 0.2}, 1, 1) {
		sent := 0.0
		for _, r := range first(t, s, int(s.Rate*220)) {
			if r.Due < 200*time.Second {
				sent++
			}
			bus := numbers(t, r)["bus"]
			if other, seen := devices[bus]; seen && other != s.Device {
				t.Fatalf("bus %v is on %s and on %s", bus, other, s.Device)
			}
			devices[bus] = s.Device
		}
		near(t, "the rate of "+s.Device, sent/200, s.Rate, 2)
	}
	near(t, "buses", float64(len(devices)), 1000, 0)
}

func TestTheRecordedPaceIsKeptInProportion(t *testing.T) {
	// The gaps are 1, 3 and 5 s, and their mean leads back to the start: 4 rows in 12 s, to be sent in 40 ms.
	feed := recorded(t, 4, sevenBuses, model.Trace{Time: []string{"t"}})
	for batch, recorded := range map[int][]float64{1: {0, 1, 4, 9, 12, 13}, 2: {1, 1, 9, 9, 13, 13}} {
		s := sensorsOf(feed, onA, batch, 1)[0]
		for n, r := range first(t, s, len(recorded)) {
			near(t, "due", model.Millis(r.Due), recorded[n]*40/12, 1e-6)
		}
		for n, r := range first(t, s.Hurried(2), 6) {
			near(t, "hurried", model.Millis(r.Due), float64(n/batch*batch*5), 1e-6)
			near(t, "its row", numbers(t, r)["n"], float64(n%4), 0)
		}
	}
}

func TestFaultsSpoilATracesMeasurementsOnly(t *testing.T) {
	feed := recorded(t, 100, sevenBuses, model.Trace{Key: "bus", Time: []string{"t"}, Columns: []model.Column{{From: "t"}, {From: "n"}}})
	feed.Faults = model.Faults{Missing: 0.5, Spiking: 0.5}
	for n, r := range first(t, sensorsOf(feed, onA, 1, 1)[0], 100) {
		values := numbers(t, r)
		x, present := values["n"]
		if values["bus"] != float64(n%7) || values["t"] != float64(1_600_000_000+n*n) || present != (r.Faults == model.Spiking) {
			t.Fatalf("row %d with faults %04b is %s", n, r.Faults, r.Body)
		} else if present {
			near(t, "a spike", max(x-float64(n), float64(n)-x), 288.7, 0.1) // 0 to 99 have a spread of 28.87
		}
	}
}

func TestASensorStartsAnywhereInItsRecording(t *testing.T) {
	// 9,000 rows lie in several parts of the file, and take 90 s.
	for _, trace := range []model.Trace{{Key: "bus"}, {Key: "bus", Time: []string{"t"}}} {
		for _, s := range sensorsOf(recorded(t, 9000, sevenBuses, trace), map[string]float64{"a": 0.5, "c": 0.5}, 1, 1) {
			all := first(t, s, 16_000)
			for _, offset := range []time.Duration{20 * time.Second, 89_990 * time.Millisecond, 150 * time.Second} {
				want := all[slices.IndexFunc(all, func(r Reading) bool { return r.Due >= offset }):]
				for n, r := range first(t, s.From(offset), 50) {
					if r.N != n || string(r.Body) != string(want[n].Body) || (r.Due+offset-want[n].Due).Abs() > time.Microsecond {
						t.Fatalf("from %v: reading %d is %s at %v, want %s at %v", offset, r.N, r.Body, r.Due, want[n].Body, want[n].Due-offset)
					}
				}
			}
		}
	}
}
