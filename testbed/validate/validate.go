// Package validate holds one placement to a scenario's requirements, and finds
// its margins. It is not a library: only fogstorm/planner keeps its API between
// releases.
package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"fogstorm/planner"
	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/cluster"
	"fogstorm/testbed/design"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// A Validation is a placement that is ready to be measured and judged.
type Validation struct {
	*run.Experiment // the summary of its Record has the verdict so far

	emulate run.Emulation
	predict predictor
}

// Prepare plans the scenario's one placement and designs its run, which will be kept in dir. The command is the
// one that starts it, without its repeats and duration. It needs no Docker, and fails only for bad input.
func Prepare(ctx context.Context, s *scenario.Scenario, dir, command string, may design.Choice) (*Validation, error) {
	gate := record.NewGate(s.Require, s.Job)
	gate.Command, gate.Unknowns = command, slices.Concat(s.Guesses(), s.HiddenWaits())
	e, err := run.Prepare(ctx, s, run.Options{Dir: dir, Gate: gate, May: may})
	if err != nil {
		return nil, err
	}
	return &Validation{Experiment: e, emulate: cluster.Emulate, predict: predictTrial}, nil
}

func predictTrial(s *scenario.Scenario, drawn bool, t record.Trial) (planner.Prediction, error) {
	return placement.PredictTrial(s, drawn, t, planner.PredictOptions{})
}

// unpredictable says why the run has no margins, or returns "".
func unpredictable(e *run.Experiment) string {
	switch {
	case len(e.Record.Events) > 0:
		return "margins are predicted for steady conditions, and the scenario has events"
	case e.Placements[0].Adaptive:
		return "margins are predicted for a plan that stays the same, and adaptive changes its plan"
	}
	return ""
}

// Use has Run measure in another place than on a single host.
func (v *Validation) Use(emulate run.Emulation) { v.emulate = emulate }

// Run measures the placement and, if it passes, predicts its margins and on
// request tries them. It fails only if the measuring does or it is interrupted:
// nothing that goes wrong with a margin changes the verdict.
func (v *Validation) Run(ctx context.Context, progress run.Progress, tryMargins bool) error {
	if err := v.emulate(ctx, progress, v.Experiment); err != nil {
		return err
	}
	summary := analysis.Summarize(v.Record)
	if summary.Verdict != record.Pass {
		return nil
	}
	gate := v.Record.Gate
	if why := unpredictable(v.Experiment); why != "" {
		gate.MarginNotes = []string{"No margin is given: " + why + "."}
		return reports.Save(v.Record)
	}
	progress.Step("Predicting the margins")
	b, err := v.baseline(summary)
	if err == nil {
		gate.MarginNotes = b.disagreements()
		gate.Margins, err = b.margins(ctx)
	}
	if ctx.Err() != nil {
		return run.ErrInterrupted
	} else if err != nil {
		gate.MarginNotes = []string{fmt.Sprintf("No margin is given: %v.", err)}
	}
	if err := reports.Save(v.Record); err != nil || !tryMargins || len(gate.Margins) == 0 {
		return err
	}
	return errors.Join(v.confirm(ctx, progress, b), reports.Save(v.Record))
}
