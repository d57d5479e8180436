package cli

import (
	"io"
	"testing"
)

// BenchmarkPlanDiamond times the command, with its predictions and its trade-off curve.
func BenchmarkPlanDiamond(b *testing.B) {
	for b.Loop() {
		if status := Main([]string{"plan", "diamond"}, io.Discard, io.Discard); status != exitDone {
			b.Fatalf("exit status %d", status)
		}
	}
}
