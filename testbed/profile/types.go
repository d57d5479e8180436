package profile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// typeNames gives the scenario's name for each Java class that sensors can fill a field with.
var typeNames = map[string]string{
	"java.lang.String": "string", "java.lang.Integer": "int", "java.lang.Long": "long", "java.lang.Float": "float",
	"java.lang.Double": "double", "java.lang.Boolean": "boolean", "byte[]": "bytes", "java.util.Date": "date",
}

// fieldClasses holds the Java classes that were seen in each of a spout's fields.
type fieldClasses map[string][]string

func (f fieldClasses) add(tuple map[string]string) {
	for field, class := range tuple {
		if !slices.Contains(f[field], class) {
			f[field] = append(f[field], class)
		}
	}
}

// types returns the type of each field that always held one class that sensors can make, and the classes of the other fields.
func (f fieldClasses) types() (types, others map[string]string) {
	types, others = map[string]string{}, map[string]string{}
	for field, classes := range f {
		if name := typeNames[classes[0]]; name != "" && len(classes) == 1 {
			types[field] = name
		} else {
			others[field] = strings.Join(slices.Sorted(slices.Values(classes)), " or ")
		}
	}
	return types, others
}

// learningTime is how long replaced spouts run their own code, to show their types.
const learningTime = 3 * time.Second

// learnTypes runs the own code of the replaced spouts that have no types, and gives the scenario those that it shows.
// A spout may have been replaced because it cannot run here, so a trial that fails only leaves a doubt.
func (r *runner) learnTypes(ctx context.Context) (_ map[string]Operator, err error) {
	untyped := r.scenario.Untyped()
	if untyped == nil {
		return nil, nil
	}
	sums, failure := r.runRestored(ctx, untyped)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if logged, ok := errors.AsType[*run.LogError](failure); ok {
		failure = logged.Err
	}
	learnt, types := map[string]Operator{}, map[string]map[string]string{}
	for _, name := range untyped {
		learnt[name] = typesOf(sums[name], r.scenario.Secrets.HideError(failure))
		types[name] = learnt[name].Types
	}
	r.scenario, err = r.scenario.With(scenario.Overrides{Types: types, KeepSources: true})
	return learnt, err
}

// runRestored runs a short trial in which the spouts are not replaced.
func (r *runner) runRestored(ctx context.Context, spouts []string) (_ map[string]*tally, err error) {
	brief := *r
	brief.brief = true
	brief.scenario, err = r.scenario.With(scenario.Overrides{Restored: spouts, Duration: new(learningTime), KeepSources: true})
	if err != nil {
		return nil, err
	}
	if err := brief.plan(ctx); err != nil {
		return nil, err
	}
	t, err := brief.trial(ctx, brief.scenario, "Learning the types of "+strings.Join(spouts, ", "))
	if err != nil {
		return nil, err
	}
	sums, _, err := tallies(t)
	return sums, err
}

// typesOf returns what a trial of a replaced spout's own code has shown. There is no tally after a failure.
func typesOf(sum *tally, failure error) (o Operator) {
	const remedy = "give them yourself, as in types: {word: string}"
	if failure != nil {
		o.doubt("its own code was run to learn its types, but %v; %s", failure, remedy)
		return o
	}
	if len(sum.classes) == 0 {
		o.doubt("its own code emitted nothing within %v, so its types are not learnt; %s", learningTime, remedy)
		return o
	}
	o.Types, o.Classes = sum.classes.types()
	for _, field := range slices.Sorted(maps.Keys(o.Classes)) {
		o.doubt("its field %s holds a %s, which sensors cannot make, so they send a number; "+
			"if a bolt reads that field, write paced: true in place of replace: true", field, o.Classes[field])
	}
	return o
}

// withDoubts adds to a trial's error what is amiss with the replaced spouts' types, as that is a likely cause.
func withDoubts(err error, learnt map[string]Operator) error {
	for _, name := range slices.Sorted(maps.Keys(learnt)) {
		for _, doubt := range learnt[name].Doubts {
			err = errors.Join(err, errors.New(name+": "+doubt))
		}
	}
	return err
}
