package planner

import (
	"strings"
	"testing"
)

func TestFitNamesTheCause(t *testing.T) {
	for want, spoil := range map[string]func(p *Problem){
		"the fleet is short of CPU by 0.6 cores":  func(p *Problem) { p.Operators[1].CPU = 3 },
		"the fleet is short of memory by 212 MiB": func(p *Problem) { p.Operators[1].RAM = 512 },
		"d0 is short of memory by 20 MiB":         func(p *Problem) { p.Operators[0].RAM = 120 },
		"d0 is short of CPU by 0.1 cores: it offers 1 cores, " +
			"against 1.1 cores for its share of in and the checks on 50% of the readings": func(p *Problem) {
			p.Quality = &Quality{Resources: Resources{CPU: 1.2}, Share: new(0.5)}
		},
		"the devices allowed to mid and out (d0 and d1) are short of CPU by 0.3 cores": func(p *Problem) {
			p.Operators[1], p.Operators[2] = step("mid", "in", 1, "d2"), step("out", "mid", 0.8, "d0", "d2")
		},
		"out is allowed on no device": func(p *Problem) { p.Operators[2].Forbid = []string{"d0", "d1", "d2"} },
		"the closest plan is short of CPU on d2 by 0.2 cores": func(p *Problem) {
			p.Devices[1].Resources, p.Devices[2].Resources = Resources{CPU: 2, RAM: 40}, Resources{RAM: 900}
			p.Operators[1] = Operator{Name: "mid", Inputs: []string{"in"}, Resources: Resources{CPU: 1, RAM: 50}, Forbid: []string{"d0"}}
		},

		"no devices":                     func(p *Problem) { p.Devices = nil },
		"no operators":                   func(p *Problem) { p.Operators = nil },
		"alpha is -1":                    func(p *Problem) { p.Alpha = -1 },
		"threshold is 90":                func(p *Problem) { p.Threshold = 90 },
		"share checked is 2":             func(p *Problem) { p.Quality = &Quality{Share: new(2.0)} },
		"cost has 2 rows for 3 devices":  func(p *Problem) { p.Cost = p.Cost[:2] },
		`"d1": its row of cost has 0`:    func(p *Problem) { p.Cost[1] = nil },
		`"d1": its costs must be finite`: func(p *Problem) { p.Cost[1][0] = -1 },
		`two devices are named "d0"`:     func(p *Problem) { p.Devices[1].Name = "d0" },
		`two operators are named "in"`:   func(p *Problem) { p.Operators[1].Name = "in" },
		`"out": unknown input "x"`:       func(p *Problem) { p.Operators[2].Inputs = []string{"x"} },
		`"mid" lead to a cycle`:          func(p *Problem) { p.Operators[1].Inputs = []string{"in", "out"} },
		`"mid": it needs inputs`:         func(p *Problem) { p.Operators[1].Inputs = nil },
		`"mid": cpu, ram and`:            func(p *Problem) { p.Operators[1].CPU = -1 },
		`only a source takes shares`:     func(p *Problem) { p.Operators[1].Shares = on{"d0": 1} },
		`forbid names unknown device`:    func(p *Problem) { p.Operators[1].Forbid = []string{"x"} },
		`"d0", which it forbids`:         func(p *Problem) { p.Operators[0].Forbid = []string{"d0"} },
	} {
		p := line(0, 1, 2)
		p.Units = Units{CPU: "cores", RAM: "MiB"}
		p.Operators = []Operator{source("in", 0.5, on{"d0": 1}), step("mid", "in", 0.1), step("out", "mid", 0.1)}
		if err := p.Fit(); err != nil {
			t.Fatal(err)
		}
		spoil(p)
		_, placeErr := Place(t.Context(), p, "equality", Options{})
		for _, err := range []error{p.Fit(), placeErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error %v, want %q", err, want)
			}
		}
	}
}
