package adapt

import (
	"fmt"
	"maps"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// senders returns the devices that have a share of any of a bolt's inputs, sorted.
func senders(plan model.Plan, o model.Operator) (devices []string) {
	for _, input := range o.Inputs {
		devices = union(devices, holders(plan.Shares[input]))
	}
	return devices
}

// receivers returns the devices of a bolt that get tuples from a sender with that row. Listed keys go to theirs from every sender.
func receivers(plan model.Plan, o model.Operator, row map[string]float64) []string {
	return union(holders(row), slices.Collect(maps.Values(plan.Keys[o.Name])))
}

// routedBolts returns the operators that have a route, but for the sources, whose routes never change.
func (s Setting) routedBolts(plan model.Plan) []model.Operator {
	return filter(s.Job.Operators, func(o model.Operator) bool {
		_, routed := plan.Routes[o.Name]
		return routed && !o.IsSource()
	})
}

// tabled returns the same plan with a row for each sender of each routed bolt. A change of the shares then changes no
// row, as it would for a sender that follows them. The caller may set rows in the result.
func (s Setting) tabled(plan model.Plan) model.Plan {
	for _, o := range s.routedBolts(plan) {
		rows := map[string]map[string]float64{}
		maps.Copy(rows, plan.Routes[o.Name].From)
		for _, sender := range senders(plan, o) {
			rows[sender] = plan.RouteFrom(o, sender)
		}
		plan.Routes = with(plan.Routes, o.Name, model.Route{From: rows})
	}
	return plan
}

// totalled returns a tabled plan with the shares that its routes give, and with rows only for the devices that then send.
func (s Setting) totalled(plan model.Plan) model.Plan {
	plan.Shares = s.Job.Totals(plan)
	for _, o := range s.routedBolts(plan) {
		maps.DeleteFunc(plan.Shares[o.Name], func(_ string, share float64) bool { return share == 0 })
		rows := map[string]map[string]float64{}
		for _, sender := range senders(plan, o) {
			rows[sender] = plan.RouteFrom(o, sender)
		}
		plan.Routes = with(plan.Routes, o.Name, model.Route{From: rows})
	}
	return plan
}

// routeOf returns the route that has these rows. It is local if that says the same.
func routeOf(rows map[string]map[string]float64, shares map[string]float64) model.Route {
	for sender, row := range rows {
		if row[sender] != 1 || shares[sender] == 0 {
			return model.Route{From: rows}
		}
	}
	return model.Route{Local: true}
}

// splitKeys returns the first operator whose route could let one key reach two instances, if
// any of the tuples of each bolt before it may come to pass through any of some devices.
func (s Setting) splitKeys(plan model.Plan, through func(model.Operator) []string) (model.Operator, bool) {
	for i, o := range s.Job.Operators {
		if o.IsSource() {
			continue
		}
		if _, routed := plan.Routes[o.Name]; routed && o.Scope() != "" {
			if (model.Job{Operators: s.Job.Operators[:i+1]}).CheckKeys(s.Fleet, plan) != nil {
				return o, true
			}
		}
		plan = withIdle(plan, o.Name, union(plan.Standby[o.Name], through(o)))
	}
	return model.Operator{}, false
}

// withWholeKeys returns what prepare makes of a plan, which first loses each route that would then split a key. through
// gives the devices to which the tuples of a bolt may move under a prepared plan. Each warning names a route that was dropped.
func (s Setting) withWholeKeys(
	plan model.Plan, through func(model.Plan, model.Operator) []string, prepare func(model.Plan) (model.Plan, error),
) (_ model.Plan, warnings []string, _ error) {
	for {
		prepared, err := prepare(plan)
		if err != nil {
			return plan, nil, err
		}
		o, splits := s.splitKeys(prepared, func(o model.Operator) []string { return through(prepared, o) })
		if !splits {
			return prepared, warnings, nil
		}
		why := fmt.Sprintf("after a failover, the route of %s could send one key to two instances", o.Name)
		plan, err = s.withoutRoute(plan, o)
		if err != nil {
			return plan, nil, fmt.Errorf("%s, and without that route %w; place it anew, or set run.failover: false", why, err)
		}
		warnings = append(warnings, why+", so all senders follow its shares instead")
	}
}

// withoutRoute returns a plan in which all senders of a keyed operator follow its shares. If it has few keys, they are dealt out.
func (s Setting) withoutRoute(plan model.Plan, o model.Operator) (model.Plan, error) {
	plan = s.tabled(plan)
	plan.Routes = less(plan.Routes, o.Name)
	if keys := s.Tune.Keys[o.Name]; len(keys) > 0 && len(plan.Keys[o.Name]) == 0 {
		problem := planner.NewProblem("", s.Fleet, s.Job, s.Tune.Params)
		dealt, err := problem.DealKeys(planner.Result{Plan: model.Plan{Shares: plan.Shares}}, planner.Keys{o.Name: keys})
		if err != nil {
			return plan, err
		}
		plan.Shares = with(plan.Shares, o.Name, dealt.Shares[o.Name])
		plan.Keys = with(plan.Keys, o.Name, dealt.Keys[o.Name])
		plan = s.totalled(plan)
		for operator, counts := range plan.Instances { // A device that got no key has no share left.
			counts = maps.Clone(counts)
			maps.DeleteFunc(counts, func(device string, _ int) bool { return !isHost(plan, operator, device) })
			plan.Instances = with(plan.Instances, operator, counts)
		}
	}
	return plan, planner.Runnable(s.Fleet, s.Job, plan)
}
