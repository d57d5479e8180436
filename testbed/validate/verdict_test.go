package validate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/design"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/slowtest"
)

const twoDevices = "devices: [{name: a, cpu: 1, memory: 1GiB}, {name: b, cpu: 1, memory: 1GiB}]\n"

func planOf(ctx context.Context, s *scenario.Scenario) (model.Plan, error) {
	plan, err := placement.Plan(ctx, s, s.Run.Placements[0], planner.Options{})
	return plan.Plan, err
}

// validate judges a scenario by its default design, unless it may change less.
func (sim simulation) validate(t testing.TB, s *scenario.Scenario, may design.Choice) (*Validation, *analysis.Summary) {
	t.Helper()
	v, err := Prepare(t.Context(), s, t.TempDir(), "fogstorm validate s.yaml --placement p", may)
	if err == nil {
		err = sim.emulate(t.Context(), nil, v.Experiment)
	}
	if err != nil {
		t.Fatal(err)
	}
	return v, analysis.Summarize(v.Record)
}

func shown(t testing.TB, s *analysis.Summary) string {
	var text strings.Builder
	if err := reports.WriteText(&text, s); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

// TestNoPassForAJobThatBreaksItsLimit has a job of each kind that a few short trials would pass, and its healthy twin.
func TestNoPassForAJobThatBreaksItsLimit(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for name, c := range map[string]struct {
		job       string // with ? for what differs
		ill, well string
		verdict   record.Ruling
		cause     string
	}{
		"a rare flow": {`network: {delay: 40ms}
operators:
  - {name: door, at: a, rate: 1/s}
  - {name: siren, inputs: [door], only: b}
  - {name: meter, at: a, rate: 150/s}
  - {name: total, inputs: [meter], only: a}
require: {p99: ?}`, "20ms", "90ms", record.Fail, "p99 of door → siren: measured 4"},

		"a sink's own limit": {`network: {delay: 40ms}
operators:
  - {name: in, at: a, rate: 100/s}
  - {name: near, inputs: [in], only: a}
  - {name: far, inputs: [in], only: b, require: {p95: ?}}
require: {p95: 20ms}`, "30ms", "90ms", record.Fail, "on the way from in on a to far on b"},

		"a burst": {`operators:
  - {name: calm, at: a, rate: 60/s}
  - {name: files, at: a, rate: 8/s, arrivals: {burst: 300ms, every: 40s}}
  - {name: log, inputs: [calm], only: a, wait: 1ms}
  - {name: store, inputs: [files], only: a, wait: 15ms}
require: {p99: ?, lost: 0%}`, "200ms", "9s", record.Fail, "in the queue of store on a"},

		"the end of a trace": {`network: {links: [{between: [a, b], trace: {delays: [5ms, 5ms, 5ms, 5ms, 5ms, 600ms, 5ms], every: 4s}}]}
operators: [{name: in, at: a, rate: 50/s}, {name: out, inputs: [in], only: b}]
require: {p99: ?}`, "100ms", "1200ms", record.Fail, "measured 60"},

		"bursts that keep in step with a trace": {`network: {links: [{between: [a, b], trace: {delays: [5ms, 5ms, 600ms, 5ms], every: 3s}}]}
operators: [{name: in, at: a, rate: 20/s, arrivals: {burst: 500ms, every: 12s}}, {name: out, inputs: [in], only: b}]
require: {p95: ?}`, "100ms", "1500ms", record.Fail, "on the way from in on a to out on b"},

		"a rare window beside a common one": {`operators:
  - {name: fast, at: a, rate: 50/s, keys: 2}
  - {name: slow, at: a, rate: 5/s}
  - {name: often, inputs: [fast], kind: aggregate, key: sensor, window: 100ms, only: a}
  - {name: seldom, inputs: [slow], kind: aggregate, key: sensor, window: 5s, only: a}
  - {name: model, inputs: [seldom], wait: 300ms, only: a}
  - {name: store, inputs: [often, model], only: a}
require: {p95: ?}`, "100ms", "1500ms", record.Fail, "p95 of slow → store: measured 60"},

		"a window": {`operators:
  - {name: in, at: a, rate: 80/s, keys: 160}
  - {name: means, inputs: [in], kind: aggregate, key: sensor, window: 40s, only: a}
  - {name: store, inputs: [in, means], only: a, wait: 9ms}
require: {p99: ?}`, "100ms", "3s", record.Fail, "in the queue of store on a"},

		"a slight overload": {`operators: [{name: in, at: a, rate: ?}, {name: db, inputs: [in], only: a, wait: 10ms}]
require: {p99: 300ms}`, "99.9/s", "95/s", record.Fail, "it needs 100.4% of its one thread"},

		"an overload under random arrivals": {`operators: [{name: in, at: a, rate: ?, arrivals: poisson}, {name: db, inputs: [in], only: a, wait: 40ms}]
require: {p50: 5s}`, "26/s", "15/s", record.Fail, "it needs 104.1% of its one thread"},

		"a queue that settles slowly": {`operators: [{name: in, at: a, rate: ?, arrivals: poisson}, {name: db, inputs: [in], only: a, wait: 125ms}]
require: {p50: 1500ms}`, "7.85/s", "6/s", record.CannotTell, "fogstorm validate s.yaml --placement p --repeats 3 --duration "},
	} {
		t.Run(name, func(t *testing.T) {
			for value, want := range map[string]record.Ruling{c.ill: c.verdict, c.well: record.Pass} {
				s := parse(t, twoDevices+strings.Replace(c.job, "?", value, 1)+"\nrun: {placements: [equal-split]}")
				_, summary := simulation{seed: 1}.validate(t, s, mayAll)
				if text := shown(t, summary); summary.Verdict != want || want != record.Pass && !strings.Contains(text, c.cause) {
					t.Errorf("with %s, want %s, and %q unless it passes:\n%s", value, want, c.cause, text)
				}
			}
		})
	}
}

func TestAPlanThatBreaksForbidFails(t *testing.T) {
	for device, want := range map[string]record.Ruling{"a": record.Pass, "b": record.Fail} {
		s := parse(t, twoDevices+`operators: [{name: in, at: a, rate: 50/s}, {name: faces, inputs: [in], forbid: [b]}]
require: {p50: 100ms}
run: {placements: ["on:`+device+`"]}`)
		if _, summary := (simulation{}).validate(t, s, mayAll); summary.Verdict != want {
			t.Errorf("on %s, want %s:\n%s", device, want, shown(t, summary))
		}
	}
}

func TestAThreadsLoadDoesNotDependOnHowManyWindowsATrialHolds(t *testing.T) {
	s := parse(t, twoDevices+`operators:
  - {name: in, at: a, rate: 100/s, keys: 500}
  - {name: means, inputs: [in], kind: aggregate, key: sensor, window: 6s, only: a}
  - {name: store, inputs: [means], wait: 10.5ms, only: a}
require: {lost: 0%}
run: {placements: [equal-split]}`)
	v, _ := simulation{}.validate(t, s, design.Choice{})
	for _, trial := range v.Record.Trials { // of 10 s, with one window or two
		if load := trial.Threads[0].Load; trial.Status != record.OK || math.Abs(load-500*0.01055/6) > 0.005 {
			t.Errorf("repeat %d is %s, with a load of %.3f", trial.Repeat, trial.Status, load)
		}
	}
}

func TestAFailureEndsTheRunEarly(t *testing.T) {
	s := parse(t, twoDevices+`network: {delay: 40ms}
operators: [{name: in, at: a, rate: 2/s}, {name: out, inputs: [in], only: b}]
require: {p99: 20ms}
run: {placements: [equal-split]}`)
	if v, summary := (simulation{}).validate(t, s, mayAll); summary.Verdict != record.Fail || len(v.Record.Trials) != 1 {
		t.Errorf("%s after %d trials, want a failure after one", summary.Verdict, len(v.Record.Trials))
	}
}

// TestTheRemedySettlesTheVerdict gives each job trials that are too short, and then those that its verdict asks for.
func TestTheRemedySettlesTheVerdict(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for cause, c := range map[string]struct {
		job  string
		want record.Ruling
	}{
		"saw only 1% of the 20 min cycle of the trace from a to b": {`network: {links: [{between: [a, b], trace: {delays: [5ms, 300ms, 5ms], at: [0s, 100s, 130s], period: 1200s}}]}
operators: [{name: in, at: a, rate: 20/s}, {name: out, inputs: [in], only: b}]`, record.Fail},
		"cycle of the bursts of in": {`operators: [{name: in, at: a, rate: 20/s, arrivals: {burst: 30s, every: 60s}}, {name: out, inputs: [in], only: a}]`, record.Pass},
		"and needs 560": {`operators:
  - {name: in, at: a, rate: 200/s}
  - {name: all, inputs: [in], only: a}
  - {name: few, inputs: [in], only: a, selectivity: 0.02}`, record.Pass},
	} {
		s := parse(t, twoDevices+c.job+"\nrequire: {p99: 100ms}\nrun: {placements: [equal-split], duration: 4s}")
		_, short := simulation{}.validate(t, s, design.Choice{})
		if text := shown(t, short); short.Verdict != record.CannotTell || short.Remedy == nil || !strings.Contains(text, cause) {
			t.Fatalf("want an unknown with a remedy and %q:\n%s", cause, text)
		}
		s.Run.Repeats, s.Run.Duration = short.Remedy.Repeats, design.Seconds(short.Remedy.Duration)
		if _, long := (simulation{}).validate(t, s, design.Choice{}); long.Verdict != c.want {
			t.Errorf("after %s, want %s:\n%s", short.Remedy.Command, c.want, shown(t, long))
		}
	}
}

// A randomJob has a thread at some load, and at random a burst, a trace, a window and a rare flow.
type randomJob struct {
	simulation
	text string
	load float64
	name string // of the percentile that is limited
}

func newRandomJob(seed uint64) randomJob {
	random := rand.New(rand.NewPCG(seed, 16))
	within := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	chance := func(p float64) bool { return random.Float64() < p }
	j := randomJob{
		simulation: simulation{seed, 0.04*random.Float64() - 0.02}, load: 0.5 + 0.6*random.Float64(),
		name: []string{record.RequireP50, record.RequireP95, record.RequireP99, record.RequireP99}[random.IntN(4)],
	}
	rate := math.Round(within(15, 80))
	stored, inputs, arrivals, rest := rate, "in", "", ""
	switch {
	case chance(0.3):
		every := math.Round(within(3, 45))
		arrivals = fmt.Sprintf(", arrivals: {burst: %.2fs, every: %gs}", every*within(0.02, 0.6), every)
	case chance(0.6):
		arrivals = ", arrivals: poisson"
	}
	keys := int(within(5, 30))
	if chance(0.3) {
		window := math.Round(within(5, 40))
		stored += float64(keys) / window
		inputs, rest = "in, means", fmt.Sprintf("  - {name: means, inputs: [in], kind: aggregate, key: sensor, window: %gs, only: b}\n", window)
	}
	rest += fmt.Sprintf("  - {name: store, inputs: [%s], only: b, wait: %.4fms}\n", inputs, (1000*j.load/stored-0.05)/(1+j.slower))
	if chance(0.3) {
		rest += fmt.Sprintf("  - {name: door, at: a, rate: %.2f/s, arrivals: poisson}\n  - {name: siren, inputs: [door], only: b, wait: %.0fms}\n", within(0.4, 2), within(5, 150))
	}
	link := fmt.Sprintf("delay: %.0fms", within(2, 60))
	if chance(0.3) {
		period := math.Round(within(8, 400))
		from := period * (0.1 + 0.5*random.Float64())
		link = fmt.Sprintf("trace: {delays: [10ms, %.0fms, 10ms], at: [0s, %.2fs, %.2fs], period: %gs}", within(50, 1000), from, from+period*within(0.005, 0.35), period)
	}
	j.text = twoDevices + fmt.Sprintf("network: {links: [{between: [a, b], %s}]}\noperators:\n  - {name: in, at: a, rate: %g/s, keys: %d%s}\n%srun: {placements: [equal-split]}\n",
		link, rate, keys, arrivals, rest)
	return j
}

// verdicts returns those for a limit that the job breaks and, unless it is overloaded, for twice its true latency.
func (j randomJob) verdicts(t testing.TB) (broken, half record.Ruling) {
	s := parse(t, j.text+"require: {"+j.name+": 3600s}")
	plan, err := planOf(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	v, summary := j.validate(t, s, mayAll)
	judge := func(limit float64) record.Ruling {
		gate := *v.Record.Gate
		gate.Requirements = []record.Requirement{{Name: j.name, Limit: limit}}
		return analysis.Judge(summary, &gate).Verdict
	}
	if j.load >= 1 {
		return summary.Verdict, "" // no limit is wide enough
	}
	truth := j.truth(s, plan, record.Requirement{Name: j.name}.Share(), 10_000*time.Second)
	broken, half = judge(truth/(1.02+0.5*math.Pow(rand.New(rand.NewPCG(j.seed, 17)).Float64(), 2))), judge(2*truth)
	if broken == record.Pass || half != record.Pass {
		gate := *v.Record.Gate
		gate.Requirements = []record.Requirement{{Name: j.name, Limit: 2 * truth}}
		for _, f := range analysis.Judge(summary, &gate).Findings() {
			t.Logf("job %d, %.0f%% load, %s truly %.0f ms, %d × %v: %s if broken, %s at half; %s: %s", j.seed, 100*j.load, j.name, truth, v.Design.Repeats, v.Design.Duration, broken, half, f.Title(), f.Reason)
		}
	}
	return broken, half
}

func TestRandomJobsThatBreakTheirLimitDoNotPass(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for seed := uint64(2); seed < 5; seed++ {
		if broken, _ := newRandomJob(seed).verdicts(t); broken == record.Pass {
			t.Errorf("job %d passed:\n%s", seed, newRandomJob(seed).text)
		}
	}
}

// BenchmarkVerdicts reports how often random jobs pass by the default design: with a limit that they
// break by 2% to 52%, most of them narrowly, and with twice their true latency as the limit.
func BenchmarkVerdicts(b *testing.B) {
	const jobs = 240
	broken, half := map[record.Ruling]float64{}, map[record.Ruling]float64{}
	for seed := range uint64(jobs) {
		ifBroken, atHalf := newRandomJob(seed).verdicts(b)
		broken[ifBroken]++
		half[atHalf]++
	}
	healthy := jobs - half[""]
	b.ReportMetric(100*broken[record.Pass]/jobs, "broken-pass-%")
	b.ReportMetric(100*broken[record.Fail]/jobs, "broken-fail-%")
	b.ReportMetric(healthy, "healthy-jobs")
	b.ReportMetric(100*half[record.Pass]/healthy, "healthy-pass-%")
	b.ReportMetric(100*half[record.Fail]/healthy, "healthy-fail-%")
}
