package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

const twoSites = `sites: [{name: north}, {name: south}]
devices: [{name: n, count: 2, site: north, cpu: 1, memory: 1GiB}, {name: s, count: 2, site: south, cpu: 1, memory: 1GiB}]
network: {delay: 10ms}
operators:
`

func TestScopesOfKeys(t *testing.T) {
	t.Parallel()
	file := saveRows(t, "id,sensor,x", 120, func(n int) string { return fmt.Sprint(n%8, ",", n%3, ",", n) })
	const a = "- {name: a, at: [n, s], rate: 8/s, keys: 8, values: {x: {mean: 1, spread: 1}, room: {labels: 2}}}\n"
	recorded := func(name, at, keys string) string {
		return fmt.Sprintf("- {name: %s, at: %s, rate: 8/s, trace: {file: %s%s}}\n", name, at, file, keys)
	}
	second := func(keys string) string { return "- {name: b, rate: 8/s, " + keys + "}\n" }
	via := func(keys string) string { return a + "- {name: m, inputs: a, " + keys + "}\n" }
	const device, site, fleet = model.DeviceScope, model.SiteScope, model.FleetScope
	for _, c := range []struct {
		before, keys string
		want         model.KeyScope
	}{
		{a, "inputs: a, key: sensor", device},
		{a, "inputs: a, key: [room, sensor]", device},
		{a, "inputs: a, key: room", fleet},
		{a, "inputs: a, key: room, key_scope: site", site},
		{a, "inputs: a, key: sensor, key_scope: fleet", fleet},
		{a, "inputs: a, key: reading", device},
		{via("kind: parse, split: true"), "inputs: m, key: sensor", device},
		{via("kind: parse, split: true, fields: [x, sensor]"), "inputs: m, key: sensor", fleet},
		{via("kind: filter, where: {sensor: [0, 3]}"), "inputs: m, key: sensor", device},
		{via("kind: filter, where: {sensor: [0, 3]}, blank: true"), "inputs: m, key: sensor", fleet},
		{via("kind: smooth, key: room"), "inputs: m, key: sensor", device},
		{via("kind: smooth, key: room, fields: sensor"), "inputs: m, key: sensor", fleet},
		{via("kind: aggregate, key: sensor, window: 2"), "inputs: m, key: sensor", device},
		{via("kind: aggregate, key: room, window: 2, fields: sensor"), "inputs: m, key: sensor", fleet},
		{via("kind: aggregate, key: sensor, window: 1s"), "inputs: m, key: reading", fleet},
		{via("work: 1ms"), "inputs: [a, m], key: sensor", device},
		{a + second("at: [n, s], keys: 8"), "inputs: [a, b], key: sensor", device},
		{a + second("at: n, keys: 2"), "inputs: [a, b], key: sensor", site},
		{a + second("at: [n, s], keys: 16"), "inputs: [a, b], key: sensor", fleet},
		{a + second("at: s") + "- {name: m, inputs: [a, b], kind: join, key: sensor}\n", "inputs: m, key: sensor", device},
		{a + second("at: s") + "- {name: m, inputs: [a, b], kind: join, key: sensor}\n", "inputs: m, key: b.sensor", fleet},
		{recorded("a", "[n, s]", ", key: id"), "inputs: a, key: id", device},
		{recorded("a", "[n, s]", ", key: id"), "inputs: a, key: sensor", fleet},
		{recorded("a", "[n, s]", ""), "inputs: a, key: sensor", fleet},
		{recorded("a", "[n, s]", ", key: 1, columns: {meter: id, id: sensor}"), "inputs: a, key: meter", device},
		{recorded("a", "[n, s]", ", key: 1, columns: {meter: id, id: sensor}"), "inputs: a, key: id", fleet},
		{recorded("a", "n", ", key: id") + recorded("b", "n-1", ", key: id"), "inputs: [a, b], key: id", site},
		{recorded("a", "n", ", key: id") + recorded("b", "s", ", key: id"), "inputs: [a, b], key: id", fleet},
		{recorded("a", "n", ", key: id") + recorded("b", "n", ""), "inputs: [a, b], key: id", fleet},
	} {
		job := c.before + "- {name: out, " + c.keys + "}\n"
		s := parse(t, twoSites+job)
		same(t, job, s.operator("out").Scope(), c.want)
		same(t, job+"resolved", parse(t, string(s.Resolved())).Job, s.Job)
	}
}

func TestADerivedScopeIsWhatTheSensorsSend(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := twoSites + "- {name: out, inputs: [a, b], key: sensor}\n"
		for _, name := range []string{"a", "b"} {
			at := rapid.SampledFrom([]string{"n", "n-1", "n-2", "[n, s]", "{n-1: 0.7, n-2: 0.3}", "{n: 0.9, s-1: 0.1}"}).Draw(t, "at")
			text += fmt.Sprintf("- {name: %s, at: %s, rate: 4/s, keys: %d}\n", name, at, rapid.IntRange(4, 7).Draw(t, "keys"))
		}
		s, err := Parse("f.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		want, seen := model.DeviceScope, map[int][]int{} // the devices that sent each id
		for _, sensor := range workloads.Sensors(s.Fleet, s.Job, 7) {
			u := s.Fleet.Index(sensor.Device)
			for r := range sensor.Readings() {
				var body struct{ Sensor int }
				if json.Unmarshal(r.Body, &body) != nil || r.N == 10 {
					break
				}
				for _, v := range seen[body.Sensor] {
					if !s.Fleet.SameSite(u, v) {
						want = model.FleetScope
					} else if u != v && want == model.DeviceScope {
						want = model.SiteScope
					}
				}
				seen[body.Sensor] = append(seen[body.Sensor], u)
			}
		}
		if got := s.operator("out").Scope(); got != want {
			t.Fatalf("the scope is %s, and the readings show %s, in\n%s", got, want, text)
		}
	})
}

func TestNothingIsKnownOfAnImportedJobsKeys(t *testing.T) {
	inProject(t)
	const sensors = "{name: lines, at: gw, rate: 5/s, only: cloud}"
	for _, field := range []string{"word", model.SensorField, model.ReadingField} {
		saveJobFile(t, "conf/words.yaml", strings.Replace(wordsFlux, "[word]", "["+field+"]", 1))
		s := mustParseJob(t, "{"+fluxKeys+"}", sensors)
		same(t, "the scope of "+field, s.operator("count").Scope(), model.FleetScope)
		same(t, "the spout may leave", s.operator("lines").MayLeave(), true)
	}
	s := mustParseJob(t, "{"+fluxKeys+"}", sensors+", {name: count, key_scope: site}")
	same(t, "the scope that is given", parse(t, string(s.Resolved())).operator("count").Scope(), model.SiteScope)

	for operators, want := range map[string]string{
		ownSpout + ", {name: split, key_scope: device}": `"split" has no key`,
		"{name: lines, at: gw, only: cloud}":            "stays where its at says",
	} {
		if _, err := parseJob(t, ownJar, operators); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", operators, err, want)
		}
	}
}

func TestABoltWithKeysOnOneInputIsRoutedByThem(t *testing.T) {
	inProject(t)
	job := submitted()
	count := &job.Components[2]
	count.Parallelism = 2
	count.Inputs = append(count.Inputs, workloads.Edge{From: "lines", Stream: "default", Grouping: workloads.ShuffleGrouping})
	both := map[string]float64{"gw": 0.5, "cloud": 0.5}
	local := model.Plan{
		Shares: model.Shares{"lines": {"gw": 1}, "split": both, "count": both}, Routes: map[string]model.Route{"count": {Local: true}},
	}
	for given, want := range map[string]model.KeyScope{"": model.FleetScope, ", {name: count, key_scope: device}": model.DeviceScope} {
		s, err := parseSubmitted(t, job, ownJar, ownSpout+given)
		if err != nil {
			t.Fatal(err)
		}
		same(t, "the scope", s.operator("count").Scope(), want)
		same(t, "the scope that a run stores", parse(t, string(s.Resolved())).operator("count").Scope(), want)
		if err := s.Job.CheckKeys(s.Fleet, local); !errors.Is(err, model.ErrSplitKey) { // The keys of gw are on both devices.
			t.Errorf("a local route gives %v, want a split key", err)
		}
	}
}
