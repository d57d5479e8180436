// Package export hands a plan to a real Storm cluster, with the plug-in that enforces it.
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
	"slices"
	"strings"
	"unicode"

	"fogstorm/docker/storm"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/adapt"
	"fogstorm/testbed/scenario"
)

// Instructions is the file of an export that says what to do with the others.
const Instructions = "README.txt"

const (
	plansDir = "fogstorm-plans" // within Storm's folder on Nimbus

	nimbusLines = `# Add these lines to storm.yaml on Nimbus.
storm.scheduler: fogstorm.plan.PlanScheduler
nimbus.topology.validator: fogstorm.plan.PlanValidator
fogstorm.plans: ` + plansDir + `

# If it already names Storm's ResourceAwareScheduler or MultitenantScheduler, take
# fogstorm.plan.ResourceAwarePlanScheduler or fogstorm.plan.MultitenantPlanScheduler above.
# If it names another scheduler, or a validator, move that class here.
# fogstorm.others.scheduler: org.apache.storm.scheduler.DefaultScheduler
# fogstorm.others.validator: org.apache.storm.nimbus.DefaultTopologyValidator
`
	supervisorLines = `# Add these lines to storm.yaml on the supervisor that is this device.
# If it already has supervisor.scheduler.meta, add the entry to that.
supervisor.scheduler.meta:
  fogstorm.device: %q

# The plan leaves Storm only as much memory as it needs with these.
%s`
)

// ErrRefused is wrapped by the error for a plan that is not to be exported.
var ErrRefused = errors.New("nothing was exported")

// An Export is what a cluster needs to enforce one placement. [FromRun] and [FromScenario] fill it alike.
type Export struct {
	Placement, Topology string
	Objections          []string // reasons not to rely on the placement
	Plugin              []byte   // the jar that the trials ran; if it is nil, the caller sets it before Write

	plan     model.Plan
	kept     keptJob
	measured *measurement // nil unless the plan has a trial
}

// FromScenario takes a plan that was never measured, and the limits that it breaks. The
// topology's name may be empty, to use the one that the scenario knows. It fails only for bad input.
func FromScenario(s *scenario.Scenario, placement string, plan model.Plan, violations []string, topology string) (*Export, error) {
	plan.Reassign = adapt.Setting{Fleet: s.Fleet, Job: s.Job}.Reassignment(plan)
	e := &Export{Placement: placement, plan: plan, kept: recordOf(s)}
	const unmeasured = "the plan was never measured; export the folder of a run of 'fogstorm validate'"
	e.Objections = append([]string{unmeasured}, brokenLimits(violations)...)
	return e, e.complete(topology)
}

// complete adds what is the same for a run and a scenario.
func (e *Export) complete(topology string) error {
	e.Objections = append(e.Objections, e.kept.objections(e.plan)...)
	e.Topology = cmp.Or(topology, e.kept.Topology)
	if e.Topology == "" || strings.ContainsAny(e.Topology, `/.:\`) || strings.ContainsFunc(e.Topology, unicode.IsControl) {
		return fmt.Errorf(`%q cannot be a topology's name, which has no / . : or \; `+
			"give --topology the name that the job is submitted under", e.Topology)
	}
	return nil
}

// A planFile is a plan as the plug-in reads it.
type planFile struct {
	Format    int    `json:"format"`
	Name      string `json:"name"`
	Placement string `json:"placement"`
	model.Plan
	Extras
}

// guarded returns a plan that the first release's plug-in refuses, if it would ignore a part of it. That plug-in
// knows no formats, but both Nimbus and the workers refuse a share below zero, and quote its names.
func guarded(plan model.Plan) model.Plan {
	if plan.Format() == record.Format {
		return plan
	}
	checked := model.Shares{record.FormatGuard: {"a plug-in that is older than this export": -1}}
	maps.Copy(checked, plan.Checked)
	plan.Checked = checked
	return plan
}

// spares returns the fleet's devices without a worker, by name. They run nothing until a device of the plan dies.
func (e *Export) spares() []string {
	if e.plan.Reassign == nil {
		return nil
	}
	all, used := slices.Sorted(maps.Keys(e.plan.Reassign.Room)), e.plan.Workers()
	return slices.DeleteFunc(all, func(device string) bool { return slices.Contains(used, device) })
}

func (e *Export) planFile() string { return plansDir + "/" + e.Topology + ".json" }

func supervisorFile(device string) string { return "supervisors/" + url.PathEscape(device) + ".yaml" }

// Write writes the export's files under dir, and fails if one of them is there.
func (e *Export) Write(dir string) error {
	plan, err := json.MarshalIndent(planFile{
		Format: e.plan.Format(), Name: e.kept.Scenario, Placement: e.Placement, Plan: guarded(e.plan), Extras: e.kept.Extras,
	}, "", "  ")
	if err != nil {
		return err
	}
	files := map[string][]byte{
		Instructions:                e.instructions(),
		"extlib/" + storm.PluginJar: e.Plugin,
		e.planFile():                append(plan, '\n'),
		"nimbus.yaml":               []byte(nimbusLines),
	}
	for _, device := range slices.Concat(e.plan.Workers(), e.spares()) { // Go's escapes in a quoted name are a subset of YAML's.
		files[supervisorFile(device)] = fmt.Appendf(nil, supervisorLines, device, e.kept.Supervisor.YAML())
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

// Extras are what a plan file holds beside the plan. Trials and exports give the plug-in the same.
type Extras struct {
	Splittable []string                   `json:"splittable"`         // spouts, and bolts with one instance, that may get more
	Settings   map[string]json.RawMessage `json:"settings,omitempty"` // for the topology, where the job has none of its own
	HeapMiB    map[string]int             `json:"heap_mib,omitempty"` // of a worker on each device
}

// ExtrasOf returns the extras of any plan for the scenario.
func ExtrasOf(s *scenario.Scenario) Extras {
	extras := Extras{Splittable: s.Splittable(), Settings: storm.ExportedToTopology.JSON(), HeapMiB: map[string]int{}}
	for _, d := range s.Fleet.Devices {
		extras.HeapMiB[d.Name] = planner.HeapMiB(d)
	}
	return extras
}

// Renamed returns the extras with other names for the devices.
func (e Extras) Renamed(name func(device string) string) Extras {
	heaps := map[string]int{}
	for device, heap := range e.HeapMiB {
		heaps[name(device)] = heap
	}
	e.HeapMiB = heaps
	return e
}
