package scenario

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/testbed/dryrun"
	"fogstorm/workloads"
)

// MaxKeyShares is the most keys that key_shares may list.
const MaxKeyShares = 200

// ownRouting says, of each grouping that a plan must leave alone, what it does.
var ownRouting = map[workloads.Grouping]string{
	workloads.GlobalGrouping: "sends every tuple to one instance",
	workloads.AllGrouping:    "sends every tuple to each instance",
	workloads.DirectGrouping: "lets the sender choose the instance",
	workloads.CustomGrouping: "chooses the instance by the job's own code",
}

// An Edge is a stream of an imported job, and what a plan does with it.
type Edge struct {
	workloads.Edge
	To   string
	Key  []string // the fields whose values a plan keeps together; nil if it may send any tuple anywhere
	Left string   // why it stays as the job has it; empty if it follows the plan's shares
}

// Edges returns those of an imported job, in the order of the operators that read them.
func (s *Scenario) Edges() (all []Edge) {
	for _, o := range s.Job.Operators {
		if !o.Imported {
			continue
		}
		for _, e := range edges(s.Topology.component(o.Name)) {
			edge := Edge{Edge: e, To: o.Name}
			switch does := ownRouting[e.Grouping]; {
			case does != "":
				edge.Left = "it " + does
			case o.Single:
				edge.Left = quote(o.Name) + " is not split, as " + s.Unsplit(o)
			case s.Topology.Submission == nil:
				edge.Key = o.Key // a stand-in has one key for all its inputs, or none
			case e.Grouping == workloads.FieldsGrouping:
				edge.Key = e.Fields
			}
			all = append(all, edge)
		}
	}
	return all
}

// Unsplit says why an imported operator stays on one device, or returns "".
func (s *Scenario) Unsplit(o model.Operator) string {
	if !o.Imported || !o.Single {
		return ""
	}
	c := s.Topology.component(o.Name)
	return cmp.Or(wiredSingle(c), statefulSingle(c, o), givenSingle(c, o), "the scenario says single")
}

// wiredSingle says why the job's wiring forbids splitting a bolt, or returns "".
func wiredSingle(c workloads.Component) string {
	for _, e := range edges(c) {
		if does := ownRouting[e.Grouping]; does != "" {
			return fmt.Sprintf("its %s grouping from %s %s", e.Grouping, quote(e.From), does)
		}
	}
	if c.Capped {
		return "its own settings limit its instances"
	}
	return ""
}

// statefulSingle says why a bolt's one instance may need to see every tuple, or returns "". A stand-in has no state.
func statefulSingle(c workloads.Component, o model.Operator) string {
	if !o.Own || c.State == "" || c.Parallelism > 1 || byFields(c) {
		return ""
	}
	return "its one instance may keep state (" + c.State + ")"
}

// oneInstance is why a bolt without any sign of state stays whole.
const oneInstance = "the job gives it one instance"

// givenSingle returns oneInstance if neither the job nor the scenario gives a bolt more, and else "".
// Its author may count on one instance seeing every tuple, in ways that no look at its class can rule out.
func givenSingle(c workloads.Component, o model.Operator) string {
	if c.Parallelism > 1 || o.Parallelism > 1 {
		return ""
	}
	return oneInstance
}

func byFields(c workloads.Component) bool {
	return !slices.ContainsFunc(edges(c), func(e workloads.Edge) bool { return e.Grouping != workloads.FieldsGrouping })
}

// split decides whether and how a plan may spread a bolt over devices, without changing what the job computes.
func (p *parser) split(c workloads.Component, f fields, o *model.Operator) {
	if byFields(c) {
		o.Key = edges(c)[0].Fields
	}
	wired, stateful := wiredSingle(c), statefulSingle(c, *o)
	switch said := f.get("single"); {
	case said != nil:
		if o.Single = p.flag(said, "single"); !o.Single && wired != "" {
			p.fail(said, "%s cannot be split, as %s; remove single", quote(c.Name), wired)
		}
	case stateful != "" && wired == "" && o.Parallelism > 1:
		p.fail(f.get("parallelism"), "more instances of %s may change its results, as %s; remove parallelism, or add single: false if they do not", quote(c.Name), stateful)
	default:
		o.Single = wired != "" || stateful != "" || givenSingle(c, *o) != ""
	}
}

// keyShares reads how a keyed bolt's tuples fall to its keys.
func (p *parser) keyShares(n *yaml.Node, o model.Operator) {
	before := len(p.mistakes)
	var keys []dryrun.Key
	sum := 0.0
	for _, e := range p.mapEntries(n, "key_shares", "{north: 0.7, south: 0.3}") {
		value, _ := p.number(e.value, "the share", share)
		if sum += value; value > 0 {
			keys = append(keys, dryrun.Key{Text: e.key.Value, Share: value})
		}
	}
	const rounding = 0.02 // of up to 200 shares
	switch {
	case n == nil || len(p.mistakes) > before:
	case o.Key == nil:
		p.fail(n, "key_shares is for a bolt whose inputs are all grouped by fields; remove it")
	case len(keys) > MaxKeyShares:
		p.fail(n, "key_shares has %d keys, and a hash spreads more than %d well enough; remove it", len(keys), MaxKeyShares)
	case math.Abs(sum-1) > rounding:
		p.fail(n, "the shares in key_shares sum to %.4g; list every key, so that they sum to 1 (100%%)", sum)
	default:
		for i := 0; i < len(keys) && math.Abs(sum-1) > shareSlack; i++ {
			keys[i].Share /= sum
		}
		slices.SortFunc(keys, func(a, b dryrun.Key) int { return strings.Compare(a.Text, b.Text) })
		p.topology.keyShares[o.Name] = keys
	}
}

// edgeSurprises lists the edges that plans leave alone.
func (s *Scenario) edgeSurprises() (warnings []string) {
	for _, o := range s.Job.Operators {
		why := s.Unsplit(o)
		if why == "" || why == oneInstance {
			continue
		}
		c := s.Topology.component(o.Name)
		var left []string
		for _, e := range edges(c) {
			left = append(left, fmt.Sprintf("%s (%s)", quote(e.From), e.Grouping))
		}
		text := fmt.Sprintf("plans keep %s on one device, and leave its input from %s as it is, since %s", quote(o.Name), strings.Join(slices.Compact(left), " and "), why)
		if why == statefulSingle(c, o) {
			text += "; if splitting it changes no result, give it single: false"
		}
		warnings = append(warnings, text)
	}
	if text := s.keptWhole(); text != "" {
		warnings = append(warnings, text)
	}
	return warnings
}

// keptWhole tells of the bolts that stay whole only as they have one instance, and how to change that. Without any, it returns "".
func (s *Scenario) keptWhole() string {
	var names []string
	for _, o := range s.Job.Operators {
		if s.Unsplit(o) == oneInstance {
			names = append(names, o.Name)
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("plans do not split %s, as the job gives each one instance; where splitting changes no result, give the bolt single: false", quoteAll(names))
}
