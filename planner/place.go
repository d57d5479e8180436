package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Options tunes [Place]. The zero value is ready to use.
type Options struct {
	// Effort is how many steps search takes, as a multiple of the usual number. Zero means 1.
	Effort float64
	Seed   uint64 // of every random choice

	// TimeLimit is how long an exact placement may search; zero means 10 s.
	TimeLimit time.Duration
}

// An algorithm returns a feasible layout of every operator.
type algorithm func(ctx context.Context, in *instance, opts Options) (*layout, error)

type namedAlgorithm struct {
	name  string
	place algorithm
}

const equalSplitName = "equal-split"

var algorithms = []namedAlgorithm{
	{equalSplitName, equalSplit},
	{"lp", lp},
	{"latopt", latOpt},
	{"qualopt", qualOpt},
	{"spring", spring},
	{"equality", equality},
	{"search", search},
	{"no-parallelism", noParallelism},
	{"optimal", optimal},
}

// Placements returns the names that [Place] knows.
func Placements() []string {
	names := make([]string, len(algorithms))
	for i, a := range algorithms {
		names[i] = a.name
	}
	return names
}

// Place plans the problem with the named placement. The plan is feasible, and
// the same for the same problem and options unless [Result.TimedOut] is set. A
// job that cannot fit gets the error of [Problem.Fit].
func Place(ctx context.Context, p *Problem, placement string, opts Options) (Result, error) {
	chosen := slices.IndexFunc(algorithms, func(a namedAlgorithm) bool { return a.name == placement })
	if chosen < 0 {
		return Result{}, fmt.Errorf("unknown placement %q; the planner has %s", placement, strings.Join(Placements(), ", "))
	}
	in, err := p.prepare()
	if err != nil {
		return Result{}, err
	}
	l, err := algorithms[chosen].place(ctx, in, opts)
	if ctx.Err() != nil {
		return Result{}, ctx.Err() // whatever was found depends on when the search was cut short
	}
	if err != nil {
		return Result{}, err
	}
	if broken := l.overloads(); len(broken) > 0 {
		return Result{}, fmt.Errorf("the job fits too narrowly to plan: %s; give the devices a little more", broken[0])
	}
	return l.result(), nil
}

// equality is the paper's hybrid, the lowest F of latOpt, qualOpt and spring.
// qualOpt starts from latOpt's plan and keeps only gains, so it stands for both.
func equality(ctx context.Context, in *instance, opts Options) (*layout, error) {
	searched, searchErr := qualOpt(ctx, in, opts)
	relaxed, relaxErr := spring(ctx, in, opts)
	return betterOf(searched, searchErr, relaxed, relaxErr)
}

// betterOf returns the better of two outcomes, and fails only if both did.
func betterOf(a *layout, errA error, b *layout, errB error) (*layout, error) {
	switch {
	case errA != nil:
		return b, errB
	case errB == nil:
		a = better(a, b)
	}
	return a, nil
}

// placeAll places every operator by one rule, parents first. An early operator
// may take the only room that a later one could use; then it starts again from
// a packing that is known to fit, where those still to come keep their seats.
func (in *instance) placeAll(choose rule) (*layout, error) {
	if l := in.sourceLayout(); l.placeEach(in.movable, choose) {
		return l, nil
	}
	l, err := in.pack()
	if err != nil {
		return nil, err
	}
	switch {
	case l.placeEach(in.movable, choose):
		return l, nil
	case in.restricted(): // by rounding, a single operator did not fit its own seat again
		return in.pack()
	}
	return nil, errNoRoom
}
