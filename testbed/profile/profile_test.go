package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/ledger"
	"fogstorm/testbed/wire"
)

// The tasks of the job in steady.
const (
	spout = iota
	sift
	count
	otherCount
)

func (t *Trial) note(reading, task int, format string, args ...any) {
	t.Notes = append(t.Notes, wire.Note{Kind: wire.Profile, Reading: wire.ReadingID(reading), Task: task, Body: fmt.Appendf(nil, format, args...)})
}

// steady is ten seconds of a job whose sift passes every second reading, and whose count gets half of those.
func steady(readings int, key func(n int) string) Trial {
	t := Trial{
		Duration: 10 * time.Second,
		Job: model.Job{Operators: []model.Operator{
			{Name: "spout", Own: true},
			{Name: "sift", Own: true, Inputs: []string{"spout"}},
			{Name: "count", Own: true, Inputs: []string{"sift"}, Key: []string{"site"}},
		}},
		Instances: map[int]ledger.Instance{spout: {Operator: "spout"}, sift: {Operator: "sift"}, count: {Operator: "count"}, otherCount: {Operator: "count"}},
	}
	for n := range readings {
		t.note(n, spout, `{"emitted_bytes": 20}`)
		t.note(n, spout, `{"cpu_ns": 10000}`)
		t.note(n, sift, `{"cpu_ns": 1000000, "blocked_ns": 2000, "from": "spout", "key": ""}`)
		if n%2 == 0 {
			t.note(n, sift, `{"emitted_bytes": %d}`, 100+n%4*50)
		}
		if n%4 == 0 {
			t.note(n, count+n/4%2, `{"cpu_ns": 200000, "blocked_ns": 3000000, "from": "sift", "key": %q}`, key(n/4))
		}
	}
	t.note(0, count, `{"memory": %d}`, 3*model.MiB)
	t.note(0, otherCount, `{"memory": %d}`, 5*model.MiB)
	return t
}

// flow adds the samples of a thousand readings, so far apart.
func (t *Trial) flow(apart time.Duration) {
	for n := range time.Duration(1000) {
		at := record.Stamp{Clock: n * apart}
		t.Record.Samples.List = append(t.Record.Samples.List, record.Sample{Source: "spout", Outcome: record.Done, Due: at, End: at})
	}
}

func twoSites(n int) string { return []string{"north", "north", "north", "north", "south"}[n%5] }

func of(t *testing.T, trial Trial) *Profile {
	t.Helper()
	p, err := Of(trial)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func is[T comparable](t *testing.T, what string, got *T, want T) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is not known, want %v", what, want)
	} else if *got != want {
		t.Errorf("%s = %v, want %v", what, *got, want)
	}
}

func TestReadingsInAWindowAreNoBacklog(t *testing.T) {
	trial := steady(1000, twoSites)
	trial.flow(10 * time.Millisecond)
	for i := range trial.Record.Samples.List {
		trial.Record.Samples.List[i].End.Clock += 20 * time.Second
	}
	if rate := of(t, trial).Operators[0].Rate; rate != nil {
		t.Errorf("the rate is %v, although the readings took 20 s", *rate)
	}
	trial.Record.Held = &record.Held{Readings: 1000, Wait: 20_000}
	is(t, "the rate", of(t, trial).Operators[0].Rate, 100)
}

func TestABoltWithStateThatEmitsInBurstsGathers(t *testing.T) {
	for _, c := range []struct {
		burst           int
		prompt, gathers bool
	}{{10, false, true}, {1, false, false}, {10, true, false}} {
		trial := steady(1000, twoSites)
		trial.Notes = slices.DeleteFunc(trial.Notes, func(n wire.Note) bool { return n.Task == sift })
		trial.States, trial.Prompt = map[string]string{"sift": "its field seen"}, map[string]bool{"sift": c.prompt}
		for n := range 1000 {
			for k := 0; n%10 == 9 && k < c.burst; k++ {
				trial.note(n, sift, `{"emitted_bytes": 10}`)
			}
			trial.note(n, sift, `{"cpu_ns": 1000, "from": "spout"}`)
		}
		trial.note(0, sift, `{"state": {"changed": ["seen"]}}`)
		if found := of(t, trial).Operators[sift]; c.gathers {
			is(t, "held", found.Held, 50*time.Millisecond)
		} else if found.Holds != nil {
			t.Errorf("%+v: the bolt is taken to gather", c)
		}
	}
}

func TestHowABoltHoldsTuples(t *testing.T) {
	const held = `{"held": {"tuples": 4, "ns": 2000000000, "on_tick": %t}}`
	byTicks, byItself, never := steady(1000, twoSites), steady(1000, twoSites), steady(1000, twoSites)
	byTicks.note(0, count, held, true)
	byItself.note(0, count, held, false)
	never.Job.Operators[count].Hold.Every = time.Second
	is(t, "holds", of(t, byTicks).Operators[count].Holds, true)
	is(t, "held", of(t, byItself).Operators[count].Held, 500*time.Millisecond)
	is(t, "held, against the expectation", of(t, never).Operators[count].Held, 0)
}

func TestASteadyJobHasItsFiguresAndNoDoubt(t *testing.T) {
	trial := steady(1000, twoSites)
	trial.flow(10 * time.Millisecond)
	p := of(t, trial)
	o := p.Operators
	is(t, "rate", o[spout].Rate, 100)
	is(t, "the spout's work", o[spout].Work, 10*time.Microsecond)
	is(t, "work", o[sift].Work, time.Millisecond)
	is(t, "a wait that is only the clocks'", o[sift].Wait, 0)
	is(t, "wait", o[count].Wait, 3*time.Millisecond)
	is(t, "selectivity", o[sift].Selectivity, 0.5)
	is(t, "size", o[sift].Size, 150)
	is(t, "memory", o[count].Memory, 8*model.MiB)
	if m := o[sift].SelectivityMargin; m < 0.061 || m > 0.063 { // 1.96 √(pq/n) / p
		t.Errorf("the margin of selectivity = %v, want 0.062", m)
	}
	if o[sift].Takes != nil || !maps.Equal(o[count].Takes, map[string]float64{"sift": 0.5}) {
		t.Errorf("takes = %v and %v, want none and half of sift", o[sift].Takes, o[count].Takes)
	}
	if !maps.Equal(o[count].KeyShares, map[string]float64{"north": 0.8, "south": 0.2}) {
		t.Errorf("key shares = %v", o[count].KeyShares)
	}
	if o[count].Selectivity != nil || o[sift].Memory != nil {
		t.Error("a figure that was not measured has a value")
	}
	if doubts := doubtsOf(p); doubts != "" {
		t.Error(doubts)
	}
}

func TestWorkOnTicksIsSpreadOverTheTuples(t *testing.T) {
	trial := steady(1000, twoSites)
	trial.note(-1, sift, `{"cpu_ns": 500000000}`)
	is(t, "work", of(t, trial).Operators[sift].Work, 1500*time.Microsecond)
}

func doubtsOf(p *Profile) string {
	all := strings.Join(p.Doubts, "\n")
	for _, o := range p.Operators {
		for _, doubt := range o.Doubts {
			all += "\n" + o.Name + ": " + doubt
		}
	}
	return all
}

func TestDoubts(t *testing.T) {
	noRate := func(o []Operator) bool { return o[spout].Rate == nil }
	for doubt, c := range map[string]struct {
		change   func(*Trial)
		withheld func([]Operator) bool
	}{
		"count: its figures rest on only 50": {change: func(t *Trial) { *t = steady(200, twoSites) }},
		"sift: its tuples differ":            {change: func(t *Trial) { t.note(1, sift, `{"cpu_ns": 900000000, "from": "spout"}`) }},
		"sift: it emits from a thread":       {change: func(t *Trial) { t.note(-1, sift, `{"emitted_bytes": 9}`) }},
		"grew from 8 to 14 MiB":              {change: func(t *Trial) { t.note(9, count, `{"memory": %d}`, 9*model.MiB) }},
		"quiet host":                         {change: func(t *Trial) { t.Record.Host.Steal = 0.5 }},
		"sift: it had no tuple":              {func(t *Trial) { t.Notes = t.Notes[:2] }, func(o []Operator) bool { return o[sift].Work == nil }},
		`"count" was never idle`:             {func(t *Trial) { t.note(0, count, `{"cpu_ns": 9000000000}`) }, noRate},
		"spout: it emitted only within 4.0":  {change: func(t *Trial) { t.flow(4 * time.Millisecond) }},
		"so fast a spout": {func(t *Trial) {
			for n := range 50000 {
				t.note(n, spout, `{"emitted_bytes": 20}`)
			}
		}, noRate},
		"max.spout.pending of 1": {func(t *Trial) {
			t.MaxPending, t.Record.Samples.List = map[string]int{"spout": 1}, []record.Sample{{Source: "spout", Outcome: record.Done, End: record.Stamp{Clock: 8 * time.Second}}}
		}, noRate},
		"its tuples queued up": {
			func(t *Trial) { t.Record.Samples.List = []record.Sample{{Source: "spout", Outcome: record.Lost}} },
			func(o []Operator) bool { return noRate(o) && o[count].Takes == nil },
		},
		"100 of its 100 keys came only once": {
			func(t *Trial) { *t = steady(400, func(n int) string { return fmt.Sprint(n) }) },
			func(o []Operator) bool { return o[count].KeyShares == nil },
		},
	} {
		t.Run(doubt, func(t *testing.T) {
			trial := steady(1000, twoSites)
			c.change(&trial)
			p := of(t, trial)
			if !strings.Contains(doubtsOf(p), doubt) {
				t.Errorf("the doubts are %q", doubtsOf(p))
			}
			if c.withheld != nil && !c.withheld(p.Operators) {
				t.Error("the doubted figure would be written")
			}
		})
	}
}

func TestAReplacedOperatorKeepsItsFigures(t *testing.T) {
	trial := steady(1000, twoSites)
	trial.Job.Operators[sift].Own = false
	if o := of(t, trial).Operators; o[sift].Work != nil || o[sift].Selectivity != nil || o[count].Takes != nil {
		t.Errorf("the stand-in was measured: %+v", o)
	}
}

func TestAnchorsAreFoundUnlessEveryTupleHasOne(t *testing.T) {
	trial := steady(1000, twoSites)
	trial.Job.Acking = true
	for n := range 1000 {
		trial.note(n, spout, `{"anchors": 1}`)
		trial.note(n, sift, `{"anchors": %d}`, n%2*5)
	}
	found := of(t, trial).Operators
	if found[0].Anchors != nil {
		t.Errorf("the spout's anchors = %v, want them left out", *found[0].Anchors)
	}
	is(t, "sift's anchors", found[1].Anchors, 2.5)
}

func TestTheRatesOfALoopFollowFromItsProfile(t *testing.T) {
	trial := steady(400, func(int) string { return "north" })
	trial.Job.Operators[1].Back = []string{"count"}
	for n := 0; n < 400; n += 8 { // count sends every second tuple back
		trial.note(n, count, `{"emitted_bytes": 10}`)
		trial.note(n, sift, `{"cpu_ns": 1000000, "from": "count", "key": ""}`)
	}
	p, err := Of(trial)
	if err != nil {
		t.Fatal(err)
	}
	if back := p.Operators[2].Selectivity; back == nil || *back != 0.5 || p.Operators[1].Tuples != 450 || p.Operators[1].Takes != nil {
		t.Errorf("count has the selectivity %v, and sift %+v", back, p.Operators[1])
	}
}

func TestAKeyThatOnlyComesBackWithItsReadingIsNotTakenToRecur(t *testing.T) {
	trial := steady(400, func(n int) string { return fmt.Sprint(n) })
	for n := 0; n < 400; n += 4 {
		trial.note(n, count, `{"cpu_ns": 200000, "from": "count", "key": "%d"}`, n/4)
	}
	p, err := Of(trial)
	if err != nil {
		t.Fatal(err)
	}
	if shares := p.Operators[2].KeyShares; shares != nil {
		t.Errorf("%d keys of one reading each are listed", len(shares))
	}
}
