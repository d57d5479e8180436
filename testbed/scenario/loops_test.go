package scenario

import (
	"fmt"
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/testbed/jar"
	"fogstorm/workloads"
)

// shapesFlux has a loop with a way out, a self-loop without one, a spout that nobody reads and a bolt that gets only ticks.
const shapesFlux = `spouts: [{id: lines, className: a.Lines}, {id: unread, className: a.Lines}]
bolts:
  - {id: store, className: a.Store}
  - {id: pong, className: a.Pong}
  - {id: ping, className: a.Ping, parallelism: 2}
  - {id: metrics, className: a.Metrics, onHeapMemoryLoad: 30}
streams:
  - {from: lines, to: ping, grouping: {type: SHUFFLE}}
  - {from: ping, to: pong, grouping: {type: SHUFFLE}}
  - {from: pong, to: ping, grouping: {type: FIELDS, args: [id]}}
  - {from: ping, to: store, grouping: {type: SHUFFLE, streamId: done}}
  - {from: store, to: store, grouping: {type: SHUFFLE}}
  - {from: __system, to: metrics, grouping: {type: SHUFFLE, streamId: __tick}}
`

const fedShapes = "{name: lines, at: cloud, rate: 10/s}"

func wantSameAgain(t *testing.T, s *Scenario) {
	t.Helper()
	again, err := Parse("s.yaml", s.Resolved())
	if err != nil {
		t.Fatalf("%s\n%v", s.Resolved(), err)
	}
	same(t, "the job that is read back", again.Job, s.Job)
	same(t, "its warnings", again.Warnings, s.Warnings)
}

func TestEveryShapeOfAFluxFile(t *testing.T) {
	inProject(t)
	saveJobFile(t, "shapes.yaml", shapesFlux)
	s := mustParseJob(t, "{flux: shapes.yaml}", fedShapes+`, {name: ping, work: 1ms}, {name: pong, work: 1ms, takes: {ping: 0.75}},
		{name: store, work: 1ms, selectivity: 0.5, takes: {ping: 0.25}}`)
	same(t, "loops", s.Job.Loops(), [][]string{{"ping", "pong"}, {"store"}})
	same(t, "rates", s.Job.InputRates(), map[string]float64{"lines": 10, "ping": 40, "pong": 30, "store": 20, "unread": 0, "metrics": 0})
	same(t, "the scope of keys that come back", s.operator("ping").Scope(), model.FleetScope)
	same(t, "the unread spout's device", s.operator("unread").At, map[string]float64{"cloud": 1})
	same(t, "the ticked bolt's device", s.operator("metrics").At, map[string]float64{"cloud": 1})
	same(t, "its memory", s.operator("metrics").Memory, 30*model.MiB)
	same(t, "flows", fmt.Sprint(s.Job.Flows()), "[{lines store 10 map[]} {lines pong 10 map[]}]")
	same(t, "what keeps it from a pass", len(s.Guesses())+len(s.HiddenWaits()), 0)
	same(t, "sensors", len(workloads.Sensors(s.Fleet, s.Job, 1)), 1)
	wantSameAgain(t, s)

	guessed := mustParseJob(t, "{flux: shapes.yaml}", fedShapes+", {name: metrics, only: gw, memory: 0MiB}")
	same(t, "the device that only gives", guessed.operator("metrics").At, map[string]float64{"gw": 1})
	same(t, "the guessed laps of store", guessed.Job.InputRates()["store"], 20.0)
	wantJobWarning(t, guessed, `"store" leads back to "store", which is assumed to get 0.5`)
	wantSameAgain(t, guessed)

	for entry, want := range map[string]string{
		"{name: store, takes: {store: 1}}":      "its loop never ends",
		"{name: pong, deliver: gw}":             "is in a loop",
		"{name: ping, key_scope: device}":       "may take a key",
		"{name: metrics, selectivity: 2}":       "no spout feeds this one",
		"{name: metrics, at: [gw, cloud]}":      "name one device",
		"{name: unread, require: {p99: 100ms}}": "has no latency",
	} {
		if _, err := parseJob(t, "{flux: shapes.yaml}", fedShapes+", "+entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestALoopThatOnlyTicksDrive(t *testing.T) {
	inProject(t)
	reading := func(from string) []workloads.Edge {
		return []workloads.Edge{{From: from, Stream: "default", Grouping: workloads.ShuffleGrouping}}
	}
	job := &jar.Submission{Thrift: []byte{1}, Topology: submitted().Topology}
	job.Components = append(job.Components,
		workloads.Component{Name: "answer", Parallelism: 1, Inputs: reading("ask")},
		workloads.Component{Name: "ask", Parallelism: 1, Inputs: reading("answer"), Ticks: true, State: "its field due"})
	s, err := parseSubmitted(t, job, ownJar, ownSpout+", {name: ask, rate: 3/s}")
	if err != nil {
		t.Fatal(err)
	}
	same(t, "it stays", s.operator("ask").Stays() && s.operator("ask").Bolt, true)
	same(t, "the rate into answer", s.Job.InputRates()["answer"], 3.0)
	same(t, "hidden waits", len(s.HiddenWaits()), 0)
	wantSameAgain(t, s)
	if _, err := parseSubmitted(t, job, ownJar, ownSpout+", {name: ask, replace: true}"); err == nil || !strings.Contains(err.Error(), "its own code") {
		t.Errorf("replacing it gives %v", err)
	}
}

func TestFluxLoadsCountWithoutAJar(t *testing.T) {
	inProject(t)
	saveJobFile(t, "loads.yaml", `spouts: [{id: lines, className: a.Lines}]
bolts: [{id: model, className: a.Model, parallelism: 2, cpuLoad: 20, onHeapMemoryLoad: 100, offHeapMemoryLoad: 50}]
streams: [{from: lines, to: model, grouping: {type: SHUFFLE}}]`)
	s := mustParseJob(t, "{flux: loads.yaml}", fedShapes)
	same(t, "memory", s.operator("model").Memory, 300*model.MiB)
	same(t, "work", s.operator("model").Work.String(), "40ms")
	wantPhrases(t, "guesses", s.Guesses(), "all the CPU that the Flux file reserves")
	wantSameAgain(t, s)

	given := mustParseJob(t, "{flux: loads.yaml}", fedShapes+", {name: model, work: 1ms, memory: 5MiB}")
	same(t, "what the scenario gives", fmt.Sprint(given.operator("model").Work, given.operator("model").Memory.MiB()), "1ms 5")
}

func TestAWarningNamesAPlaceholderThatHasNoValue(t *testing.T) {
	inProject(t)
	saveJobFile(t, "shapes.yaml", shapesFlux+"config:\n  http.agent.name: \"${http-agent-name}\"\n")
	wantJobWarning(t, mustParseJob(t, "{flux: shapes.yaml}", fedShapes), "${http-agent-name} has no value; set http-agent-name")
}

func TestAWaitAtTheEndOfALoopKeepsAJobFromPassing(t *testing.T) {
	inProject(t)
	job := submitted()
	last := &job.Components[len(job.Components)-1]
	last.Inputs = append(last.Inputs, workloads.Edge{From: last.Name, Stream: "default", Grouping: workloads.ShuffleGrouping})
	s, err := parseSubmitted(t, job, ownJar, ownSpout+", {name: cache, holds: true}")
	if err != nil {
		t.Fatal(err)
	}
	wantPhrases(t, "hidden waits", s.HiddenWaits(), "inside a loop")
}
