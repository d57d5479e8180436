package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/planner"
	"fogstorm/testbed"
	"fogstorm/testbed/scenario"
)

func planCommand() *cobra.Command {
	var (
		placements []string
		seed       uint64
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use:   "plan SCENARIO",
		Short: "Plan placements, and score them by the cost model, without running anything",
		Long: "Plan shows which share of each operator a placement puts on each device, and the plan's\n" +
			"value of the objective F. Placements: " + strings.Join(planner.Placements(), ", ") + ".\n\n" + scenarioHelp(),
		Example: "  fogstorm plan diamond\n  fogstorm plan plant.yaml --placements lp,spring --seed 7 --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := loadScenario(cmd, args[0])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("seed") {
				s.Run.Seed = seed
			}
			if !cmd.Flags().Changed("placements") {
				placements = plannedOnly(s.Run.Placements, cmd.ErrOrStderr())
			}
			if len(placements) == 0 {
				return badInput{fmt.Errorf("nothing to plan; give --placements some of %s", strings.Join(planner.Placements(), ", "))}
			}
			for _, placement := range placements {
				if err := s.CheckPlacement(placement); err != nil {
					return badInput{err}
				}
			}
			lines, planErr := planEach(cmd.Context(), s, placements)
			if asJSON {
				return errors.Join(planErr, writePlanJSON(cmd.OutOrStdout(), lines))
			}
			return errors.Join(planErr, writePlanText(cmd.OutOrStdout(), s, lines))
		},
	}
	cmd.Flags().StringSliceVar(&placements, "placements", nil, "placements to plan (default: those of the scenario's run)")
	cmd.Flags().Uint64Var(&seed, "seed", 0, "seed of the planner's random choices (default: that of the scenario's run)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object a line, one for each placement")
	return cmd
}

// plannedOnly leaves out the placements that Storm decides, and says so.
func plannedOnly(placements []string, notes io.Writer) []string {
	return slices.DeleteFunc(slices.Clone(placements), func(placement string) bool {
		if testbed.IsDrawn(placement) {
			fmt.Fprintf(notes, "note: %s is decided by Storm at run time, so it has no plan; 'fogstorm emulate' measures it\n", placement)
		}
		return testbed.IsDrawn(placement)
	})
}

// A planLine is the outcome for one placement: a plan, or else an error.
type planLine struct {
	Format    int    `json:"format,omitempty"` // of a plan
	Name      string `json:"name"`
	Placement string `json:"placement"`
	*planFigures
	Error string `json:"error,omitempty"`
}

type planFigures struct {
	planner.Result
	Seconds        float64  `json:"seconds"`          // spent planning
	PredictedP50MS *float64 `json:"predicted_p50_ms"` // null: the cost model predicts no milliseconds
	PredictedP99MS *float64 `json:"predicted_p99_ms"`
}

// planEach returns a line for each placement, whichever of them fail, and the failures.
func planEach(ctx context.Context, s *scenario.Scenario, placements []string) ([]planLine, error) {
	var lines []planLine
	var failures []error
	for _, placement := range placements {
		line := planLine{Name: s.Name, Placement: placement}
		if figures, err := planOne(ctx, s, placement); err != nil {
			line.Error = err.Error()
			failures = append(failures, err)
		} else {
			line.Format, line.planFigures = 1, figures
		}
		lines = append(lines, line)
	}
	return lines, errors.Join(failures...)
}

func planOne(ctx context.Context, s *scenario.Scenario, placement string) (*planFigures, error) {
	start := time.Now()
	result, err := testbed.Plan(ctx, s, placement)
	if err != nil {
		return nil, badInput{err}
	}
	return &planFigures{Result: result, Seconds: time.Since(start).Seconds()}, nil
}

func writePlanJSON(w io.Writer, lines []planLine) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// writePlanText shows each plan, and then their figures side by side.
func writePlanText(out io.Writer, s *scenario.Scenario, lines []planLine) error {
	lines = slices.DeleteFunc(slices.Clone(lines), func(l planLine) bool { return l.planFigures == nil })
	if len(lines) == 0 {
		return nil
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintf(w, "%s, placed by %s\n", line.Name, line.Placement)
		for _, o := range s.Job.Operators {
			var parts []string
			for _, d := range s.Fleet.Devices {
				if share := line.Shares[o.Name][d.Name]; share > 0 {
					part := fmt.Sprintf("%s %.3g%%", d.Name, 100*share)
					if checked, known := line.Checked[o.Name][d.Name]; known {
						part += fmt.Sprintf(" (%.3g%% checked)", 100*checked)
					}
					parts = append(parts, part)
				}
			}
			fmt.Fprintf(w, "  %s\t%s\n", o.Name, strings.Join(parts, ", "))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w, "PLACEMENT\tMODEL LATENCY\tCHECKED\tF")
	for _, line := range lines {
		fmt.Fprintf(w, "%s\t%.2f\t%.3g%%\t%.2f\n", line.Placement, line.Latency, 100*line.DQ, line.F)
	}
	fmt.Fprintln(w, "\nF = model latency / (1 + beta x share checked); lower is better. F is not milliseconds:")
	fmt.Fprintln(w, "it models the transfer of a batch. 'fogstorm emulate' measures what a reading takes.")
	return w.Flush()
}
