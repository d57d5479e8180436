package placement

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/testbed/scenario"
)

const fiveDevices = `
devices:
  - {name: a, cpu: 1, memory: 1GiB}
  - {name: b, cpu: 1, memory: 1GiB}
  - {name: c, cpu: 1, memory: 1GiB}
  - {name: d, cpu: 1, memory: 1GiB}
  - {name: "Küche $1", cpu: 0.2, memory: 384MiB}
`

// tiny is the small device.
const tiny = "Küche $1"

// parse reads a scenario on those devices. Each further argument is a plan, for the file plan1.json and so on.
func parse(t *testing.T, rest string, plans ...string) *scenario.Scenario {
	t.Helper()
	return parseWhole(t, fiveDevices+rest, plans...)
}

func between[T ~float64 | ~int | ~int64](t *testing.T, what string, got, low, high T) {
	t.Helper()
	if inside := got >= low && got <= high; !inside { // NaN is not
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}

// parseWhole is parse for a whole scenario.
func parseWhole(t testing.TB, text string, plans ...string) *scenario.Scenario {
	t.Helper()
	dir := t.TempDir()
	for i, plan := range plans {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("plan%d.json", i+1)), []byte(plan), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	s, err := scenario.Parse(filepath.Join(dir, "test.yaml"), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mentions(t *testing.T, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s does not say %q: %s", what, word, text)
		}
	}
}

const smallJob = `
network: {delay: 10ms}
operators:
  - {name: in, at: {a: 0.75, b: 0.25}, rate: 100/s}
  - {name: busy, inputs: [in], work: 3ms}
  - {name: large, inputs: [busy], memory: 200MiB}
  - {name: told, inputs: [large], parallelism: 4}
quality: {checks: [completeness], beta: 2}
`
