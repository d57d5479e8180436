package planner

import (
	"maps"
	"slices"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/internal/tune"
	"fogstorm/planner/model"
)

// A restatement is a job on a fleet as package tune has it. It translates plans both ways.
type restatement struct {
	in        *instance // with the devices in their planningOrder
	problem   *tune.Problem
	dealer    *dealer
	operators []model.Operator
}

// indexed returns a well-formed plan as one of r.problem that checks what fits. Its routes will follow from its shares.
func (r restatement) indexed(named model.Plan) tune.Plan {
	plan := r.problem.NewPlan()
	spouts := map[string]bool{}
	for i, op := range r.problem.Operators {
		if op.Fixed != nil {
			plan.Parts[i] = op.Fixed
			continue
		}
		o := r.operators[i]
		for u, d := range r.in.Devices {
			if share := named.Shares[o.Name][d.Name]; share > 0 {
				plan.Parts[i] = append(plan.Parts[i], tune.Part{Device: u, Share: share, Check: 1})
				spouts[d.Name] = spouts[d.Name] || o.IsSource()
			}
		}
		_, routed := named.Routes[o.Name]
		plan.Pooled[i] = !routed && !o.IsSource() && len(plan.Parts[i]) > 1
		for _, sensor := range op.Sensors {
			spout := sensor.Device
			if routed || len(plan.Parts[i]) == 1 {
				spout = r.in.deviceAt[slices.Collect(maps.Keys(named.RouteFrom(o, r.in.Devices[spout].Name)))[0]]
			}
			plan.Spouts[i] = append(plan.Spouts[i], spout)
		}
	}
	for device, hasSpout := range spouts {
		plan.OneAcker = plan.OneAcker || len(named.Ackers) == 1 && hasSpout && device != named.Ackers[0]
	}
	return plan
}

// feasible reports whether a plan that a caller gave is one that a search could have found.
func (r restatement) feasible(plan model.Plan) bool {
	l, err := r.in.parse(plan.Shares)
	if err != nil || len(l.overloads()) > 0 {
		return false
	}
	for i, o := range r.operators {
		_, routed := plan.Routes[o.Name]
		whole := len(l.splits[i]) == 1
		mayLeave := r.problem.Operators[i].MayLeave && (whole || routed)
		if o.Single && !whole || o.IsSource() && !o.PinnedBy(plan.Shares[o.Name]) && !mayLeave {
			return false
		}
	}
	return r.allows(r.indexed(plan))
}

// allows reports whether every operator may run on its devices.
func (r restatement) allows(plan tune.Plan) bool {
	for i := range r.operators {
		if slices.ContainsFunc(plan.Parts[i], func(p tune.Part) bool { return !r.problem.Operators[i].Allowed[p.Device] }) {
			return false
		}
	}
	return true
}

// layoutOf returns a plan of r.problem as a layout of r.in.
func (r restatement) layoutOf(plan tune.Plan) *layout {
	l := r.in.sourceLayout()
	for i, o := range r.operators {
		atHome := slices.EqualFunc(plan.Spouts[i], r.problem.Operators[i].Sensors, func(u int, p tune.Part) bool { return u == p.Device })
		if !o.IsSource() || !atHome {
			l.set(i, split(slicex.Map(plan.Parts[i], func(p tune.Part) part { return part{p.Device, p.Share} })).rounded().sorted())
		}
	}
	return l
}

// named returns a plan with names, and with the cost model's figures for what it checks.
func (r restatement) named(o tune.Outcome) Result {
	result := r.dealer.result(dealing{r.layoutOf(o.Plan), o.Owners}, Result{})
	for i, op := range r.operators {
		if route := r.route(o.Routes[i]); route.From != nil || route.Local && !op.IsSource() {
			put(&result.Routes, op.Name, route)
		}
		counts := map[string]int{}
		for k, p := range o.Parts[i] {
			counts[r.in.Devices[p.Device].Name] = o.Threads[i][k]
		}
		if !op.IsSource() && !op.Single && !maps.Equal(counts, op.Instances(result.Shares[op.Name])) {
			put(&result.Instances, op.Name, counts)
		}
	}
	for _, u := range o.Ackers {
		result.Ackers = append(result.Ackers, r.in.Devices[u].Name)
	}
	if r.in.choosesChecks() {
		r.setChecks(&result, o.Plan)
	}
	return result
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// route returns the route that has these parts for each sender. It is the zero Route if there are none.
func (r restatement) route(senders map[int][]tune.Part) (route model.Route) {
	local := len(senders) > 0
	for u, parts := range senders {
		local = local && len(parts) == 1 && parts[0].Device == u
	}
	if local {
		return model.Route{Local: true}
	}
	for u, parts := range senders {
		row := map[string]float64{}
		for _, p := range parts {
			row[r.in.Devices[p.Device].Name] = p.Share
		}
		put(&route.From, r.in.Devices[u].Name, row)
	}
	return route
}

// setChecks gives a result the plan's own shares checked, which may be less than what fits.
func (r restatement) setChecks(result *Result, plan tune.Plan) {
	result.DQ = 0
	for _, i := range r.in.sources {
		op, checked, all := &r.in.ops[i], 0.0, 0.0
		for _, p := range plan.Parts[i] {
			result.Checked[op.name][r.in.Devices[p.Device].Name] = p.Check
			checked += p.Check * p.Share
			all += p.Share
		}
		result.DQ += op.trust * checked / all
	}
	result.DQ /= r.in.totalTrust()
	result.F = r.in.objective(result.Latency, result.DQ)
}
