package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/planner"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/placer"
	"fogstorm/testbed/run"
)

type planFlags struct {
	planner.Options
	placements      placer.List
	asJSON, problem bool
}

func planCommand() *cobra.Command {
	var flags planFlags
	cmd := &cobra.Command{
		Use:   "plan SCENARIO | FILE.jsonl",
		Short: "Plan placements and predict their latency, without running anything",
		Long: "Plan recommends a placement, predicts its latency and says whether that meets \"require\".\n" +
			"It then shows which share of each operator goes to each device, and the paper's objective F.\n" +
			"Placements: " + strings.Join(planner.Placements(), ", ") + ",\n" +
			"NAME=exec:COMMAND and, for a scenario, tuned, on:DEVICE, plan files and Storm's own schedulers.\n\n" +
			scenarioHelp() + "\nFILE.jsonl has a problem on each line; - is standard input.",
		Example: "  fogstorm plan diamond\n  fogstorm plan problems.jsonl --placements equality,search --effort 4 --json\n" +
			"  fogstorm plan plant.yaml --placements 'search,mine=exec:python3 mine.py'",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if usable := flags.Effort > 0 && !math.IsInf(flags.Effort, 0); !usable || flags.TimeLimit <= 0 {
				return badInput{errors.New("--effort and --time-limit must be above 0")}
			}
			if cmd.Flags().Changed("placements") && len(flags.placements) == 0 {
				return badInput{errors.New("--placements is empty; name at least one")}
			}
			if isProblemFile(args[0]) {
				return planProblems(cmd, args[0], flags)
			}
			return planScenario(cmd, args[0], flags)
		},
	}
	cmd.Flags().Var(&flags.placements, "placements", "placements to plan (default: those of the scenario's run; for problems, "+strings.Join(problemPlacements, ",")+")")
	cmd.Flags().Uint64Var(&flags.Seed, "seed", 1, "seed of the planner's random choices; a scenario's own is its default")
	cmd.Flags().Float64Var(&flags.Effort, "effort", 1, "steps that search and tuned take, as a multiple of the usual number")
	cmd.Flags().DurationVar(&flags.TimeLimit, "time-limit", 10*time.Second, "how long an exact placement may take for a problem")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print a JSON object a line, one for each problem and placement")
	cmd.Flags().BoolVar(&flags.problem, "problem", false, "print the scenario as a line of a problem file, and plan nothing")
	return cmd
}

func planScenario(cmd *cobra.Command, arg string, flags planFlags) error {
	s, err := loadScenario(cmd, arg)
	if err != nil {
		return err
	}
	if flags.problem {
		return writeJSON(cmd.OutOrStdout(), s.Problem())
	}
	if !cmd.Flags().Changed("seed") {
		flags.Seed = s.Run.Seed
	}
	if len(flags.placements) == 0 {
		if flags.placements = s.Run.Placements; flags.asJSON {
			flags.placements = plannedOnly(s.Run.Placements, cmd.ErrOrStderr())
		}
	}
	if len(flags.placements) == 0 {
		return badInput{fmt.Errorf("nothing to plan; give --placements some of %s", scenarioPlacements())}
	}
	placements, err := placement.ParseAll(s, flags.placements)
	if err != nil {
		return badInput{err}
	}

	var lines []planLine
	var failures []error
	for _, p := range placements {
		line, err := planAndPredict(cmd.Context(), s, p, flags)
		if cmd.Context().Err() != nil {
			return run.ErrInterrupted
		}
		lines = append(lines, line)
		if err != nil {
			failures = append(failures, badInput{err})
		}
		if line.planFigures == nil {
			continue
		}
		for _, broken := range line.violations {
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s breaks a limit: %s\n", line.Placement, broken)
		}
		if line.TimedOut {
			fmt.Fprintln(cmd.ErrOrStderr(), "note:", line.timeNote())
		}
	}
	curve, err := tradeOff(cmd.Context(), s, lines, flags)
	if cmd.Context().Err() != nil {
		return run.ErrInterrupted
	}
	if failures = append(failures, err); flags.asJSON {
		return errors.Join(append(failures, writeJSON(cmd.OutOrStdout(), lines...))...)
	}
	return errors.Join(append(failures, writePlanText(cmd.OutOrStdout(), s, lines, curve))...)
}

func scenarioPlacements() string {
	return strings.Join(append(planner.Placements(), planner.Tuned), ", ")
}

// plannedOnly leaves out the placements that Storm decides, and says so.
func plannedOnly(placements []string, notes io.Writer) []string {
	return slices.DeleteFunc(slices.Clone(placements), func(name string) bool {
		if placement.IsDrawn(name) {
			fmt.Fprintf(notes, "note: %s is decided by Storm at run time, so it has no plan; 'fogstorm emulate' measures it\n", name)
		}
		return placement.IsDrawn(name)
	})
}

// A planLine is the outcome for one problem and placement: a plan, or else an error.
type planLine struct {
	Format    int    `json:"format,omitempty"` // of a plan
	Name      string `json:"name"`
	Placement string `json:"placement"`
	*planFigures
	Error string `json:"error,omitempty"`

	draws *record.Draws // for one of Storm's own schedulers, which has no plan
}

type planFigures struct {
	planner.Result
	Seconds float64 `json:"seconds"` // spent planning
	predictedFigures
	TradeOff []tradeOffPoint `json:"trade_off,omitempty"` // on tuned's line

	violations []string // the limits of devices and operators that the plan breaks
	cost       float64  // what tuned minimises: predicted ms / (1 + beta × share checked)
}

// planOne times the planning, and returns a line even if it fails.
func planOne(name, placement string, plan func() (planner.Result, error)) (planLine, error) {
	line, start := planLine{Name: name, Placement: placement}, time.Now()
	result, err := plan()
	if err != nil {
		line.Error = err.Error()
		return line, err
	}
	line.Format, line.planFigures = record.Format, &planFigures{Result: result, Seconds: time.Since(start).Seconds(), predictedFigures: unpredicted}
	return line, nil
}

// timeNote is for a plan whose exact placement ran out of time.
func (l planLine) timeNote() string {
	return fmt.Sprintf("%s ran out of time on %s: its best plan has F = %.4g, and none is below %.4g; raise --time-limit to narrow that",
		l.Placement, l.Name, l.F, *l.Bound)
}

// writeJSON writes each value on a line.
func writeJSON[T any](w io.Writer, values ...T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, v := range values {
		if err := encoder.Encode(v); err != nil {
			return err
		}
	}
	return nil
}
