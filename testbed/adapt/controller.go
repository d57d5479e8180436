package adapt

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"fogstorm/planner/model"
)

const (
	moveEffort = 0.3 // of tuned's; there are few devices to choose from

	// After a move, none follows for a while unless the plan cannot run. That hold-down
	// doubles with each move, and starts anew once it has been over for longestHold.
	shortestHold = 2 * time.Second
	longestHold  = time.Minute

	homeSlack   = 1.05 // The job returns to its first plan if that has at most this many times the present cost.
	mostReasons = 3
)

// A Move is a new plan for the instances that run.
type Move struct {
	Plan   model.Plan
	Reason string // what was observed, as in "fog-1 is silent"

	// From and To are the predicted medians without the move and with it. Zero is a plan that cannot run or keep up.
	From, To time.Duration
}

// A Controller decides when a running job's shares move. It is for one goroutine and one trial.
type Controller struct {
	estimates
	scope       scope
	first, plan model.Plan

	pending   []*changeDetector // those that have changed since the plan in force was last judged
	expected  forecast          // of the plan in force, when it was last judged
	current   *forecast         // of the plan in force now; nil if a change has outdated it
	hold      time.Duration
	heldUntil time.Duration
}

// NewController returns a controller for a job that starts with the plan, as from [Setting.WithStandby].
func (s Setting) NewController(plan model.Plan) *Controller {
	s = s.within(plan.Workers())
	c := &Controller{estimates: newEstimates(s), scope: s.scopeOf(plan, moveEffort), first: plan, plan: plan, heldUntil: math.MinInt64}
	c.expected = s.declared().forecast(plan, c.scope.running)
	return c
}

// Devices returns those worth probing: with an instance, with sensors, or receiving results.
func (c *Controller) Devices() []string { return c.Fleet.Names() }

// Observe takes what was measured in the last [Interval], and returns a move or nil.
// The controller takes a move to be in force at once.
func (c *Controller) Observe(ctx context.Context, o Observation) (*Move, error) {
	for _, latest := range c.add(o) {
		c.pending = append(filter(c.pending, func(old *changeDetector) bool { return old != latest }), latest)
		c.current = nil
	}
	held := o.At < c.heldUntil
	if len(c.pending) == 0 || held && c.current != nil {
		return nil, nil
	}
	now, asDeclared := c.situation()
	if now.ended() {
		c.pending = nil
		return nil, nil
	}
	if c.current == nil {
		c.current = new(now.forecast(c.plan, c.scope.running))
	}
	if held && c.current.runs() {
		return nil, nil
	}
	next, worthIt := c.choose(ctx, now, asDeclared)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	reason := c.reason()
	c.pending = nil
	if !worthIt {
		return nil, nil
	}
	move := &Move{Plan: now.rank(next.Plan).withTable(next.Plan), Reason: reason, From: c.current.median, To: next.median}
	if !c.current.runs() && c.plan.Failover != nil { // The workers have already failed over by themselves.
		handed := now.applied(HandOver(c.plan.Shares, c.plan.Failover, now.down), c.plan)
		move.From = now.forecast(handed, c.scope.running).median
	}
	if c.hold == 0 || o.At > c.heldUntil+longestHold {
		c.hold = shortestHold
	} else {
		c.hold = min(2*c.hold, longestHold)
	}
	c.plan = move.Plan
	c.expected = next.forecast
	c.heldUntil = o.At + c.hold
	return move, nil
}

// choose returns the plan to move to, and whether that is worth it.
func (c *Controller) choose(ctx context.Context, now situation, asDeclared bool) (option, bool) {
	current := *c.current
	movesState := c.hasLeftFirst(func(o string) bool { return c.Stateful[o] })
	mended := slices.ContainsFunc(c.pending, func(d *changeDetector) bool { return d.mended })
	switch {
	case asDeclared && (!movesState || !current.keepsUp()): // The job may return to its first plan.
		home := option{c.first, now.forecast(c.first, c.scope.running)}
		away := c.hasLeftFirst(func(string) bool { return true }) || !maps.EqualFunc(c.plan.Checked, c.first.Checked, sameSplit)
		if !away {
			c.expected = current
		}
		return home, away && home.cost <= homeSlack*current.cost
	case !asDeclared && !mended && current.keepsUp() && current.cost <= homeSlack*c.expected.cost:
		return option{}, false // Trouble that spares the plan in force makes no other plan better.
	}
	best := now.replan(ctx, c.plan, c.scope)
	c.expected = current
	return best, best.outweighs(current)
}

// hasLeftFirst reports whether the plan in force places any of the chosen operators otherwise than the first plan.
func (c *Controller) hasLeftFirst(chosen func(operator string) bool) bool {
	return slices.ContainsFunc(c.Job.Operators, func(o model.Operator) bool {
		same := sameSplit(c.plan.Shares[o.Name], c.first.Shares[o.Name]) && maps.Equal(c.plan.Keys[o.Name], c.first.Keys[o.Name])
		for _, sender := range senders(c.first, o) {
			same = same && sameSplit(c.plan.RouteFrom(o, sender), c.first.RouteFrom(o, sender))
		}
		return chosen(o.Name) && !same
	})
}

func sameSplit(a, b map[string]float64) bool {
	return maps.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) < epsilon })
}

func (c *Controller) reason() string {
	var texts []string
	for _, d := range first(c.pending, mostReasons) {
		texts = append(texts, d.describe(d.believed))
	}
	if len(c.pending) > mostReasons {
		texts = append(texts, "and more")
	}
	return strings.Join(texts, "; ")
}
