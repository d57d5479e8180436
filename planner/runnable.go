package planner

import (
	"fmt"
	"slices"

	"fogstorm/planner/internal/flow"
	"fogstorm/planner/model"
)

// Runnable returns why a plan cannot run at all, or nil: it splits a single
// operator, moves a source that stays, or needs a blocked link ([ErrBlocked], with the pair of
// devices). The ways from sensors to spouts, from sinks to their receivers and from every worker to every acker count too.
func Runnable(fleet model.Fleet, job model.Job, plan model.Plan) error {
	return runnable(flow.Layout{Fleet: fleet, Job: job}, assignmentOf(job, plan))
}

// RunnableAssignment is [Runnable] for a placement that Storm made, given its instances by operator and device.
// Storm may spread the instances of a single operator that is imported.
func RunnableAssignment(fleet model.Fleet, job model.Job, instances map[string]map[string]int) error {
	return Assignment{Instances: instances}.Runnable(fleet, job)
}

// Runnable is [RunnableAssignment] with the assignment's own ackers.
func (a Assignment) Runnable(fleet model.Fleet, job model.Job) error {
	return runnable(flow.Layout{Fleet: fleet, Job: job, Shuffled: true}, a)
}

func runnable(l flow.Layout, a Assignment) error {
	bound := slices.ContainsFunc(l.Job.Operators, func(o model.Operator) bool { return o.Single || o.Stays() })
	if !bound && blockedPairs(l.Fleet) == nil {
		return nil
	}
	if err := a.layOut(&l); err != nil {
		return err
	}
	return blockedError(flow.Blocked(l))
}

// blockedError returns the error for what flow says of blocked links, or nil if it says nothing.
func blockedError(pair string) error {
	if pair == "" {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrBlocked, pair)
}
