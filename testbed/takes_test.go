package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/testbed/jar/jartest"
)

func TestJavaMakesThePredictorsCopies(t *testing.T) {
	home := jartest.Install(t)
	var cases strings.Builder
	var want []string
	for _, shares := range [][]float64{{0.6, 0.4}, {0.1, 0.2, 0.3}, {0.7, 0.7}, {0.25, 1, 2.5, 0}} {
		job := model.Job{Operators: []model.Operator{{Name: "in"}}}
		for i, share := range shares {
			job.Operators = append(job.Operators, model.Operator{Name: strconv.Itoa(i), Inputs: []string{"in"}, Takes: map[string]float64{"in": share}})
		}
		outlets, before := ownOutlets(job, job.Operators[0]), 0.0
		for i, share := range shares {
			out := outlets[slices.IndexFunc(outlets, func(o outlet) bool { return o.Stream == streamOf("in", job.Operators[i+1]) })]
			for draw := 0.003; draw < 1; draw += 0.01 {
				fmt.Fprintln(&cases, out.Share, out.Before, draw)
				want = append(want, strconv.Itoa(model.Copies(share, before, draw)))
			}
			before += share
		}
	}
	jars, _ := filepath.Glob(filepath.Join(home, "lib-worker", "*.jar")) // fails only on a bad pattern
	path := strings.Join(append(jars, jartest.Build(t, "testdata/outlets", jars...)), ":")
	java := exec.Command(filepath.Join(home, "jre", "bin", "java"), "-Xmx64m", "-cp", path, "fogstorm.operator.RunOutlets")
	java.Stdin, java.Stderr = strings.NewReader(cases.String()), os.Stderr
	out, err := java.Output()
	if got := strings.Fields(string(out)); err != nil || !slices.Equal(got, want) {
		t.Errorf("copies %v, %v\nwant %v", got, err, want)
	}
}

func TestSharesThatSumToOneGetEachReadingOnce(t *testing.T) {
	s := parse(t, `
network: {delay: 1ms}
operators:
  - {name: in, at: a, rate: 200/s, values: {id: {labels: 1000000000}}}
  - {name: most, inputs: [in], takes: {in: 0.7}}
  - {name: rest, inputs: [in], takes: {in: 0.3}}
  - {name: left, inputs: [most], takes: {most: 0.5}}
  - {name: right, inputs: [most], takes: {most: 0.5}}
  - {name: all, inputs: [left, right, rest], kind: parse}
run: {placements: ["on:a"], repeats: 1, duration: 3s}
`)
	summary := measure(t, s, nil)
	for sample := range last(summary.Placements[0]).Samples.All() {
		if sample.Outcome != reports.Done {
			t.Fatalf("reading %d is %v, so it went to no successor", sample.N, sample.Outcome)
		}
	}
	results, ids := resultsOf(t, summary.Run)["all"], map[float64]bool{}
	for _, result := range results {
		ids[*result["id"]] = true
	}
	between(t, "results", len(results), 600, 1e6)
	between(t, "readings that went to two successors", len(results)-len(ids), 0, 0)
}
