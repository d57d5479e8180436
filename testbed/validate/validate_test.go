package validate

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/design"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/slowtest"
)

// The job takes 20 ms of the link, and a tenth of a core of fog's 0.5.
const pair = `
devices: [{name: gw, cpu: 0.5, memory: 512MiB}, {name: fog, cpu: 0.5, memory: 512MiB}, {name: idle, cpu: 0.05, memory: 512MiB}]
network: {delay: 20ms}
operators: [{name: in, at: gw, rate: 50/s}, {name: out, inputs: [in], work: 2ms, only: fog}]
quality: {checks: [completeness]}
run: {placements: [equal-split]}
`

// simple predicts the link's delay and 10 ms more, and saturation where fog's CPU is used up.
func simple(s *scenario.Scenario, _ bool, _ record.Trial) (planner.Prediction, error) {
	if s.Job.Operators[0].Rate*s.Job.Operators[1].Work.Seconds() >= s.Fleet.Devices[1].Cap() {
		return planner.Prediction{P50: math.Inf(1), P99: math.Inf(1), Saturated: []string{"fog is full"}}, nil
	}
	ms := model.Millis(s.Fleet.Links[0][1].Delay) + 10
	return planner.Prediction{P50: ms, P99: ms}, nil
}

// A world stands in for the emulator.
type world struct {
	latency func(setting string, repeat int) float64 // in ms, of every reading
	alter   func(setting string, t *record.Trial)
	broken  error // ends the second cluster at its start
	ran     []*record.Run
}

func always(ms float64) func(string, int) float64 { return func(string, int) float64 { return ms } }

func (w *world) emulate(_ context.Context, _ run.Progress, experiments ...*run.Experiment) error {
	if len(w.ran) > 0 && w.broken != nil {
		return w.broken
	}
	for _, e := range experiments {
		r := e.Record
		r.Started, r.Finished, w.ran = time.Now(), true, append(w.ran, r)
		for repeat := 1; repeat <= r.Repeats; repeat++ {
			t := record.Trial{
				Placement: r.Placements[0].Name, Repeat: repeat, Status: record.OK,
				Instances: map[string]map[string]int{"in": {"gw": 1}, "out": {"fog": 1}},
				Plan:      model.Plan{Shares: model.Shares{"in": {"gw": 1}, "out": {"fog": 1}}, Checked: model.Shares{"in": {"gw": 1}}},
			}
			end := record.Stamp{Clock: time.Duration(w.latency(r.Setting, repeat) * float64(time.Millisecond))}
			t.Samples.List = slices.Repeat([]record.Sample{{Source: "in", Device: "gw", Outcome: record.Done, End: end, Checked: true}}, 700)
			if w.alter != nil {
				w.alter(r.Setting, &t)
			}
			r.Trials = append(r.Trials, t)
		}
		if err := reports.Save(r); err != nil {
			return err
		}
	}
	return nil
}

type silence struct{}

func (silence) Step(string)     {}
func (silence) Note(string)     {}
func (silence) Trials(_, _ int) {}

func (w *world) prepare(t *testing.T, text string, predict predictor) *Validation {
	t.Helper()
	v, err := Prepare(t.Context(), parse(t, text), t.TempDir(), "", design.Choice{})
	if err != nil {
		t.Fatal(err)
	}
	v.emulate, v.predict = w.emulate, predict
	return v
}

func (w *world) validate(t *testing.T, text string, predict predictor, tryMargins bool) *analysis.Summary {
	t.Helper()
	v := w.prepare(t, text, predict)
	if err := v.Run(t.Context(), silence{}, tryMargins); err != nil {
		t.Fatal(err)
	}
	s := analysis.Summarize(v.Record)
	var shown strings.Builder
	if err := reports.WriteText(&shown, s); err != nil {
		t.Fatal(err)
	}
	t.Log(&shown)
	return s
}

// wantMargin takes 0 for a margin with no limit.
func wantMargin(t *testing.T, m record.Margin, factor record.Figure, breaks, reason string) {
	t.Helper()
	if m.Factor != factor && (factor != 0 || m.Factor.Finite()) || m.Breaks != breaks || !strings.Contains(m.Reason, reason) {
		t.Errorf("margin = %+v, want %v, then %q, with %q", m, factor, breaks, reason)
	}
}

func TestMargins(t *testing.T) {
	w := &world{latency: always(30)}
	s := w.validate(t, pair+"require: {p50: 70.1ms, p99: 50.1ms}", simple, false)
	wantMargin(t, s.Margins[0], 4.99, record.Saturation, "fog is full")
	wantMargin(t, s.Margins[1], 2, record.RequireP99, "p99 exceeds 50.1 ms")
	wantMargin(t, s.Margins[2], 0.21, record.Saturation, "fog is full")
	if len(w.ran) != 1 || s.Margins[0].Trial != nil || len(s.MarginNotes) > 0 {
		t.Errorf("want one run, and no trials or notes; got %d runs and %+v", len(w.ran), s.Validation)
	}
}

func TestMarginsWithNoLimit(t *testing.T) {
	w := &world{latency: always(30)}
	s := w.validate(t, strings.Replace(pair, "2ms", "0ms", 1)+"require: {lost: 0%}", simple, true)
	wantMargin(t, s.Margins[0], 0, "", "no limit found as far as 100×")
	wantMargin(t, s.Margins[1], 0, "", "no limit found as far as 100×")
	wantMargin(t, s.Margins[2], 0, "", "as far as 0.1×; beyond, gw would have 0.045 of a core, and Storm needs 0.05")
	if len(w.ran) != 1 {
		t.Errorf("%d runs, though there was no limit to try", len(w.ran))
	}
}

func TestMarginsStartFromTheMeasurement(t *testing.T) {
	for _, c := range []struct {
		measured float64
		factor   record.Figure
	}{
		{45, 1.5}, // 45 × 40/30: the same factor is the worse
		{20, 3},   // 20 + (70 - 30): the same amount is
	} {
		s := (&world{latency: always(c.measured)}).validate(t, pair+"require: {p50: 60.1ms}", simple, false)
		wantMargin(t, s.Margins[1], c.factor, record.RequireP50, "")
		if len(s.MarginNotes) != 1 || !strings.Contains(s.MarginNotes[0], "a p50 of 30.0 ms where") {
			t.Errorf("notes = %q, want one on the disagreement", s.MarginNotes)
		}
	}
	varying := &world{latency: func(_ string, repeat int) float64 { return 28 + float64(repeat) }}
	if m := varying.validate(t, pair+"require: {p50: 60.1ms}", simple, false).Margins[1]; m.Factor != 2.5 || m.Cautious < 2 || m.Cautious > 2.1 {
		t.Errorf("margin = %+v, want 2.5 from 30 ms, and about 2 from the interval's top of 36 ms", m)
	}
}

func TestAPassStandsWithoutMargins(t *testing.T) {
	for note, predict := range map[string]predictor{
		"no model": func(*scenario.Scenario, bool, record.Trial) (planner.Prediction, error) {
			return planner.Prediction{}, errors.New("no model")
		},
		"kept up, but": func(*scenario.Scenario, bool, record.Trial) (planner.Prediction, error) {
			return planner.Prediction{Saturated: []string{"fog is full"}}, nil
		},
	} {
		s := (&world{latency: always(30)}).validate(t, pair+"require: {p50: 50ms}", predict, true)
		if s.Verdict != record.Pass || len(s.Margins) > 0 || !strings.Contains(strings.Join(s.MarginNotes, ""), note) {
			t.Errorf("got %+v, want a pass with no margin and the note %q", s.Validation, note)
		}
	}
}

func TestOnlyAPassHasMargins(t *testing.T) {
	w := &world{latency: always(60)}
	if s := w.validate(t, pair+"require: {p50: 50ms}", simple, true); s.Verdict != record.Fail || len(w.ran) != 1 || len(s.Run.Gate.Margins) > 0 {
		t.Errorf("%s after %d runs, with the margins %v", s.Verdict, len(w.ran), s.Run.Gate.Margins)
	}
}

func statuses(s *analysis.Summary) (all []record.Confirmation) {
	for _, m := range s.Margins {
		all = append(all, m.Trial.Status)
	}
	return all
}

func TestTrialsNearTheLimits(t *testing.T) {
	w := &world{latency: func(setting string, repeat int) float64 {
		return cmp.Or(map[string]float64{"delay 1.9×": 55, "cpu 0.289×": 25 * float64(repeat)}[setting], 30)
	}}
	s := w.validate(t, pair+"require: {p50: 50.1ms}", simple, true)
	if want := []record.Confirmation{record.Confirmed, record.NotConfirmed, record.Undecided}; s.Verdict != record.Pass || !slices.Equal(statuses(s), want) {
		t.Fatalf("%s with the trials %q, want a pass with %q", s.Verdict, statuses(s), want)
	}
	if trial := s.Margins[1].Trial; trial.Requirements[0].Measured != 55 || !strings.Contains(trial.Reason, "55.0 ms") {
		t.Errorf("the trial is %+v, want the 55 ms that it measured", trial)
	}
	// At 4.6 times the rate the job fits no plan, so this one cannot have been made anew.
	if rate := w.ran[1].Operators[0].Rate; math.Abs(rate-50*4.591) > 1e-9 {
		t.Errorf("the rate was %v, want 90%% of the way to 4.99 times 50", rate)
	}
	if d := w.ran[3].Devices; math.Abs(d[1].CPU-0.1445) > 0.0006 || d[2].CPU != 0.05 {
		t.Errorf("the devices were %+v, want fog at 0.289 of its cap and the idle one as it was", d)
	}
	for _, m := range s.Margins {
		files, _ := filepath.Glob(filepath.Join(s.Run.Dir, m.Trial.Folder, "*"))
		if has := strings.Join(files, " "); !strings.Contains(has, "summary.json") || strings.Contains(has, "junit.xml") {
			t.Errorf("%s holds %s; want a run, but no JUnit file for CI to find", m.Trial.Folder, has)
		}
	}
	if saved, _ := os.ReadFile(filepath.Join(s.Run.Dir, "validation.json")); !strings.Contains(string(saved), `"status": "not confirmed"`) {
		t.Errorf("validation.json lacks the trials:\n%s", saved)
	}
}

func TestTrialsThatCannotRun(t *testing.T) {
	w := &world{latency: always(30), broken: errors.New("no engine")}
	if s := w.validate(t, pair+"require: {p50: 50ms}", simple, true); s.Verdict != record.Pass || !strings.Contains(s.Margins[0].Trial.Reason, "no engine") {
		t.Errorf("got %s and %+v, want a pass and the cause", s.Verdict, s.Margins[0].Trial)
	}
	w = &world{latency: always(30), broken: run.ErrInterrupted}
	if err := w.prepare(t, pair+"require: {p50: 50ms}", simple).Run(t.Context(), silence{}, true); !errors.Is(err, run.ErrInterrupted) {
		t.Errorf("an interrupted run ends with %v", err)
	}
}

func TestTheWorstDrawSetsTheMargin(t *testing.T) {
	w := &world{latency: always(30), alter: func(setting string, trial *record.Trial) {
		if strings.HasPrefix(setting, "cpu") {
			trial.Instances["out"] = map[string]int{"gw": 1}
		}
	}}
	secondIsFarther := func(s *scenario.Scenario, drawn bool, trial record.Trial) (planner.Prediction, error) {
		p, err := simple(s, drawn, trial)
		if drawn && trial.Repeat == 2 && s.Fleet.Links[0][1].Delay > 30*time.Millisecond {
			p.P50 *= 10
		}
		return p, err
	}
	everyDrawFits := strings.NewReplacer("equal-split", "default", "cpu: 0.05", "cpu: 0.5", ", only: fog", "").Replace(pair)
	s := w.validate(t, everyDrawFits+"require: {p50: 50ms}", secondIsFarther, true)
	wantMargin(t, s.Margins[1], 1.5, record.RequireP50, "")
	if want := []record.Confirmation{record.Confirmed, record.Confirmed, record.Undecided}; !slices.Equal(statuses(s), want) {
		t.Errorf("the trials are %q, want %q: in the last, Storm drew otherwise", statuses(s), want)
	}
}

func TestTrialsKeepStormsInstancesAndChecks(t *testing.T) {
	s := parse(t, pair)
	b := baseline{layouts: []layout{{trial: record.Trial{
		Instances: map[string]map[string]int{"in": {"gw": 1}, "out": {"gw": 1, "fog": 2}},
		Plan:      model.Plan{Checked: model.Shares{"in": {"gw": 0.5}}},
	}}}}
	s, err := s.With(b.holdDraws(s))
	if err != nil {
		t.Fatal(err)
	}
	if o := s.Job.Operators; o[0].Parallelism != 1 || o[1].Parallelism != 3 || !reflect.DeepEqual(s.Job.Quality.Share, new(0.5)) {
		t.Errorf("the job is %+v, want 1 and 3 instances, and half checked", s.Job)
	}
}

// TestMarginsByThePredictor asserts only what any calibration must give: the
// link alone takes 60 ms at three times its delay, and the work alone fills fog at five times the rate.
func TestMarginsByThePredictor(t *testing.T) {
	slowtest.SkipUnderRace(t)
	s := (&world{latency: always(25)}).validate(t, pair+"require: {p99: 60ms}", predictTrial, false)
	if len(s.Margins) != 3 {
		t.Fatalf("no margins: %q", s.MarginNotes)
	}
	for i, within := range [][2]record.Figure{{1.01, 5}, {1.5, 3}, {0.2, 0.99}} {
		if m := s.Margins[i]; !(m.Factor >= within[0] && m.Factor <= within[1]) {
			t.Errorf("margin = %+v, want one in %v", m, within)
		}
	}
}
