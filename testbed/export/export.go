package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"fogstorm/docker/storm"
	"fogstorm/planner/model"
	"fogstorm/reports"
)

// Instructions is the file of an export that says what to do with the others.
const Instructions = "README.txt"

const (
	plansDir = "fogstorm-plans" // within Storm's folder on Nimbus

	nimbusLines = `# Add these lines to storm.yaml on Nimbus.
storm.scheduler: fogstorm.plan.PlanScheduler
nimbus.topology.validator: fogstorm.plan.PlanValidator
fogstorm.plans: ` + plansDir + `

# If it already names a scheduler or a validator, move that class here.
# fogstorm.others.scheduler: org.apache.storm.scheduler.DefaultScheduler
# fogstorm.others.validator: org.apache.storm.nimbus.DefaultTopologyValidator
`
	supervisorLines = `# Add these lines to storm.yaml on the supervisor that is this device.
# If it already has supervisor.scheduler.meta, add the entry to that.
supervisor.scheduler.meta:
  fogstorm.device: %q
`
)

// An Export is what a cluster needs to enforce one placement of a run.
type Export struct {
	Placement, Topology string
	Warnings            []string // reasons not to rely on the placement

	summary *reports.Summary
	result  reports.Result
	plan    model.Plan
	kept    record
	jar     []byte
}

// Prepare takes a placement from a run. Its name may be empty if the run has no other, and
// the topology's to use the one that the run knows. It fails only for bad input.
func Prepare(r *reports.Run, placement, topology string) (*Export, error) {
	e := &Export{summary: reports.Summarize(r)}
	var err error
	if e.result, err = pick(e.summary, placement); err != nil {
		return nil, err
	}
	if e.plan, err = measuredPlan(e.result); err != nil {
		return nil, err
	}
	if e.kept, e.jar, err = readKept(r.Dir); err != nil {
		return nil, err
	}
	e.Placement, e.Topology = e.result.Name, cmp.Or(topology, e.kept.Topology)
	if e.Topology == "" || strings.ContainsAny(e.Topology, `/.:\`) || strings.ContainsFunc(e.Topology, unicode.IsControl) {
		return nil, fmt.Errorf(`%q cannot be a topology's name, which has no / . : or \; give --topology the name that the job is submitted under`, e.Topology)
	}
	e.Warnings = e.doubts()
	return e, nil
}

func pick(s *reports.Summary, placement string) (reports.Result, error) {
	var plans []string
	for _, p := range s.Placements {
		switch chosen := p.Name == placement || placement == "" && len(s.Placements) == 1; {
		case chosen && p.Drawn:
			return p, fmt.Errorf("%s is decided by a scheduler at run time, so it has no plan to export; choose a planned placement, such as tuned", p.Name)
		case chosen:
			return p, nil
		case !p.Drawn:
			plans = append(plans, p.Name)
		}
	}
	if len(plans) == 0 {
		return reports.Result{}, fmt.Errorf("%s has no planned placement; measure one, such as tuned", s.Run.Dir)
	}
	return reports.Result{}, fmt.Errorf("give --placement one of the plans in %s: %s", s.Run.Dir, strings.Join(plans, ", "))
}

// measuredPlan returns the plan that the trials enforced. No planner runs again, as it might find another.
func measuredPlan(p reports.Result) (plan model.Plan, err error) {
	for _, t := range p.Trials {
		if plan.Shares == nil {
			plan = t.Plan
		} else if t.Plan.Shares != nil && !reflect.DeepEqual(plan, t.Plan) {
			return plan, fmt.Errorf("the trials of %s did not all run the same plan; measure it again", p.Name)
		}
	}
	if len(plan.Shares) == 0 {
		return plan, fmt.Errorf("the run has no trial of %s, so its plan was never measured; measure it again", p.Name)
	}
	return plan, nil
}

func (e *Export) doubts() (doubts []string) {
	s, p := e.summary, e.result
	for _, fault := range s.Faults() {
		doubts = append(doubts, "the run is not valid: "+fault)
	}
	if p.Status != reports.OK {
		doubts = append(doubts, fmt.Sprintf("%s has no latency, as its status is %s: %s", p.Name, p.Status, p.Reason))
	}
	if s.Validation != nil {
		for _, f := range s.Findings() {
			if f.Verdict == reports.Fail {
				doubts = append(doubts, fmt.Sprintf("%s failed its validation on %s: %s", p.Name, f.Title(), f.Reason))
			} else if f.Verdict != reports.Pass && s.Valid {
				doubts = append(doubts, fmt.Sprintf("%s did not pass its validation on %s: %s", p.Name, f.Title(), f.Reason))
			}
		}
	}
	for _, violation := range p.Trials[0].Violations {
		doubts = append(doubts, "the plan breaks a limit: "+violation)
	}
	if e.kept.Mixed {
		doubts = append(doubts, "the run was resumed with another build of the plug-in, so its earlier trials did not use this jar")
	}
	return doubts
}

// devices returns those that run a worker, by name.
func (e *Export) devices() []string {
	var used []string
	for operator, shares := range e.plan.Shares {
		used = append(slices.AppendSeq(used, maps.Keys(shares)), e.plan.Standby[operator]...)
	}
	slices.Sort(used)
	return slices.Compact(used)
}

func (e *Export) planFile() string { return plansDir + "/" + e.Topology + ".json" }

func supervisorFile(device string) string { return "supervisors/" + url.PathEscape(device) + ".yaml" }

// Write writes the export's files under dir, and fails if one of them is there.
func (e *Export) Write(dir string) error {
	plan, err := json.MarshalIndent(struct {
		Format    int    `json:"format"`
		Name      string `json:"name"`
		Placement string `json:"placement"`
		model.Plan
	}{reports.Format, e.summary.Scenario, e.Placement, e.plan}, "", "  ")
	if err != nil {
		return err
	}
	files := map[string][]byte{
		Instructions:                e.instructions(),
		"extlib/" + storm.PluginJar: e.jar,
		e.planFile():                append(plan, '\n'),
		"nimbus.yaml":               []byte(nimbusLines),
	}
	for _, device := range e.devices() {
		files[supervisorFile(device)] = fmt.Appendf(nil, supervisorLines, device) // Go's escapes are a subset of YAML's
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := create(filepath.Join(dir, name), files[name]); err != nil {
			return err
		}
	}
	return nil
}

func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
