package export

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/adapt"
	"fogstorm/testbed/scenario"
)

// A measurement is a placement's part of a run.
type measurement struct {
	summary *analysis.Summary
	result  analysis.Result
}

// FromRun takes a placement from a run. Its name may be empty if the run has no other, and the topology's
// to use the one that the run knows. It fails for bad input, and with [ErrRefused] for what no flag can export.
func FromRun(r *record.Run, placement, topology string) (*Export, error) {
	summary := analysis.Summarize(r)
	result, err := pick(summary, placement)
	if err != nil {
		return nil, err
	}
	e := &Export{Placement: result.Name}
	if e.plan, err = planOf(r.Dir, result); err != nil {
		return nil, err
	}
	e.kept, e.Plugin, err = readKept(r.Dir)
	if errors.Is(err, errOldPlugin) {
		e.Objections = []string{err.Error()}
		e.kept, err = recordAnew(r.Dir, &e.plan)
	}
	if err != nil {
		return nil, err
	}
	if len(result.Trials) == 0 {
		e.Objections = []string{"the run has no trial of " + result.Name + ", so its plan was never measured"}
	} else {
		e.measured = &measurement{summary, result}
		e.Objections = append(e.Objections, e.measured.objections(e.kept.Require)...)
	}
	if e.kept.Mixed {
		e.Objections = append(e.Objections, "the run was resumed with another build of the plug-in, so its earlier trials did not use this jar")
	}
	return e, e.complete(topology)
}

func pick(s *analysis.Summary, placement string) (analysis.Result, error) {
	var plans []string
	for _, p := range s.Placements {
		switch chosen := isNamed(p, placement) || placement == "" && len(s.Placements) == 1; {
		case chosen && p.Drawn:
			return p, fmt.Errorf("%s is decided by a scheduler at run time, so it has no plan to export; choose a planned placement, such as tuned", p.Name)
		case chosen:
			return p, nil
		case !p.Drawn:
			plans = append(plans, p.Name)
		}
	}
	if len(plans) == 0 {
		return analysis.Result{}, fmt.Errorf("%s has no planned placement; measure one, such as tuned", s.Run.Dir)
	}
	return analysis.Result{}, fmt.Errorf("give --placement one of the plans in %s: %s", s.Run.Dir, strings.Join(plans, ", "))
}

// isNamed also takes the whole path of a plan file, of which reports show only the end.
func isNamed(p analysis.Result, name string) bool {
	return name == p.Name || filepath.IsAbs(name) && strings.ContainsAny(p.Name, "./") && strings.HasSuffix(name, "/"+p.Name)
}

// planOf returns the plan that the trials enforced, or else the one that they were to. No planner runs again, as it might find another.
func planOf(dir string, p analysis.Result) (plan model.Plan, err error) {
	for _, t := range p.Trials {
		if plan.Shares == nil {
			plan = t.Plan
		} else if t.Plan.Shares != nil && !reflect.DeepEqual(plan, t.Plan) {
			return plan, fmt.Errorf("the trials of %s did not all run the same plan; measure it again", p.Name)
		}
	}
	if len(plan.Shares) > 0 {
		return plan, nil
	}
	entries, _ := os.ReadDir(filepath.Join(dir, "plans")) // if this fails, the plan is missing
	for _, entry := range entries {
		var stored planFile
		text, _ := os.ReadFile(filepath.Join(dir, "plans", entry.Name())) // likewise
		if json.Unmarshal(text, &stored) == nil && isNamed(p, stored.Placement) && len(stored.Shares) > 0 {
			return stored.Plan, nil
		}
	}
	return plan, fmt.Errorf("%w: %s was never measured, and the run has no plan of it; %s", ErrRefused, p.Name, measureAgain)
}

// recordAnew returns the record of a run that has no current one, from the scenario in its folder. It gives the plan its Reassign, too.
func recordAnew(dir string, plan *model.Plan) (keptJob, error) {
	s, err := scenario.Load(filepath.Join(dir, "scenario.yaml"))
	if err != nil {
		return keptJob{}, fmt.Errorf("%w: %w, and its scenario cannot be read:\n%w", ErrRefused, errOldPlugin, err)
	}
	plan.Reassign = adapt.Setting{Fleet: s.Fleet, Job: s.Job}.Reassignment(*plan)
	kept := recordOf(s)
	instances := map[string]int{}
	if s.Topology != nil {
		kept.Splittable = []string{} // earlier releases wrote "single: false" there without the user's word
		for _, c := range s.Topology.Components {
			instances[c.Name] = c.Parallelism
		}
	}
	for _, o := range s.Job.Operators {
		own, planned := max(1, instances[o.Name]), len(plan.Shares[o.Name])+len(plan.Standby[o.Name])
		if planned > own && (o.IsSource() || own == 1) && !slices.Contains(kept.Splittable, o.Name) {
			return kept, fmt.Errorf("%w: the run's plan adds an instance to %s, and nothing says that this is safe; %s", ErrRefused, o.Name, measureAgain)
		}
	}
	return kept, nil
}
