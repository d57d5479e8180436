package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"fogstorm/testbed/scenario"
)

// recommended returns the best of the plans that keep up and break no limit of a device, or nil if there is none.
// One that meets the requirements comes first. Among equals, the lowest cost wins.
func recommended(lines []planLine) *planLine {
	usable := slices.DeleteFunc(slices.Clone(lines), func(l planLine) bool {
		return l.planFigures == nil || !l.P50.Finite() || len(l.Saturated) > 0 || len(l.violations) > 0
	})
	if len(usable) == 0 {
		return nil
	}
	fails := func(l planLine) int {
		if l.MeetsRequire != nil && !*l.MeetsRequire {
			return 1
		}
		return 0
	}
	best := slices.MinFunc(usable, func(a, b planLine) int { return cmp.Or(fails(a)-fails(b), cmp.Compare(a.cost, b.cost)) })
	return &best
}

// writeAdvice says which plan to take, what it is predicted to measure, and whether that meets the requirements.
func writeAdvice(w io.Writer, s *scenario.Scenario, lines []planLine) {
	best := recommended(lines)
	if best == nil {
		fmt.Fprint(w, "No plan is recommended: none of these is predicted to keep up within its devices' limits.\n\n")
		return
	}
	figures := fmt.Sprintf("a predicted median of %s and a p99 of %s", latencyText(best.P50), latencyText(best.P99))
	switch {
	case len(s.Limits()) == 0:
		fmt.Fprintf(w, "Recommended: %s, with %s.\nThe scenario has no \"require\" to hold it to.\n", best.Placement, figures)
	case best.MeetsRequire == nil:
		fmt.Fprintf(w, "Recommended: %s, with %s.\nWhether it meets \"require\" cannot be predicted; 'fogstorm validate' measures that.\n",
			best.Placement, figures)
	case *best.MeetsRequire:
		fmt.Fprintf(w, "Recommended: %s, with %s.\nIt is predicted to meet \"require\"; 'fogstorm validate' measures that.\n",
			best.Placement, figures)
	default:
		fmt.Fprintf(w, "No plan is recommended: none of these is predicted to meet \"require\" within its devices' limits.\n"+
			"The nearest is %s, with %s.\n", best.Placement, figures)
	}
	for _, l := range lines {
		if l.draws != nil && l.draws.P50 < best.P50 && latencyText(l.draws.P50) != latencyText(best.P50) {
			fmt.Fprintf(w, "Storm's own %s has a lower median, %s, but it keeps to no limit of the scenario.\n", l.Placement, latencyText(l.draws.P50))
		}
	}
	fmt.Fprintln(w)
}
