package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"fogstorm/reports"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/validate"
)

type validateFlags struct {
	runFlags
	placement, junit string
	margins          bool
}

func (f *validateFlags) register(cmd *cobra.Command) {
	f.runFlags.register(cmd)
	cmd.Flags().Lookup("placements").Hidden = true
	cmd.Flags().Lookup("repeats").Usage = "trials (default: the scenario's, and at least 3)"
	cmd.Flags().Lookup("duration").Usage = "how long each trial measures, such as 10s (default: the scenario's, or as long as the requirements need)"
	cmd.Flags().StringVar(&f.placement, "placement", "", "the placement to judge: any that emulate takes")
	cmd.Flags().StringVar(&f.junit, "junit", "", "write the JUnit file here, as well as in the run's folder")
	cmd.Flags().BoolVar(&f.margins, "margins", false, "after a pass, run a trial just inside each predicted margin")
}

func validateCommand() *cobra.Command {
	var flags validateFlags
	cmd := &cobra.Command{
		Use:   "validate SCENARIO --placement P",
		Short: "Hold one placement to the scenario's requirements, and say how much margin it has",
		Long: "Validate emulates one placement for long enough to judge what the scenario requires, and\n" +
			"passes it only if each 95% interval is wholly inside its limit. It needs Docker, a JDK and Maven.\n" +
			"The exit status is 0 for a pass, 3 if a requirement is not met, and 4 if the run cannot tell.\n\n" + scenarioHelp(),
		Example: "  fogstorm validate plant.yaml --placement tuned --junit results.xml\n  fogstorm validate plant.yaml --placement my-plan.json --margins",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := errors.Join(checkJUnit(flags.junit), voidJUnit(flags.junit, "the validation has not started")); err != nil {
				return badInput{err}
			}
			s, err := readScenario(cmd, args[0])
			if err != nil {
				return err
			}
			v, err := flags.prepare(cmd, s, args[0])
			if cmd.Context().Err() != nil {
				return run.ErrInterrupted
			} else if err != nil {
				return badInput{err}
			}
			release, err := claim(flags.out)
			if err != nil {
				return err
			}
			defer release()
			progress := newProgress(cmd.ErrOrStderr())
			err = v.Run(cmd.Context(), progress, flags.margins)
			progress.clear()
			return flags.conclude(cmd, v.Record, err)
		},
	}
	flags.register(cmd)
	return cmd
}

// prepare fixes the run's design, and refuses bad input before Docker is touched.
func (f *validateFlags) prepare(cmd *cobra.Command, s *scenario.Scenario, name string) (*validate.Validation, error) {
	changed := cmd.Flags().Changed
	switch {
	case len(s.Limits()) == 0:
		return nil, fmt.Errorf("%s requires nothing; add a line such as 'require: {p99: 150ms, lost: 0%%}', or use 'fogstorm check' to check the file itself", name)
	case f.placement == "" || changed("placements"):
		return nil, errors.New("validate judges one placement; name it with --placement, such as --placement equality")
	case f.margins && changed("attach"):
		return nil, errors.New("--attach cannot try the margins, as the stack's links and caps are fixed; leave out --margins")
	}
	o := scenario.Overrides{Placements: []string{f.placement}}
	if placement.IsDrawn(f.placement) { // it has no export that could bring an ordinary run's settings to a cluster
		o.Stock = new(true)
	}
	s, err := f.apply(cmd, s, o)
	if err != nil {
		return nil, err
	}
	if err := f.checkSite(cmd, s, ""); err != nil {
		return nil, err
	}
	v, err := validate.Prepare(cmd.Context(), s, f.out, f.command(cmd, name), choice(cmd))
	if err != nil {
		return nil, err
	}
	if err := run.CheckDisk(f.out, v.Experiment); err != nil {
		return nil, err
	}
	v.Use(f.emulation())
	announce(cmd, v.Experiment)
	if v.Design.Repeats == 1 {
		printWarnings(cmd, []string{"one repeat does not show how repeats differ, so this run cannot pass"})
	}
	// This tries the path, and sees to it that a run that is killed leaves no earlier pass there.
	return v, f.writeJUnit(analysis.Summarize(v.Record))
}

// command returns the one that starts such a run, without its repeats and duration.
func (f *validateFlags) command(cmd *cobra.Command, scenario string) string {
	if strings.HasPrefix(scenario, "-") {
		scenario = "./" + scenario
	}
	command := "fogstorm validate " + shellescape.Quote(scenario) + " --placement " + shellescape.Quote(f.placement) + f.words()
	if f.Stock {
		command += " --stock"
	}
	if cmd.Flags().Changed("seed") {
		command += fmt.Sprint(" --seed ", f.Seed)
	}
	if saidYes(cmd) {
		command += " --yes"
	}
	return command
}

func (f *validateFlags) writeJUnit(s *analysis.Summary) error {
	if f.junit == "" {
		return nil
	}
	return saveJUnit(f.junit, func(w io.Writer) error { return reports.WriteJUnit(w, s) })
}

// conclude shows what was measured, and turns the verdict into an exit status unless the run itself failed.
func (f *validateFlags) conclude(cmd *cobra.Command, r *record.Run, failure error) error {
	if failure != nil && r.Started.IsZero() {
		r.Failure = secretsIn(f.nodes).Hide(failure.Error())
		return errors.Join(failure, f.writeJUnit(analysis.Summarize(r)))
	}
	s, out := analysis.Summarize(r), cmd.OutOrStdout()
	var err error
	if f.asJSON {
		err, out = reports.Write(out, "json", s), cmd.ErrOrStderr()
	} else {
		err = reports.WriteText(out, s)
	}
	fmt.Fprintf(out, "\nThe run is in %s; open report.html there.\n", f.out)
	if err := errors.Join(failure, err, f.writeJUnit(s)); err != nil {
		return err
	}
	switch s.Verdict {
	case record.Pass:
		return nil
	case record.Fail:
		return errNotMet
	}
	return errCannotTell
}
