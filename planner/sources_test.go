package planner

import (
	"slices"
	"strings"
	"testing"

	"fogstorm/planner/model"
)

func TestTrustWeighsDQ(t *testing.T) {
	p := line(0, 1)
	p.Quality = &Quality{Resources: Resources{CPU: 1}}
	p.Operators = []Operator{source("a", 0, on{"d0": 1}), source("b", 0.8, on{"d1": 1})}
	p.Operators[1].Trust = new(3.0)
	wantNear(t, "DQ", mustPlace(t, p, "equality").DQ, (1+3*0.2)/4)
}

func TestChecksOnChildren(t *testing.T) {
	p := line(0, 1, 2)
	p.Quality = &Quality{Resources: Resources{CPU: 1}, Children: true}
	p.Operators = []Operator{source("in", 0.7, on{"d0": 1}), step("a", "in", 0.2), step("b", "in", 0.4)}

	apart := model.Shares{"in": {"d0": 1}, "a": {"d1": 1}, "b": {"d2": 1}}
	r := mustScore(t, p, apart)
	wantNear(t, "DQ, the mean over the children,", r.DQ, (0.8+0.6)/2)
	wantShares(t, "checked", r.Checked["in"], on{"d1": 0.8, "d2": 0.6})
	if !slices.Equal(r.OnChildren, []string{"in"}) {
		t.Errorf("OnChildren = %v, want the source", r.OnChildren)
	}

	r = mustScore(t, p, model.Shares{"in": {"d0": 1}, "a": {"d1": 1}, "b": {"d1": 1}})
	if !near(r.DQ, 0.3) || r.OnChildren != nil {
		t.Errorf("DQ = %v on the children of %v, want the source's own 0.3, as they share 0.4 between two", r.DQ, r.OnChildren)
	}

	p.Quality.Share = new(0.1)
	wantShares(t, "a fixed share", mustScore(t, p, apart).Checked["in"], on{"d0": 0.1})
}

func TestSourcesThatMayMove(t *testing.T) {
	for _, c := range []struct {
		name, place string
		cpu         float64
		forbid      []string
		want        on
	}{
		{"even", Uniform, 0.1, []string{"d0"}, on{"d1": 1.0 / 3, "d2": 1.0 / 3, "d3": 1.0 / 3}},
		{"even, beside a fixed source", Uniform, 2, []string{"d0"}, on{"d1": 0.45, "d2": 0.45, "d3": 0.1}},
		{"by cost", InverseCost, 0.1, []string{"d0"}, on{"d1": 4.0 / 7, "d2": 2.0 / 7, "d3": 1.0 / 7}},
		{"by cost, the nearest full", InverseCost, 2, []string{"d0"}, on{"d1": 0.5, "d2": 0.4, "d3": 0.1}},
		{"at no cost", InverseCost, 0.1, nil, on{"d0": 1}},
		{"at no cost, and more", InverseCost, 2, []string{"d3"}, on{"d0": 0.5, "d1": 1.0 / 3, "d2": 1.0 / 6}},
	} {
		p := line(0, 1, 2, 4)
		p.Operators = []Operator{
			{Name: "in", Place: c.place, Resources: Resources{CPU: c.cpu}, Forbid: c.forbid},
			source("fixed", 0.8, on{"d3": 1}), step("out", "in", 0, "d1", "d2", "d3"),
		}
		wantShares(t, c.name, mustPlace(t, p, "equality").Shares["in"], c.want)
	}
}

func TestMalformedSources(t *testing.T) {
	for want, o := range map[string]Operator{
		`its place is "near"`:     {Place: "near"},
		"both shares and a place": {Place: Uniform, Shares: on{"d0": 1}},
		"forbids every device":    {Place: Uniform, Forbid: []string{"d0"}},
		"its trust is -1":         {Place: Uniform, Trust: new(-1.0)},
		"trust sums to 0":         {Place: Uniform, Trust: new(0.0)},
		"short of CPU by 0.5":     {Place: Uniform, Resources: Resources{CPU: 1.5}},
	} {
		p := line(0)
		p.Operators = []Operator{o}
		if err := p.Fit(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}
