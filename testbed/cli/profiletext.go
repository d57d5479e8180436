package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/profile"
)

// writeProfileText shows a profile. saved is empty if no scenario was written.
func writeProfileText(out io.Writer, name, saved string, p *profile.Profile) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s, profiled for %v\n\nOPERATOR\tTUPLES\tRATE\tWORK\tWAIT\tSELECTIVITY\tSIZE\tMEMORY\n", name, p.Duration)
	var shares []string
	doubts := slices.Clone(p.Doubts)
	for _, o := range p.Operators {
		title := o.Name
		if o.Replaced {
			title += " (replaced)"
		}
		fmt.Fprintf(w, "%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\n", title, o.Tuples,
			profileCell(o.Rate, "%g/s", 0), profileCell(inUnit(o.Work, time.Millisecond), "%gms", o.WorkMargin),
			profileCell(inUnit(o.Wait, time.Millisecond), "%gms", 0), profileCell(o.Selectivity, "%g", o.SelectivityMargin),
			profileCell(inUnit(o.Size, 1), "%.0fB", 0), profileCell(inUnit(o.Memory, model.MiB), "%.0fMiB", 0))
		for _, input := range slices.Sorted(maps.Keys(o.Takes)) {
			shares = append(shares, fmt.Sprintf("%s takes %g for each tuple that %s emits.", o.Name, o.Takes[input], input))
		}
		if o.Anchors != nil {
			shares = append(shares, fmt.Sprintf("Ackers track what %s emits in %g tuple trees on average.", o.Name, *o.Anchors))
		}
		if o.KeyShares != nil {
			shares = append(shares, fmt.Sprintf("The keys of %s: %s.", o.Name, commonestKeys(o.KeyShares)))
		}
		for _, doubt := range o.Doubts {
			doubts = append(doubts, o.Name+": "+doubt)
		}
	}
	fmt.Fprintln(w, "\n± is the error of sampling alone. Measuring may add up to 0.1ms to work.")
	if shares != nil {
		fmt.Fprintf(w, "\n%s\n", strings.Join(shares, "\n"))
	}
	if doubts != nil {
		fmt.Fprintf(w, "\nDoubts:\n- %s\n", strings.Join(doubts, "\n- "))
	}
	if saved != "" {
		fmt.Fprintf(w, "\nThe figures are in %s; give that to plan, emulate or validate.\n", saved)
	}
	return w.Flush()
}

func profileCell(value *float64, format string, margin float64) string {
	switch {
	case value == nil:
		return "-"
	case margin < 0.005:
		return fmt.Sprintf(format, *value)
	}
	return fmt.Sprintf(format+" ±%.0f%%", *value, 100*margin)
}

func inUnit[T time.Duration | model.Bytes](value *T, unit T) *float64 {
	if value == nil {
		return nil
	}
	return new(float64(*value) / float64(unit))
}

func commonestKeys(shares map[string]float64) string {
	const shown = 5
	keys := slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b)) })
	var parts []string
	for _, key := range keys[:min(len(keys), shown)] {
		parts = append(parts, fmt.Sprintf("%q %.3g%%", key, 100*shares[key]))
	}
	if len(keys) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(keys)-shown))
	}
	return strings.Join(parts, ", ")
}

func writeProfileJSON(w io.Writer, name, saved string, p *profile.Profile) error {
	type operator struct {
		Name              string             `json:"name"`
		Replaced          bool               `json:"replaced"`
		Tuples            int                `json:"tuples"`
		Rate              *float64           `json:"rate"`
		Work              *float64           `json:"work_ms"`
		WorkMargin        *float64           `json:"work_margin"`
		Wait              *float64           `json:"wait_ms"`
		Selectivity       *float64           `json:"selectivity"`
		SelectivityMargin *float64           `json:"selectivity_margin"`
		Size              *model.Bytes       `json:"size_bytes"`
		Memory            *float64           `json:"memory_mib"`
		Takes             map[string]float64 `json:"takes"`
		KeyShares         map[string]float64 `json:"key_shares"`
		Anchors           *float64           `json:"anchors,omitempty"`
		Doubts            []string           `json:"doubts"`
	}
	all := struct {
		Format    int        `json:"format"`
		Scenario  string     `json:"scenario"`
		Seconds   float64    `json:"seconds"`
		Out       *string    `json:"out"`
		Doubts    []string   `json:"doubts"`
		Operators []operator `json:"operators"`
	}{Format: 1, Scenario: name, Seconds: p.Duration.Seconds(), Doubts: append([]string{}, p.Doubts...)}
	if saved != "" {
		all.Out = &saved
	}
	for _, o := range p.Operators {
		line := operator{
			Name: o.Name, Replaced: o.Replaced, Tuples: o.Tuples, Rate: o.Rate, Work: inUnit(o.Work, time.Millisecond), Wait: inUnit(o.Wait, time.Millisecond),
			Selectivity: o.Selectivity, Size: o.Size, Memory: inUnit(o.Memory, model.MiB), Takes: o.Takes, KeyShares: o.KeyShares, Doubts: append([]string{}, o.Doubts...),
		}
		line.Anchors = o.Anchors
		if o.Work != nil {
			line.WorkMargin = &o.WorkMargin
		}
		if o.Selectivity != nil {
			line.SelectivityMargin = &o.SelectivityMargin
		}
		all.Operators = append(all.Operators, line)
	}
	return writeJSON(w, all)
}
