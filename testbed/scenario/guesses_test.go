package scenario

import (
	"strings"
	"testing"
)

const standInSpout = "{name: lines, at: gw, rate: 5/s}"

// fluxJob parses a job without a jar, of a spout and a bolt, and checks that its resolved form says the same.
func fluxJob(t *testing.T, bolt, more, amendment string) *Scenario {
	t.Helper()
	saveJobFile(t, "job.yaml", "spouts: [{id: lines, className: a.Lines}]\nbolts: [{id: it, "+bolt+"}]\n"+
		"streams: [{from: lines, to: it, grouping: {type: SHUFFLE}}]\n"+more)
	return resolvedAlike(t, mustParseJob(t, "{flux: job.yaml}", standInSpout+", {name: it, "+amendment+"}"))
}

func resolvedAlike(t *testing.T, s *Scenario) *Scenario {
	t.Helper()
	again, err := Parse("resolved.yaml", s.Resolved())
	if err != nil {
		t.Fatal(err)
	}
	said := func(s *Scenario) []any { return []any{s.Job, s.Guesses(), s.HiddenWaits(), s.Limits()} }
	same(t, "the resolved scenario", said(again), said(s))
	return s
}

func wantPhrases(t *testing.T, what string, got []string, want string) {
	t.Helper()
	if all := strings.Join(got, "\n"); !strings.Contains(all, want) || want == "" && all != "" {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestOnlyCostsThatNoCodeSettlesAreGuesses(t *testing.T) {
	inProject(t)
	wantPhrases(t, "a stand-in", fluxJob(t, "className: a.B", "", "").Guesses(), `no work is given for "it"`)
	wantPhrases(t, "a free stand-in", fluxJob(t, "className: a.B", "", "work: 0ms").Guesses(), "")
	wantPhrases(t, "own code", resolvedAlike(t, mustParseJob(t, ownJar, ownSpout)).Guesses(), "")
	wantPhrases(t, "a replaced bolt", resolvedAlike(t, mustParseJob(t, ownJar, ownSpout+", {name: split, replace: true}")).Guesses(), `no work is given for "split"`)
}

func TestHiddenWaits(t *testing.T) {
	inProject(t)
	const ticks = "config: {topology.tick.tuple.freq.secs: 5}"
	for _, c := range [][4]string{
		{"className: a.windows.Plain", "", "", ""},
		{"className: a.Sum, configMethods: [{name: withTumblingWindow, args: [{ref: size}]}]", "", "", "in a window"},
		{"className: a.Store, configMethods: [{name: withBatchSize, args: [9]}]", "", "", "ticks or batches"},
		{"className: org.apache.storm.hdfs.bolt.HdfsBolt", "", "", "its class is"},
		{"className: a.Plain", ticks, "", "ticks or batches"},
		{"className: a.Plain", ticks, "holds: false", ""},
		{"className: a.Plain", "", "holds: true", "holds tuples back"},
	} {
		wantPhrases(t, strings.Join(c[:3], " "), fluxJob(t, c[0], c[1], c[2]).HiddenWaits(), c[3])
	}

	ticking := mustParseJob(t, "{jar: job.jar, main: a.Job, conf: {topology.tick.tuple.freq.secs: 5}}", ownSpout)
	same(t, "bolts with ticks and state", len(ticking.HiddenWaits()), 2)
	for spout, want := range map[string]bool{ownSpout: true, "{name: lines, at: gw, since: sent}": false} {
		s, err := Parse("s.yaml", append(jobScenario("{jar: job.jar, main: a.Job}", spout), "services: [{name: mqtt, image: mosquitto, at: gw}]"...))
		if err != nil {
			t.Fatal(err)
		}
		same(t, spout+" looks for a time", s.FindsTime(s.operator("lines")), want)
	}
}

func TestABoltWithOneInstanceStaysWhole(t *testing.T) {
	inProject(t)
	for c, want := range map[[2]string]bool{{"", ""}: true, {"", "single: false"}: false, {"", "parallelism: 2"}: false, {"parallelism: 2", ""}: false} {
		same(t, c[0]+c[1], fluxJob(t, "className: a.B, "+c[0], "", c[1]).operator("it").Single, want)
	}
	saveJobFile(t, "job.yaml", "spouts: [{id: lines, className: a.L}]\nbolts: [{id: it, className: a.B}]\nstreams: [{from: lines, to: it, grouping: {type: SHUFFLE}}]")
	if _, err := parseJob(t, "{flux: job.yaml}", "{name: lines, at: gw, rate: 100/s}, {name: it, work: 9ms}"); err == nil || !strings.Contains(err.Error(), "single: false") {
		t.Errorf("a bolt that fits only if it is split: got %v, want that remedy", err)
	}
}

func TestASinkHasLimitsOfItsOwn(t *testing.T) {
	inProject(t)
	same(t, "an imported sink's", fluxJob(t, "className: a.B", "", "require: {p99.9: 9ms}").Limits(), []string{"p99.9: 9ms for it"})
	const job = soleDevice + "- {name: in, at: d, rate: 1/s}\n- {name: stop, inputs: in, require: {p95: 2ms, lost: 0%}}\n"
	s := resolvedAlike(t, parse(t, job+"require: {p99.9: 1s}"))
	same(t, "limits", s.Limits(), []string{"p99.9: 1s", "p95: 2ms for stop", "lost: 0% for stop"})
	wantMistakes(t, job+"- {name: log, inputs: stop}", "4: only a sink has limits")
}
