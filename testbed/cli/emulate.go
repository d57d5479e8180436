package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/design"
	"fogstorm/testbed/placer"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// runFlags override a scenario's "run".
type runFlags struct {
	scenario.Run
	out    string
	asJSON bool
	site
}

func (f *runFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var((*placer.List)(&f.Placements), "placements", "placements to compare (default: the scenario's)")
	cmd.Flags().IntVar(&f.Repeats, "repeats", 0, "trials of each placement (default: the scenario's)")
	cmd.Flags().DurationVar(&f.Duration, "duration", 0, "how long each trial measures, such as 10s (default: the scenario's, or as long as whole cycles of its bursts, windows and traces take)")
	cmd.Flags().Uint64Var(&f.Seed, "seed", 0, "seed of the readings, the draws and the planner (default: the scenario's)")
	cmd.Flags().BoolVar(&f.Stock, "stock", false, "run Storm with its stock settings and fresh JVMs, and only what export writes; a trial then takes minutes")
	cmd.Flags().StringVar(&f.out, "out", "", "the run's folder, new or empty (default: under runs/)")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the summary as JSON")
	f.site.register(cmd)
}

// apply returns the scenario with the flags that were given, on top of the command's own overrides.
// After an error it returns s itself, against which the other flags can still be checked.
func (f *runFlags) apply(cmd *cobra.Command, s *scenario.Scenario, o scenario.Overrides) (*scenario.Scenario, error) {
	changed, given := cmd.Flags().Changed, f.Overrides()
	if changed("placements") {
		o.Placements = given.Placements
	}
	if changed("repeats") {
		o.Repeats = given.Repeats
	}
	if changed("duration") {
		o.Duration = given.Duration
	}
	if changed("seed") {
		o.Seed = given.Seed
	}
	if changed("stock") && o.Stock == nil {
		o.Stock = given.Stock
	}
	if f.out == "" {
		f.out = filepath.Join("runs", record.FileName(s.Name)+time.Now().Format("-20060102-150405"))
	}
	flagged, err := s.With(o)
	if err != nil {
		return s, err
	}
	return flagged, nil
}

func emulateCommand() *cobra.Command {
	var flags runFlags
	var vary, resumed string
	cmd := &cobra.Command{
		Use:   "emulate SCENARIO",
		Short: "Run placements on real Storm in an emulated fleet, and compare their latency",
		Long: "Emulate starts the fleet as capped containers with delayed links, runs each placement on\n" +
			"Apache Storm there, and prints what it measured. It needs Docker, a JDK and Maven, unless\n" +
			"it attaches to a running stack.\n\n" + scenarioHelp(),
		Example: "  fogstorm emulate diamond\n  fogstorm emulate plant.yaml --placements equality,on:cloud,my-plan.json --repeats 5\n" +
			"  fogstorm emulate sequential --vary delay=0.5,1,2\n  fogstorm emulate --resume runs/plant",
		Args: scenarioUnlessResuming,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return resume(cmd, resumed, flags)
			}
			s, err := readScenario(cmd, args[0])
			if err != nil {
				return err
			}
			s, err = flags.apply(cmd, s, scenario.Overrides{})
			if err := errors.Join(err, flags.checkSite(cmd, s, vary)); err != nil {
				return badInput{err}
			}
			experiments, err := prepare(cmd, s, vary, flags.out)
			if cmd.Context().Err() != nil {
				return run.ErrInterrupted
			} else if err != nil {
				return badInput{err}
			}
			if err := run.CheckDisk(flags.out, experiments...); err != nil {
				return badInput{err}
			}
			announce(cmd, experiments...)
			return start(cmd, experiments, flags)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&resumed, "resume", "", "in place of a scenario: run the trials that are missing from the run or sweep in this `DIR`")
	cmd.Flags().StringVar(&vary, "vary", "", "sweep on one cluster: rate=40,80 (readings a second), delay=0.5,2 (times as long), cpu=0.5,1 (times the caps) or beta=0,1")
	return cmd
}

// prepare returns one experiment or, for a sweep, one for each value, in folders of their own.
func prepare(cmd *cobra.Command, s *scenario.Scenario, vary, out string) ([]*run.Experiment, error) {
	if !cmd.Flags().Changed("vary") {
		e, err := run.Prepare(cmd.Context(), s, run.Options{Dir: out, May: choice(cmd)})
		return []*run.Experiment{e}, err
	}
	steps, err := s.Sweep(vary)
	if err := errors.Join(err, run.CheckFolder(out)); err != nil {
		return nil, err
	}
	var experiments []*run.Experiment
	for i, step := range steps {
		dir := filepath.Join(out, fmt.Sprintf("%02d-%s", i+1, record.FileName(step.Setting)))
		e, err := run.Prepare(cmd.Context(), step.Scenario, run.Options{Dir: dir, Setting: step.Setting, May: choice(cmd)})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", step.Setting, err)
		}
		experiments = append(experiments, e)
	}
	return experiments, nil
}

// choice lets a run's design change what no flag has fixed.
func choice(cmd *cobra.Command) design.Choice {
	return design.Choice{Repeats: !cmd.Flags().Changed("repeats"), Duration: !cmd.Flags().Changed("duration")}
}

// announce prints the scenario's warnings, and says how long the run measures and why.
func announce(cmd *cobra.Command, experiments ...*run.Experiment) {
	var said []string
	for _, e := range experiments {
		d, warnings := e.Design, e.Scenario.Warnings
		if d.Shortfall != "" {
			warnings = append(slices.Clip(warnings), d.Shortfall)
		}
		printWarnings(cmd, slices.DeleteFunc(slices.Clone(warnings), func(w string) bool { return slices.Contains(said, w) }))
		said = append(said, warnings...)
		trials := d.Repeats * len(e.Record.Placements)
		text := fmt.Sprintf("Measuring for %v: %d × %v", time.Duration(trials)*d.Duration, trials, d.Duration)
		if d.Reason != "" {
			text += ", for " + d.Reason
		}
		if e.Record.Stock {
			text += ". This is a stock run, so each trial first warms up fresh JVMs for up to three minutes"
		}
		fmt.Fprintln(cmd.ErrOrStderr(), strings.TrimSpace(e.Record.Setting+" "+text))
	}
}

// showRuns prints what was measured, and returns an error if a placement failed or else if a finished run is not valid.
func showRuns(cmd *cobra.Command, experiments []*run.Experiment, flags runFlags) error {
	var runs []*analysis.Summary
	var errs []error
	for _, e := range experiments {
		if e.Record.Started.IsZero() {
			continue
		}
		runs = append(runs, analysis.Summarize(e.Record))
		for _, p := range runs[len(runs)-1].Placements {
			if p.Status == record.Failed {
				if p.Log != "" {
					p.Reason += "; its log ends:\n" + p.Log
				}
				errs = append(errs, fmt.Errorf("%s failed: %s", strings.TrimSpace(e.Record.Setting+" "+p.Name), p.Reason))
			}
		}
	}
	if len(runs) == 0 {
		return nil
	}
	out := cmd.OutOrStdout()
	switch {
	case flags.asJSON:
		errs = append(errs, reports.Write(out, "json", runs...))
		out = cmd.ErrOrStderr()
	case len(runs) > 1:
		errs = append(errs, reports.Write(out, "text", runs...))
	default:
		errs = append(errs, reports.WriteText(out, runs[0]))
	}
	if experiments[0].Record.Dir != flags.out {
		errs = append(errs, reports.SavePage(record.Folder(flags.out), runs...))
	}
	fmt.Fprintf(out, "\nThe run is in %s; open report.html there.\n", flags.out)
	if err := errors.Join(errs...); err != nil {
		return err
	}
	finished := !slices.ContainsFunc(experiments, func(e *run.Experiment) bool { return !e.Record.Finished })
	if finished && slices.ContainsFunc(runs, func(s *analysis.Summary) bool { return !s.Valid }) {
		return errNotValid
	}
	return nil
}
