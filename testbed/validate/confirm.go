package validate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// towardsLimit is how much of the way to a margin its trial goes.
const towardsLimit = 0.9

// Within the run's folder.
const (
	marginsDir = "margins"
	marginPlan = "margins/plan.json"
)

// confirm runs a trial just inside each margin, all on one cluster, and notes what each showed.
func (v *Validation) confirm(ctx context.Context, progress run.Progress, b *baseline) error {
	if !b.drawn {
		if err := v.Record.Folder().WriteJSON(marginPlan, b.layouts[0].trial.Plan); err != nil {
			return err
		}
	}
	var trials []*record.MarginTrial
	var experiments []*run.Experiment
	for i, k := range knobs {
		m := &v.Record.Gate.Margins[i]
		m.Trial = &record.MarginTrial{Factor: record.Unknown, Status: record.Undecided, Requirements: []record.Finding{}}
		if e, err := v.prepareTrial(ctx, b, k, m); err != nil {
			m.Trial.Reason = err.Error()
		} else {
			trials, experiments = append(trials, m.Trial), append(experiments, e)
		}
	}
	if len(experiments) == 0 {
		return nil
	}
	err := v.emulate(ctx, progress, experiments...)
	for i, e := range experiments {
		if e.Record.Started.IsZero() {
			trials[i].Folder, trials[i].Reason = "", fmt.Sprintf("it did not start: %v", err)
		} else {
			b.judgeTrial(trials[i], analysis.Summarize(e.Record), v.Record.Gate)
		}
	}
	if errors.Is(err, run.ErrInterrupted) {
		return err
	} else if err != nil {
		progress.Note("warning: trying the margins: " + err.Error())
	}
	return nil
}

// prepareTrial fills in the factor and the folder of the margin's trial.
func (v *Validation) prepareTrial(ctx context.Context, b *baseline, k knob, m *record.Margin) (*run.Experiment, error) {
	switch {
	case k.name == "rate" && slices.ContainsFunc(b.scenario.Job.Operators, model.Operator.Stays):
		return nil, errors.New("the job's own spout sets its own pace")
	case !m.Factor.Finite():
		return nil, errors.New("no limit was found")
	case m.Factor == 1:
		return nil, errors.New("there is no margin to try")
	}
	factor := math.Round(1000*(1+towardsLimit*float64(m.Factor-1))) / 1000
	s, err := k.turn(b, factor)
	if err != nil {
		return nil, err
	}
	var held scenario.Overrides
	if b.drawn {
		held = b.holdDraws(s)
	} else {
		file := filepath.Join(v.Record.Dir, marginPlan)
		if !filepath.IsAbs(file) {
			file = "./" + file // so that no folder's name makes it another kind of placement
		}
		held.Placements = []string{file}
	}
	s, err = s.With(held)
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(marginsDir, k.name)
	e, err := run.Prepare(ctx, s, run.Options{Dir: filepath.Join(v.Record.Dir, folder), Setting: fmt.Sprintf("%s %g×", k.name, factor)})
	if err != nil {
		return nil, err
	}
	m.Trial.Factor, m.Trial.Folder = record.Figure(factor), folder
	if draws, measured := e.Record.Placements[0].Draws, v.Record.Placements[0].Draws; draws != nil && measured != nil {
		draws.Picks = measured.Picks
	}
	return e, nil
}

// holdDraws fixes what would otherwise follow the rate and the caps: the number
// of each operator's instances and, if it was the same throughout, the share
// checked. With the same seed, Storm's stock scheduler then repeats its draws.
func (b *baseline) holdDraws(s *scenario.Scenario) scenario.Overrides {
	held := scenario.Overrides{Parallelism: map[string]int{}, KeepSources: true}
	for _, o := range s.Job.Operators {
		instances := 0
		for _, n := range b.layouts[0].trial.Instances[o.Name] {
			instances += n
		}
		held.Parallelism[o.Name] = instances
	}
	var checked []float64
	for _, l := range b.layouts {
		for _, shares := range l.trial.Plan.Checked {
			checked = slices.AppendSeq(checked, maps.Values(shares))
		}
	}
	if len(s.Job.Quality.Checks) > 0 && len(checked) > 0 && slices.Min(checked) == slices.Max(checked) {
		held.CheckedShare = &checked[0]
	}
	return held
}

// judgeTrial holds a margin's trial to the requirements, as the run itself was.
func (b *baseline) judgeTrial(trial *record.MarginTrial, summary *analysis.Summary, gate *record.Gate) {
	for i := range summary.Placements {
		summary.Placements[i].Draws = nil // a margin is of the draws that were measured, and no others
	}
	judged := analysis.Judge(summary, gate)
	trial.Requirements = judged.Findings()
	trial.Status = map[record.Ruling]record.Confirmation{
		record.Pass: record.Confirmed, record.Fail: record.NotConfirmed, record.CannotTell: record.Undecided,
	}[judged.Verdict]

	var reasons []string
	for _, f := range judged.Findings() {
		switch {
		case f.Verdict != judged.Verdict:
		case !summary.Valid || summary.Placements[0].Status != record.OK: // the same for all
			reasons = []string{f.Reason}
		case f.Verdict == record.Pass:
			reasons = append(reasons, f.Title()+" "+f.Figures())
		default:
			reasons = append(reasons, f.Title()+": "+f.Reason)
		}
	}
	if b.drawn && slices.ContainsFunc(summary.Run.Trials, b.drewOtherwise) {
		trial.Status, reasons = record.Undecided, append([]string{"Storm's placement or its checks were not those that passed"}, reasons...)
	}
	trial.Reason = strings.Join(reasons, "; ")
}

// drewOtherwise reports whether a trial ran with other instances or checks than the same repeat of the baseline.
func (b *baseline) drewOtherwise(t record.Trial) bool {
	return !slices.ContainsFunc(b.layouts, func(l layout) bool {
		return l.trial.Repeat == t.Repeat && reflect.DeepEqual(l.trial.Instances, t.Instances) && reflect.DeepEqual(l.trial.Plan.Checked, t.Plan.Checked)
	})
}
