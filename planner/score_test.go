package planner

import (
	"slices"
	"strings"
	"testing"

	"fogstorm/planner/model"
)

// The example of the paper's section 2.3. It only assumes its DQs; here the last
// operator and the checks compete for d0, so that they come out as it says.
func TestScoreGivesThePapersExample(t *testing.T) {
	p := &Problem{
		Beta:    1,
		Quality: &Quality{Resources: Resources{CPU: 1}},
		Cost:    [][]float64{{0, 1.5, 2}, {1.5, 0, 1}, {2, 1, 0}},
		Devices: []Device{{"d0", Resources{CPU: 0.9}}, {"d1", Resources{CPU: 9}}, {"d2", Resources{CPU: 9}}},
		Operators: []Operator{
			source("op0", 0, on{"d0": 0.8, "d1": 0.2}),
			{Name: "op1", Inputs: []string{"op0"}, Selectivity: new(1.5)},
			step("op2", "op1", 2),
		},
	}
	for _, c := range []struct {
		last, checked  on
		latency, dq, f float64
	}{
		{on{"d0": 0.3, "d1": 0.4, "d2": 0.3}, on{"d0": 0.375, "d1": 1}, 1.74, 0.5, 1.16},
		{on{"d1": 0.4, "d2": 0.6}, on{"d0": 1, "d1": 1}, 2.37, 1, 1.185},
	} {
		r := mustScore(t, p, model.Shares{"op0": {"d0": 0.8, "d1": 0.2}, "op1": {"d0": 0.7, "d2": 0.3}, "op2": c.last})
		wantNear(t, "latency", r.Latency, c.latency)
		wantNear(t, "DQ", r.DQ, c.dq)
		wantNear(t, "F", r.F, c.f)
		wantShares(t, "checked", r.Checked["op0"], c.checked)
	}
}

func TestLinksAreCountedForEachSender(t *testing.T) {
	p := line(0, 0, 0)
	p.Alpha = 10
	p.Operators = []Operator{source("in", 0, on{"d0": 0.5, "d1": 0.5}), step("out", "in", 0)}
	// d0 opens one link and d1 two; the edge costs two, and not three.
	r := mustScore(t, p, model.Shares{"in": {"d0": 0.5, "d1": 0.5}, "out": {"d0": 0.5, "d1": 0, "d2": 0.5}})
	wantNear(t, "latency", r.Latency, 20)
}

func TestSourcesTakeWhatIsLeftInOrder(t *testing.T) {
	p := line(0)
	p.Quality = &Quality{Resources: Resources{CPU: 0.6}}
	p.Operators = []Operator{source("a", 0.2, on{"d0": 1}), source("b", 0, on{"d0": 1})}
	p.Operators[1].Quality = &Resources{CPU: 0.8}
	r := mustPlace(t, p, "equality")
	wantNear(t, "checked of a", r.Checked["a"]["d0"], 1)
	wantNear(t, "checked of b", r.Checked["b"]["d0"], 0.25)
	wantNear(t, "DQ", r.DQ, 0.625)
}

func TestQualityWithoutANeed(t *testing.T) {
	p := line(0)
	p.Operators = []Operator{source("in", 1, on{"d0": 1})}
	if r := mustPlace(t, p, "equality"); r.DQ != 0 || len(r.Checked) != 0 {
		t.Errorf("without checks, DQ = %v and checked = %v, want nothing", r.DQ, r.Checked)
	}
	p.Quality = &Quality{}
	wantNear(t, "DQ of free checks on a full device", mustPlace(t, p, "equality").DQ, 1)
}

func TestScoreAcceptsWhatViolationsReports(t *testing.T) {
	p := line(0, 5)
	p.Units.CPU = "cores"
	p.Quality = &Quality{Resources: Resources{CPU: 0.1}}
	p.Operators = []Operator{source("in", 0.5, on{"d0": 1}), step("out", "in", 1, "d1")}
	shares := model.Shares{"in": {"d1": 1}, "out": {"d0": 0.25, "d1": 0.75}}

	r := mustScore(t, p, shares)
	wantNear(t, "latency", r.Latency, 1.25)
	wantShares(t, "checked", r.Checked["in"], on{"d1": 0})
	want := []string{
		"0% of source in runs on d0, where 100% of its readings arise",
		"100% of source in runs on d1, where 0% of its readings arise",
		"75% of out runs on d1, where it is not allowed",
		"d1 is short of CPU by 0.25 cores: its operators need 1.25 cores and it offers 1 cores",
	}
	if got := p.Violations(shares); !slices.Equal(got, want) {
		t.Errorf("Violations = %q, want %q", got, want)
	}
}

func TestScoreRefusesWhatIsNoPlan(t *testing.T) {
	p := line(0, 5)
	p.Operators = []Operator{source("in", 0, on{"d0": 1})}
	for want, shares := range map[string]model.Shares{
		`unknown operator "x"`:        {"in": {"d0": 1}, "x": {"d0": 1}},
		`unknown device "d9"`:         {"in": {"d9": 1}},
		`no shares for operator "in"`: {},
		`sum to 0.9, not 1`:           {"in": {"d0": 0.9}},
		`share on "d1" is -1`:         {"in": {"d0": 2, "d1": -1}},
	} {
		if _, err := p.Score(shares); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Score(%v): error %v, want %q", shares, err, want)
		}
		if got := p.Violations(shares); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("Violations(%v) = %q, want %q", shares, got, want)
		}
	}
}
