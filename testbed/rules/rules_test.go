// Package rules_test holds the rules that live in both Go and Java to the cases in testdata/cases.json.
//
// The Java is run on all of them here. So is the Go, but for three kinds that need a package's private parts: dryrun reads the cases
// of "operators", adapt those of "rows", and the package that writes the Java's settings those of "settings".
package rules_test

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/testbed/adapt"
	"fogstorm/testbed/jar/jartest"
)

const casesFile = "testdata/cases.json"

// load returns the cases of one kind.
func load[T any](t *testing.T, kind string) (cases T) {
	t.Helper()
	text, err := os.ReadFile(casesFile)
	if err != nil {
		t.Fatal(err)
	}
	var kinds map[string]json.RawMessage
	if err := json.Unmarshal(text, &kinds); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(kinds[kind], &cases); err != nil {
		t.Fatalf("the cases of %s: %v", kind, err)
	}
	return cases
}

func TestJava(t *testing.T) {
	home := jartest.Install(t)
	jars, _ := filepath.Glob(filepath.Join(home, "lib-worker", "*.jar")) // The pattern is well formed.
	classPath := strings.Join(append(jars, jartest.Build(t, "testdata/java", jars...)), ":")
	java := exec.CommandContext(t.Context(), filepath.Join(home, "jre", "bin", "java"),
		"-Xmx64m", "-cp", classPath, "fogstorm.rules.RunCases", casesFile)
	if out, err := java.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestFailover(t *testing.T) {
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }
	for _, c := range load[[]struct {
		Name         string
		Down         []string
		Shares, Want model.Shares
		Failover     *model.Failover
	}](t, "failover") {
		down := map[string]bool{}
		for _, device := range c.Down {
			down[device] = true
		}
		got := adapt.HandOver(c.Shares, c.Failover, down).Shares
		if !maps.EqualFunc(got, c.Want, func(a, b map[string]float64) bool { return maps.EqualFunc(a, b, near) }) {
			t.Errorf("%s: got %v, want %v", c.Name, got, c.Want)
		}
	}
}

func TestInstances(t *testing.T) {
	for _, c := range load[[]struct {
		Name        string
		Shares      map[string]float64
		Parallelism int
		Want        map[string]int
	}](t, "instances") {
		if got := (model.Operator{Imported: true, Parallelism: c.Parallelism}).Instances(c.Shares); !maps.Equal(got, c.Want) {
			t.Errorf("%s: got %v, want %v", c.Name, got, c.Want)
		}
	}
}

func TestCopies(t *testing.T) {
	for _, c := range load[[]struct {
		Takes, Draws []float64
		Want         [][]int
	}](t, "copies") {
		for i, draw := range c.Draws {
			var got []int
			before := 0.0
			for _, share := range c.Takes {
				got = append(got, model.Copies(share, before, draw))
				before += share
			}
			if !slices.Equal(got, c.Want[i]) {
				t.Errorf("%v with the draw %v: got %v, want %v", c.Takes, draw, got, c.Want[i])
			}
		}
	}
}
