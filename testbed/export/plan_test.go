package export

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/scenario"
)

const gateways = `
name: mills
acking: true
devices: [{name: gw, count: 3, cpu: 1, memory: 1GiB}, {name: fog, cpu: 4, memory: 4GiB}]
network: {delay: 1ms}
operators:
  - {name: sensors, at: gw, rate: 30/s, keys: 30, only: fog}
  - {name: score, inputs: [sensors], key: sensor}
  - {name: store, inputs: [score]}
`

func TestAnExportCarriesRoutesInstancesAndAckers(t *testing.T) {
	s, err := scenario.Parse("mills.yaml", []byte(gateways))
	must(t, err)
	third := map[string]float64{"gw-1": 1.0 / 3, "gw-2": 1.0 / 3, "fog": 1.0 / 3}
	plan := model.Plan{
		Shares: model.Shares{"sensors": third, "score": third, "store": {"fog": 1}},
		Routes: map[string]model.Route{
			"sensors": {From: model.Shares{"gw-1": {"gw-1": 1}, "gw-2": {"gw-2": 1}, "gw-3": {"fog": 1}}},
			"score":   {Local: true},
			"store":   {From: model.Shares{"gw-1": {"fog": 1}, "gw-2": {"fog": 1}, "fog": {"fog": 1}}},
		},
		Instances: map[string]map[string]int{"store": {"fog": 3}},
		Ackers:    []string{"gw-1", "gw-2", "fog"},
	}
	e, err := FromScenario(s, "tuned", plan, nil, "")
	must(t, err)
	dir := t.TempDir()
	must(t, e.Write(dir))

	var got planFile
	must(t, json.Unmarshal([]byte(read(t, dir, plansDir, "mills.json")), &got))
	// The first release's plug-in reads no format, and refuses a share below zero.
	if guard := slices.Collect(maps.Values(got.Checked[record.FormatGuard])); len(guard) != 1 || guard[0] >= 0 {
		t.Errorf("nothing in %v stops a plug-in that knows no routes", got.Checked)
	}
	if file, err := placement.ReadFile(filepath.Join(dir, plansDir, "mills.json")); err != nil || len(file.Checked) > 0 {
		t.Errorf("read as a plan file, it checks %v, with the error %v", file.Checked, err)
	}
	got.Reassign, got.Checked = nil, nil
	if got.Format != 2 || !reflect.DeepEqual(got.Plan, plan) || len(e.Objections) != 1 {
		t.Errorf("format %d, plan %+v, objections %q", got.Format, got.Plan, e.Objections)
	}
	text := read(t, dir, Instructions)
	wantAll(t, text, "store: 100% on fog in 3 instances", "ackers run on gw-1, gw-2, fog.", "to score: tuples stay on their sender's device",
		"to store from gw-1, gw-2: 100% to fog", "to store from fog: tuples stay", "The spout sensors on fog reads the sensors of gw-3.",
		"each key of score come from one device", "\n  - score to store (shuffle)\n", "gw-3.yaml (runs nothing until")
	if strings.Contains(text, "one acker a worker") {
		t.Errorf("the instructions contradict the plan's ackers:\n%s", text)
	}
}

func TestObjectionsToCountsAndMovedSpouts(t *testing.T) {
	counted := func(operator string, count int) func(*model.Operator, *model.Plan) {
		return func(o *model.Operator, p *model.Plan) {
			o.Parallelism = count
			p.Shares[operator] = map[string]float64{"no": 1}
			p.Instances = map[string]map[string]int{operator: {"no": count}}
		}
	}
	moved := func(allowed ...string) func(*model.Operator, *model.Plan) {
		return func(o *model.Operator, p *model.Plan) {
			o.At, o.Allowed = map[string]float64{"gw": 1}, allowed
			p.Routes = map[string]model.Route{"keys": {From: model.Shares{"gw": {"no": 1}}}}
		}
	}
	for name, c := range map[string]struct {
		operator  string
		change    func(*model.Operator, *model.Plan)
		objection string
	}{
		"counts carry a parallelism": {"spread", counted("spread", 5), ""},
		"and a lower one":            {"spread", counted("spread", 2), ""},
		"but split no single bolt": {"join", func(o *model.Operator, p *model.Plan) {
			o.Single = true
			counted("join", 2)(o, p)
		}, "the plan gives join 2 instances, which the plug-in refuses while the job has 1"},
		"a spout that may leave": {"keys", moved("gw", "no"), ""},
		"a spout that may not":   {"keys", moved(), "runs the spout keys on no, away from its sensors"},
	} {
		s, plan := *imported, model.Plan{Shares: imported.Job.AllOn("no")}
		s.Job.Operators = slices.Clone(s.Job.Operators)
		c.change(&s.Job.Operators[s.Job.Index(c.operator)], &plan)
		got := strings.Join(recordOf(&s).objections(plan), "\n")
		if (got == "") != (c.objection == "") || !strings.Contains(got, c.objection) {
			t.Errorf("%s: objections %q, want %q", name, got, c.objection)
		}
	}
}

func TestADescribedSpoutLeavesItsSensorsOnlyWithTheScenariosWord(t *testing.T) {
	for _, c := range []struct{ keys, device, objection string }{
		{"at: gw-1", "gw-1", ""},
		{"at: gw-1", "fog", "runs the spout sensors on fog, away from its sensors"},
		{"at: gw", "gw-1", "runs the spout sensors on gw-1, away from its sensors"},
		{"at: gw, only: fog", "fog", ""},
		{"at: gw, forbid: gw-2", "fog", ""},
	} {
		s, err := scenario.Parse("mills.yaml", []byte(strings.NewReplacer("at: gw", c.keys, ", only: fog", "").Replace(gateways)))
		must(t, err)
		plan := model.Plan{Shares: model.Shares{"sensors": {c.device: 1}, "score": {"fog": 1}, "store": {"fog": 1}}}
		e, err := FromScenario(s, "plan.json", plan, nil, "")
		must(t, err)
		got := strings.Join(e.Objections[1:], "\n")
		if (got == "") != (c.objection == "") || !strings.Contains(got, c.objection) || !slices.Equal(Foreseen(s, plan), e.Objections[1:]) {
			t.Errorf("%s, read on %s: objections %q, foreseen %q, want %q", c.keys, c.device, got, Foreseen(s, plan), c.objection)
		}
	}
}
