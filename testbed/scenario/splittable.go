package scenario

import (
	"fmt"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// Splittable returns the spouts, and the bolts with one instance, of which the scenario says that more
// instances are safe. The plug-in adds none to any other. The list is never nil.
func (s *Scenario) Splittable() []string {
	names := []string{}
	for _, o := range s.Job.Operators {
		if s.splittable(o) {
			names = append(names, o.Name)
		}
	}
	return names
}

func (s *Scenario) splittable(o model.Operator) bool {
	switch {
	case s.copyable[o.Name]:
		return true
	case !o.Imported && o.IsSource():
		return len(o.At) > 1 // the description itself has it on several devices
	case !o.Imported:
		return !o.Single
	}
	own := s.Topology.component(o.Name).Parallelism
	if o.IsSource() {
		return o.Parallelism > own
	}
	return !o.Single && min(own, o.Parallelism) == 1
}

// MayStandBy reports whether a plan may give an operator idle instances. Even an idle one
// connects to what its code connects to and acts on ticks, so one that is not split needs "standby: true".
func (s *Scenario) MayStandBy(o model.Operator) bool {
	return !o.IsSource() && (!o.Single || s.copyable[o.Name])
}

// standby reads whether a bolt that is not split may have idle instances.
func (p *parser) standby(f fields, o model.Operator) {
	n := f.get("standby")
	on := p.flag(n, "standby")
	if n != nil && !on && !o.Single {
		p.fail(n, "%s may be split, and so may have standbys; add single: true, or remove standby", quote(o.Name))
	}
	if on && o.Single {
		p.allowCopies(o.Name)
	}
}

// spoutInstances faults an imported spout that is on more devices than it has instances,
// unless the scenario says that this is safe. Each further instance might emit all of the data.
func (p *parser) spoutInstances(c workloads.Component, f fields, o *model.Operator) {
	said := f.get("single")
	switch {
	case said == nil:
	case p.flag(said, "single"):
		p.fail(said, "a spout runs where its at says; remove single, and name one device there")
	case c.Capped:
		p.fail(said, "%s cannot be split, as its own settings limit its instances; remove single", quote(c.Name))
	default:
		p.allowCopies(c.Name)
		if o.Own { // Storm's own placements also keep it on each of its devices
			o.Parallelism = max(o.Parallelism, len(o.At))
		}
	}
	if said != nil || len(o.At) <= o.Parallelism {
		return
	}
	remedy := fmt.Sprintf("name fewer, or add parallelism: %d if each instance reads data of its own", len(o.At))
	if c.Capped {
		remedy = "name fewer, as its own settings limit its instances"
	}
	p.fail(f.get("at"), "the spout %s has a parallelism of %d, and at names %d devices, so a cluster would run more copies of it, and each might emit everything; %s",
		quote(c.Name), o.Parallelism, len(o.At), remedy)
}

func (p *parser) allowCopies(operator string) {
	if p.copyable == nil {
		p.copyable = map[string]bool{}
	}
	p.copyable[operator] = true
}
