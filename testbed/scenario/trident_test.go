package scenario

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/testbed/jar"
	"fogstorm/workloads"
)

const (
	tridentJar   = "{jar: job.jar, main: a.Job, zookeeper: cloud}"
	tridentSpout = "{name: spout-s, at: gw}"
)

// tridentJob is wired as Trident wires a stream that is counted by a key, with a DRPC stream that queries the counts.
func tridentJob() *jar.Submission {
	const master, coordinator = "$mastercoord-bg0", "$spoutcoord-spout-s"
	in := func(from, stream string, grouping workloads.Grouping, fields ...string) workloads.Edge {
		return workloads.Edge{From: from, Stream: stream, Grouping: grouping, Fields: fields}
	}
	direct, fields := workloads.DirectGrouping, workloads.FieldsGrouping
	return &jar.Submission{Thrift: []byte{1}, Conf: map[string]json.RawMessage{}, Topology: workloads.Topology{Components: []workloads.Component{
		{Name: master, Spout: true, Parallelism: 1, Capped: true},
		{Name: coordinator, Parallelism: 1, Capped: true, Inputs: []workloads.Edge{in(master, "$batch", workloads.GlobalGrouping)}},
		{Name: "b-0", Parallelism: 1, Inputs: []workloads.Edge{in("b-1", "$coord-bg1", direct), in("b-1", "s3", workloads.CustomGrouping)}},
		{Name: "b-1", Parallelism: 8, Inputs: []workloads.Edge{
			in(master, "$commit", workloads.AllGrouping), in("spout-q0", "$coord-bg1", direct), in("spout-q0", "s2", fields, "word"),
			in("spout-s", "$coord-bg0", direct), in("spout-s", "s1", fields, "word"),
		}},
		{Name: "spout-q0", Spout: true, Parallelism: 1, Class: drpcSpoutClass, Streams: map[string][]string{"$coord-bg1": nil, "s2": {"word"}}},
		{Name: "spout-s", Parallelism: 2, Class: "a.OpaquePartitionedTridentSpoutExecutor",
			Inputs: []workloads.Edge{in(coordinator, "$batch", workloads.AllGrouping)}},
	}}}
}

func mustParseTrident(t *testing.T, imports, operators string) *Scenario {
	t.Helper()
	s, err := parseSubmitted(t, tridentJob(), imports, operators)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTridentsComponentsGetTheirRoles(t *testing.T) {
	inProject(t)
	s := mustParseTrident(t, tridentJar, tridentSpout)
	onGateway := map[string]float64{"gw": 1}
	for _, want := range []struct {
		name   string
		part   model.Trident
		inputs []string
		home   map[string]float64
	}{
		{"$mastercoord-bg0", model.Trident{Role: model.MasterCoordinator, Pending: 1, ZooKeeper: "cloud"}, nil, onGateway},
		{"$spoutcoord-spout-s", model.Trident{Role: model.SpoutCoordinator}, []string{"$mastercoord-bg0"}, onGateway},
		{"spout-s", model.Trident{Role: model.TridentSpout, Partitioned: true, Uneven: true}, []string{"$spoutcoord-spout-s"}, onGateway},
		{"b-1", model.Trident{Role: model.TridentBolt, Commits: true, Uneven: true}, []string{"spout-s"}, nil},
		{"spout-q0", model.Trident{Role: model.DRPCOnly}, nil, onGateway},
		{"b-0", model.Trident{Role: model.DRPCOnly}, []string{"spout-q0"}, nil},
	} {
		o := operatorNamed(s, want.name)
		same(t, want.name+"'s part", o.Trident, want.part)
		same(t, want.name+"'s inputs", o.Inputs, want.inputs)
		same(t, want.name+"'s home", o.Home(), want.home)
		same(t, want.name+" may be split or copied", slices.Contains(s.Splittable(), want.name) || s.MayStandBy(o), false)
	}
	same(t, "flows", s.Job.Flows(), []model.Flow{{Source: "$mastercoord-bg0", Sink: "b-1", Readings: 1000.0 / 501}})
	same(t, "calls of the spout's tasks for each batch", operatorNamed(s, "spout-s").Taken("$spoutcoord-spout-s"), 2)
}

func TestTridentsSettingsGiveThePaceOfItsBatches(t *testing.T) {
	inProject(t)
	conf := "{jar: job.jar, main: a.Job, conf: {topology.trident.batch.emit.interval.millis: 99, topology.max.spout.pending: 5}}"
	master := operatorNamed(mustParseTrident(t, conf, tridentSpout+`, {name: "$mastercoord-bg0", at: cloud}`), "$mastercoord-bg0")
	same(t, "rate", master.Rate, 10)
	same(t, "pending", master.Trident.Pending, 5)
	same(t, "at", master.At, map[string]float64{"cloud": 1})
}

func TestWhatTridentsEmulationLacksKeepsItFromPassing(t *testing.T) {
	inProject(t)
	waits := mustParseTrident(t, "{jar: job.jar, main: a.Job}", tridentSpout).HiddenWaits()
	if len(waits) != 2 || !strings.Contains(waits[0], "import.zookeeper") || !strings.Contains(waits[1], `{name: "spout-q0", rate: 0/s}`) {
		t.Errorf("the hidden waits are %q", waits)
	}
	s := mustParseTrident(t, tridentJar, tridentSpout+", {name: spout-q0, rate: 0/s}")
	same(t, "hidden waits", s.HiddenWaits(), nil)

	text := s.Resolved()
	again, err := Parse("s.yaml", text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	same(t, "the job of the resolved scenario", again.Job, s.Job)
	same(t, "its hidden waits", again.HiddenWaits(), nil)

	again.Topology.Submission.Thrift = []byte("sr" + tridentWindow)
	wantPhrases(t, "with a window", again.HiddenWaits(), "one of Trident's windows")
}

func TestWhatWouldChangeATridentJobIsRefused(t *testing.T) {
	inProject(t)
	for _, c := range []struct{ imports, operators, want string }{
		{tridentJar, "", `write {name: "spout-s", at: "gw"}`},
		{tridentJar, "{name: spout-s, at: [gw, cloud]}", "all tasks of \"spout-s\" run on one device"},
		{tridentJar, "{name: spout-s, at: gw, rate: 5/s}", "emits when a batch is started"},
		{tridentJar, "{name: spout-s, at: gw, replace: true}", "replace is not for this component of a Trident job"},
		{tridentJar, tridentSpout + ", {name: b-1, parallelism: 4}", "keeps the 8 tasks"},
		{tridentJar, tridentSpout + ", {name: b-1, single: false}", "stays whole on one device"},
		{tridentJar, tridentSpout + ", {name: b-1, standby: true}", "standby is not for this component"},
		{tridentJar, tridentSpout + ", {name: spout-q0, rate: 5/s}", "no DRPC server"},
		{"{jar: job.jar, main: a.Job, conf: {topology.acker.executors: 0}}", tridentSpout, "has no ackers"},
		{"{jar: job.jar, main: a.Job, zookeeper: moon}", tridentSpout, "moon"},
	} {
		if _, err := parseSubmitted(t, tridentJob(), c.imports, c.operators); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %s: got %v, want %q", c.imports, c.operators, err, c.want)
		}
	}
	_, err := parseJob(t, "{jar: job.jar, main: a.Plain, zookeeper: gw}", ownSpout)
	if err == nil || !strings.Contains(err.Error(), "zookeeper is for a Trident job") {
		t.Errorf("a plain job with a ZooKeeper: got %v", err)
	}
}
