package planner

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
)

func TestNewProblem(t *testing.T) {
	fleet := model.Fleet{
		Devices: []model.Device{{Name: "gw", CPU: 0.5, Memory: model.GiB}, {Name: "cloud", CPU: 2, Memory: 2 * model.GiB}},
		Links: [][]model.Link{
			{{}, {Delay: 20 * time.Millisecond, Bandwidth: 1e6}},
			{{Delay: 12 * time.Millisecond}, {}},
		},
	}
	job := model.Job{
		Operators: []model.Operator{
			{Name: "big", At: on{"gw": 1}, Rate: 10, Batch: 1, Size: 600, Selectivity: 1},
			{Name: "many", At: on{"gw": 1}, Rate: 40, Batch: 10, Size: 100, Selectivity: 1},
			{Name: "filter", Inputs: []string{"big", "many"}, Work: time.Millisecond, Selectivity: 0.5},
			{Name: "sink", Inputs: []string{"filter"}, Work: 4 * time.Millisecond, Memory: 64 * model.MiB, Allowed: []string{"cloud"}},
		},
		Quality: model.Quality{Checks: []string{"completeness"}, Work: 2 * time.Millisecond, Beta: 3},
	}
	p := NewProblem("plant", fleet, job, Params{})

	// The largest batch is 1000 bytes: 8 ms at 1 Mbit/s.
	if want := [][]float64{{0, 28}, {12, 0}}; !reflect.DeepEqual(p.Cost, want) {
		t.Errorf("cost = %v, want %v", p.Cost, want)
	}
	wantNear(t, "alpha", p.Alpha, 2)
	wantNear(t, "beta", p.Beta, 3)
	cores, memory := Capacity(fleet.Devices[0])
	if want := (Device{"gw", Resources{cores, memory.MiB()}}); p.Devices[0] != want {
		t.Errorf("device = %v, want %v", p.Devices[0], want)
	}
	wantNear(t, "cores to check many", p.Operators[1].Quality.CPU, 0.08)
	want := Operator{Name: "sink", Inputs: []string{"filter"}, Selectivity: new(0.0), Resources: Resources{0.1, 64}, Forbid: []string{"gw"}}
	if !reflect.DeepEqual(p.Operators[3], want) {
		t.Errorf("sink = %+v, want %+v", p.Operators[3], want)
	}

	p.Devices[1].RAM = 60
	if err := p.Fit(); err == nil || !strings.Contains(err.Error(), "memory by 4 MiB") ||
		!strings.Contains(err.Error(), "Storm's own use") {
		t.Errorf("Fit = %v, want the shortage in MiB and what a device offers", err)
	}

	job.Quality.Checks = nil
	if p := NewProblem("plant", fleet, job, Params{Alpha: new(0.0)}); p.Alpha != 0 || p.Quality != nil {
		t.Errorf("alpha = %v and quality = %v, want neither", p.Alpha, p.Quality)
	}
}

func TestCapacityIsNeverNegative(t *testing.T) {
	if cores, memory := Capacity(model.Device{CPU: 1e-6, Memory: model.KiB}); cores != 0 || memory != 0 {
		t.Errorf("Capacity of a tiny device = %v, %v, want 0, 0", cores, memory)
	}
}

func TestProblemLineSurvivesJSON(t *testing.T) {
	const text = `{"name":"example","alpha":0.5,"beta":1,"quality":{"cpu":1,"ram":100},"cost":[[0,1.5],[1.5,0]],` +
		`"devices":[{"name":"d0","cpu":4,"ram":900},{"name":"d1","cpu":7,"ram":700}],` +
		`"operators":[{"name":"op0","cpu":2,"ram":300,"shares":{"d0":0.8,"d1":0.2}},` +
		`{"name":"op1","inputs":["op0"],"selectivity":1.5,"cpu":3,"ram":400,"forbid":["d0"]}]}`
	var p Problem
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(p); err != nil || string(again) != text {
		t.Errorf("Marshal = %s, %v, want %s", again, err, text)
	}
	wantNear(t, "F", mustPlace(t, &p, "equality").F, (0.8*1.5+0.5)/2)
}
