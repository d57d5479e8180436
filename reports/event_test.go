package reports

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/slowtest"
)

// A course gives the latency of the nth reading, which is due so many seconds into a trial.
type course func(n int, due float64) float64

// spell takes ms from one time until another, and otherwise 20 ms.
func spell(from, until, ms float64) course {
	return func(_ int, due float64) float64 {
		if due >= from && due < until {
			return ms
		}
		return 20
	}
}

// trial has 20 s of checked readings, at a rate a second.
func (c course) trial(placement string, repeat, rate int) record.Trial {
	latencies := make([]float64, 20*rate)
	for n := range latencies {
		latencies[n] = c(n, float64(n)/float64(rate))
	}
	t := trialOf(placement, repeat, latencies...)
	for n := range t.Samples.List {
		s := &t.Samples.List[n]
		shift := time.Duration(n)*time.Second/time.Duration(rate) - s.Due.Since(t.Start)
		s.Due.Clock, s.End.Clock, s.Checked = s.Due.Clock+shift, s.End.Clock+shift, true
	}
	return t
}

func withEvents(events []record.Event, trials ...record.Trial) *record.Run {
	r := runOf(trials...)
	r.Duration, r.Events = 20, events
	return r
}

func at(seconds ...float64) (events []record.Event) {
	for _, s := range seconds {
		events = append(events, record.Event{After: s, Text: "a change", Fresh: record.Unknown})
	}
	return events
}

func costsOf(events []record.Event, t record.Trial) []analysis.EventCost {
	return analysis.Summarize(withEvents(events, t)).Placements[0].Trials[0].Events
}

// eventful has a link that slows, and then a device that stops.
func eventful() *record.Run {
	r := ordinary.run()
	r.Duration, r.Placements[2].Name, r.Placements[0].Prediction = 20, "adaptive", evenly(21, 21)
	r.Events = []record.Event{
		{After: 5, Text: "gw to fog slows", Fresh: 20}, {After: 5, Text: hostileNames[0], Fresh: 30},
		{After: 14, Text: "fog stops", Fresh: record.Unknown, Down: []string{"fog"}},
	}
	for i := range r.Trials {
		t := &r.Trials[i]
		c := []course{spell(5, 20, 200), spell(14, 20, lost), spell(5, 6+float64(t.Repeat), 200)}[i%3]
		t.Samples.List = c.trial("", 0, 50).Samples.List
		if i%3 == 2 {
			t.Placement, t.Plan.Standby = "adaptive", map[string][]string{"clean": {"gw", "spare"}, "alert": {"spare"}}
			t.Devices = append(t.Devices, record.DeviceLoad{Device: "spare", CPU: 0.03, MemoryMiB: 180})
			t.Moves = []record.Move{{After: 6 + float64(t.Repeat), Reason: "gw to fog takes 200 ms", Shares: model.Shares{"clean": {"spare": 1}}, From: 200, To: 22}}
		}
	}
	return r
}

func TestTimeToRecover(t *testing.T) {
	for name, test := range map[string]struct {
		course course
		rate   int
		want   float64
	}{
		"never disturbed":            {spell(0, 0, 0), 100, 0},
		"within the target":          {spell(5, 20, 24.9), 100, 0},
		"just over it":               {spell(5, 20, 25.1), 100, infinite},
		"slow for a while":           {spell(5, 8.4, 200), 100, 3.4},
		"slow for a second":          {spell(5, 6, 200), 100, 1},
		"losing for a while":         {spell(5, 7.25, lost), 100, 2.25},
		"one late loss":              {spell(15, 15.005, lost), 100, 10.01},
		"too late to show":           {spell(5, 18.5, 200), 100, infinite},
		"a lone noisy second":        {spell(12, 13, 200), 100, 0},
		"two slow seconds":           {spell(12, 14, 200), 100, 9},
		"sparse":                     {spell(5, 11, 200), 2, 6},
		"too sparse":                 {spell(5, 11, 200), 1, math.NaN()},
		"nothing comes through":      {spell(5, 20, filtered), 100, math.NaN()},
		"flapping":                   {func(_ int, s float64) float64 { return spell(5, 20, float64(20+180*(int(s)%2)))(0, s) }, 100, infinite},
		"a cut holds up one in four": {func(n int, s float64) float64 { return spell(5, 20, 20+float64(n%4/3)*1000*(20-s))(0, s) }, 100, infinite},
	} {
		got := costsOf(at(5), test.course.trial("plan", 1, test.rate))[0]
		if got.Recovery != record.RecoveryOf(record.Figure(test.want)) || math.Abs(float64(got.Seconds)-test.want) > 1e-6 {
			t.Errorf("%s: %s in %v s, want %v", name, got.Recovery, got.Seconds, test.want)
		}
	}
}

func TestLossesAreChargedToTheEventThatCausedThem(t *testing.T) {
	// The stop at 10 s takes three readings in flight. Every other reading is of the stopped device's sensor.
	trial := course(func(n int, s float64) float64 {
		if s >= 9.965 && (s < 12 || n%2 == 1) {
			return lost
		}
		return 20
	}).trial("plan", 1, 100)
	for n := 1; n < len(trial.Samples.List); n += 2 {
		trial.Samples.List[n].Device = "fog"
	}
	events := at(5, 10)
	events[1].Down = []string{"fog"}
	costs := costsOf(events, trial)
	if first := costs[0]; first.Recovery != record.Undisturbed || first.Lost != 0 || first.Checked != 1 {
		t.Errorf("the first event cost %+v", first)
	}
	if stop := costs[1]; stop.Lost != 603 || stop.LostAtSensor != 502 || stop.Readings != 1003 || stop.Seconds != 2 || stop.AfterP50 != 20 || !stop.DuringP50.Infinite() {
		t.Errorf("the stop cost %+v", stop)
	}
	wantNear(t, "checked", costs[1].Checked, 400.0/1003)
	if costs := costsOf(at(5, 10), spell(5, 10, lost).trial("plan", 1, 100)); costs[0].Lost != 500 || costs[1].Recovery != record.Undisturbed {
		t.Errorf("losses until an event ends them cost %+v", costs)
	}
}

func TestRecoveryIsFoundInNoise(t *testing.T) {
	slowtest.SkipUnderRace(t)
	random := rand.New(rand.NewPCG(9, 2))
	for range 100 {
		rate, length, loss := 20+random.IntN(80), float64(random.IntN(2))*(2+8*random.Float64()), float64(random.IntN(2))/2
		slow, lostReadings := spell(5, 5+length, 200), 0
		trial := course(func(n int, s float64) float64 {
			if slow(n, s) > 20 && random.Float64() < loss {
				lostReadings++
				return lost
			}
			return slow(n, s) * math.Exp(0.15*random.NormFloat64())
		}).trial("plan", 1, rate)
		random.Shuffle(len(trial.Samples.List), func(i, j int) {
			trial.Samples.List[i], trial.Samples.List[j] = trial.Samples.List[j], trial.Samples.List[i]
		})
		got := costsOf(at(5), trial)[0]
		if !(math.Abs(float64(got.Seconds)-length) <= 0.3) || got.Lost != lostReadings || got.Readings != 15*rate || got.AfterP50 > got.Target {
			t.Errorf("at %d/s, slow for %.2f s and losing %d: %+v", rate, length, lostReadings, got)
		}
	}
}

func TestEventsInEveryFormat(t *testing.T) {
	s := analysis.Summarize(eventful())
	for _, format := range []string{"text", "md", "html"} {
		wantAll(t, written(t, format, s), "By the worst of 2 events, adaptive recovered in 3.0 s", "did not recover", "mix the times",
			"Repeat 2, at 8.0 s: gw to fog takes 200 ms", "3 idle instances on standby, which took 1 worker more",
			"spare used 0.03 cores and 180 MiB, which includes work", "reassignment", "before events")
	}
	wantAll(t, written(t, "text", s), "adaptive 20.0 200.0 20.0 37.0 3.0 s 4.0 s 0 100%", "default 20.0 ∞ - 25.0 not recovered not recovered 900 0%")
	wantAll(t, written(t, "html", s), `stroke-dasharray="3 3"`)
	wantAll(t, written(t, "json", s), `"recovery":"recovered","recovery_s":3,`, `"worst_recovery_s":4`, `"recovery":"not recovered","recovery_s":null`)
	wantNear(t, "the prediction's error", s.Placements[0].P50Error, 0.05)
	wantNear(t, "the share checked, with 900 of 3,000 lost", s.Placements[1].DQ, 0.7)
	rows, err := csv.NewReader(strings.NewReader(written(t, "csv", s, analysis.Summarize(ordinary.run())))).ReadAll()
	must(t, err)
	for column, want := range map[string]string{"event1_recovery_s": "3.0000", "event2_recovery": "undisturbed", "moves": "3", "standby_memory_mib": "180.0000"} {
		if got := rows[3][slices.Index(rows[0], column)]; got != want {
			t.Errorf("%s = %q, want %q", column, got, want)
		}
	}
	t.Log(written(t, "text", s))
}

func TestEventsAndMovesAreNotHeldAgainstThePlan(t *testing.T) {
	swamped, moved := withStatus(spell(5, 20, 900).trial("plan", 1, 50), record.Overloaded), spell(0, 0, 0).trial("adaptive", 1, 50)
	moved.Plan.Shares, moved.Tuples, moved.Moves = model.Shares{"a": {"gw": 1}}, map[string]map[string]int{"a": {"fog": 9}}, []record.Move{{After: -1}}
	r := withEvents(at(5), swamped, moved)
	r.Placements[0].Prediction, r.Placements[1].Prediction = evenly(20, 20), evenly(90, 90)
	s := analysis.Summarize(r)
	if caveats := strings.Join(s.Caveats, "\n"); strings.Contains(caveats, "predicted") || strings.Contains(caveats, "planned") {
		t.Errorf("caveats: %s", caveats)
	}
	if e := s.Placements[0].Events[0]; e.BeforeP50 != 20 || e.DuringP50 != 900 {
		t.Errorf("an overloaded trial cost %+v", e)
	}
}

func TestALateEventVoidsATrial(t *testing.T) {
	if fault := analysis.HostFault((record.Trial{EventLags: []float64{3, 100}})); fault != "" {
		t.Error(fault)
	}
	wantAll(t, analysis.HostFault(record.Trial{EventLags: []float64{100.2, 3}}), "an event took effect 101 ms late")
}

func TestRulingsOnRecovery(t *testing.T) {
	for _, test := range []struct {
		events []record.Event
		until  []float64 // each repeat is slow from 5 s
		limit  time.Duration
		want   record.Ruling
		reason string
	}{
		{at(5), []float64{7, 8, 9}, 4 * time.Second, record.Pass, "took 4.0 s, within the limit of 4 s"},
		{at(5), []float64{7, 8, 10}, 4 * time.Second, record.CannotTell, "in 1 of 3 repeats"},
		{at(5), []float64{7, 20, 20}, 4 * time.Second, record.Fail, "still disturbed 15.0 s after the event at 5 s"},
		{at(5, 9), []float64{9, 9, 9}, 10 * time.Second, record.CannotTell, "leave over 12 s"},
		{at(5, 19), []float64{7, 7, 7}, 4 * time.Second, record.CannotTell, "event at 19 s (a change) is unknown"},
		{at(5), []float64{7}, 4 * time.Second, record.CannotTell, "one repeat"},
		{nil, []float64{7, 7}, 4 * time.Second, record.CannotTell, "no events"},
	} {
		var trials []record.Trial
		for i, until := range test.until {
			trials = append(trials, spell(5, until, 200).trial("plan", i+1, 50))
		}
		s := heldTo(withEvents(test.events, trials...), record.NewGate(model.Requirements{Recovery: &test.limit}, model.Job{}).Requirements...)
		if s.Verdict != test.want {
			t.Errorf("%v: %s, want %s", test.until, s.Verdict, test.want)
		}
		var junit strings.Builder
		must(t, WriteJUnit(&junit, s))
		wantAll(t, junit.String(), `<testcase name="recovery"`, test.reason)
	}
}
