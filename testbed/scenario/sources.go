package scenario

import (
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

var trust = quantity{units: fractionUnits, min: "0", max: "1000000", example: "2, to count twice"}

// A movingSource is a source that the planner spreads over the devices of its at.
type movingSource struct {
	place   string // planner.Uniform or planner.InverseCost
	devices []string
}

// trust returns a source's weight in the quality score, or nil if it has none.
func (p *parser) trust(f fields) *float64 {
	if value, ok := p.number(f.get("trust"), "trust", trust); ok {
		return &value
	}
	return nil
}

// checkTrust faults a job in which no source counts.
func (p *parser) checkTrust(all []declaration) {
	var last *yaml.Node
	for _, d := range all {
		if d.IsSource() && d.Weight() > 0 {
			return
		} else if d.IsSource() {
			last = d.fields.get("trust")
		}
	}
	if last != nil {
		p.fail(last, "every source has a trust of 0; give at least one more than that")
	}
}

// place notes a source that is free to move.
func (p *parser) place(f fields, o *model.Operator) {
	n := f.get("place")
	switch place, ok := p.scalar(n, "place"); {
	case !ok:
	case place != planner.Uniform && place != planner.InverseCost:
		p.fail(n, "unknown place %s; write %s or %s", quote(place), planner.Uniform, planner.InverseCost)
	case f.get("at") != nil && f.get("at").Kind == yaml.MappingNode:
		p.fail(n, "place chooses the shares, and at gives them too; remove place, or make at a list of devices")
	default:
		if p.moving == nil {
			p.moving = map[string]movingSource{}
		}
		p.moving[o.Name] = movingSource{place, slices.Sorted(maps.Keys(o.At))}
	}
}

// settle gives the sources that may move their shares, which depend on delays
// and rates, and then reports whether the job fits.
func (s *Scenario) settle() error {
	problem := s.Problem()
	for i := range problem.Operators {
		o := &problem.Operators[i]
		if m, moves := s.moving[o.Name]; moves {
			o.Shares, o.Place = nil, m.place
			o.Forbid = slices.DeleteFunc(s.Fleet.Names(), func(name string) bool { return slices.Contains(m.devices, name) })
		}
	}
	shares, err := problem.SourceShares()
	if err != nil {
		return err
	}
	for name := range s.moving {
		s.Job.Operators[s.Job.Index(name)].At = shares[name]
	}
	return s.Problem().Fit()
}
