package trace

import (
	"os"
	"path/filepath"
	"testing"

	"fogstorm/planner/model"
)

// BenchmarkOutline reads a file of nearly 16 MiB, the largest that is read whole before a run.
func BenchmarkOutline(b *testing.B) {
	text := timedRows(450_000, false, "21.53 degrees", "\n")
	path := filepath.Join(b.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		f, err := Open(model.Trace{File: path, Time: []string{"t"}})
		if err == nil {
			_, err = f.Outline()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
