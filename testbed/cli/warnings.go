package cli

import (
	"context"
	"sync"

	"github.com/spf13/cobra"

	"fogstorm/reports/analysis"
)

// saidKey is the context's key for the warnings that the command has printed.
type saidKey struct{}

// rememberingWarnings returns a context for a command, under which each warning is printed once.
func rememberingWarnings(ctx context.Context) context.Context {
	return context.WithValue(ctx, saidKey{}, new(sync.Map))
}

// saidBy returns the set of the warnings that a command has printed.
func saidBy(cmd *cobra.Command) *sync.Map {
	if ctx := cmd.Context(); ctx != nil {
		if said, ok := ctx.Value(saidKey{}).(*sync.Map); ok {
			return said
		}
	}
	return new(sync.Map)
}

// printWarnings prints those that are not empty, and that the command has not printed yet.
func printWarnings(cmd *cobra.Command, warnings ...string) {
	said := saidBy(cmd)
	for _, warning := range warnings {
		if _, repeated := said.LoadOrStore(warning, true); !repeated && warning != "" {
			cmd.PrintErrln("warning:", warning)
		}
	}
}

// withoutSaid returns copies of the summaries without the notes that the command has printed as warnings.
// The reports in a run's folder keep them all.
func withoutSaid(cmd *cobra.Command, runs []*analysis.Summary) []*analysis.Summary {
	said := saidBy(cmd)
	return convert(runs, func(s *analysis.Summary) *analysis.Summary {
		shown := *s
		shown.Doubts = filter(s.Doubts, func(doubt string) bool {
			_, repeated := said.Load(doubt)
			return !repeated
		})
		return &shown
	})
}
