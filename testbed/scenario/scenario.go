// Package scenario reads the file that describes a fleet, a job and a run, and
// holds the built-in ones. It is not a library: only fogstorm/planner keeps its
// API between releases.
package scenario

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/secret"
	"fogstorm/testbed/dryrun"
	"fogstorm/testbed/jar"
)

// A Scenario is a checked scenario file, with its groups expanded and its
// defaults filled in.
type Scenario struct {
	Name     string
	Dir      string // the file's folder, absolute; for a built-in, the working directory
	Fleet    model.Fleet
	Job      model.Job
	Topology *Topology     // nil unless the job is imported
	Events   []model.Event // in order of time; ties in the file's order
	Planner  planner.Params
	Require  model.Requirements
	Run      Run
	Files    HostFiles  // that a run copies
	Warnings []string   // what is legal but surprising
	Secrets  secret.Set // what its job and its services are given, and no log or message may show

	private      private
	actions      []action                // from which Events follow
	moving       map[string]movingSource // by name; their At in Job is the outcome
	copyable     map[string]bool         // spouts with "single: false", and single bolts with "standby: true"
	keys         map[string][]dryrun.Key // of each operator that has few
	keyCounts    map[string]float64      // by operator
	fileWarnings []string                // those of Warnings that came from reading files
	sampled      []int                   // the positions of filters whose selectivity the dry run finds
}

// Run says what to measure, and for how long.
type Run struct {
	Placements []string // a plan file's path is already joined to Dir
	Repeats    int
	Duration   time.Duration // of each trial's measuring
	Seed       uint64
	Failover   bool // plans get standby instances, and move the shares of a device that falls silent
	Stock      bool // Storm has its stock settings and fresh JVMs, and only what an export adds
}

// SeedOf returns the seed of the readings in a repeat, counted from 1. Every placement gets the same.
func (r Run) SeedOf(repeat int) uint64 { return r.Seed<<16 + uint64(repeat) }

// Problem returns the scenario as the planners see it.
func (s *Scenario) Problem() *planner.Problem {
	return planner.NewProblem(s.Name, s.Fleet, s.Job, s.Planner)
}

// Parse reads the scenario in data, which came from file. The error lists
// the first 100 mistakes in line order, one a line, as "file:line: what; remedy". A job
// that cannot fit its fleet is an error too. Without mistakes, the error is an
// [*UnseenJob] if the main of an imported jar has yet to be run.
func Parse(file string, data []byte) (*Scenario, error) {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	p := &parser{file: file}
	s := &Scenario{Name: defaultName(file), Dir: dir}
	if root := p.document(data); root != nil {
		p.scenario(root, s)
		s.Secrets = secretsOf(p, root, s)
	}
	if err := p.err(); err != nil {
		return nil, s.Secrets.HideError(errors.Join(err, p.private.check()))
	}
	if p.unseen != nil {
		p.unseen.Secrets = s.Secrets
		return nil, &UnseenJob{fmt.Errorf("%s: %w", file, p.unseen), p.files}
	}
	if err := p.rehearse(s); err != nil {
		return nil, err
	}
	s.Files, s.moving, s.copyable = p.files, p.moving, p.copyable
	if err := s.settle(); err != nil {
		// There is a line for each shortage.
		lines := strings.TrimSpace(err.Error() + "\n" + s.keptWhole())
		return nil, errors.New(file + ": " + strings.ReplaceAll(lines, "\n", "\n"+file+": "))
	}
	for _, warning := range p.warnings {
		s.fileWarnings = append(s.fileWarnings, s.Secrets.Hide(warning))
	}
	s.Warnings = slices.Concat(s.fileWarnings, s.surprises())
	return s, nil
}

// A parser reads one file. Its methods note a mistake and carry on, so that
// one pass finds them all. Those that read a value take a nil node for a key
// that was left out, and then return their default without complaint.
type parser struct {
	file     string
	mistakes []mistake
	warnings []string
	roster   roster
	imported *imported // nil unless the fleet is imported
	topology *Topology // nil unless the job is
	unseen   *jar.Unseen
	private  private      // zero unless it is missing
	unpacked string       // the folder with the private file's files, if any
	paths    []*yaml.Node // the values that name a file, relative to this one
	files    HostFiles
	placings map[string]placing // by device
	moving   map[string]movingSource
	copyable map[string]bool
	declared map[string]fields // by operator
}

func (p *parser) scenario(root *yaml.Node, s *Scenario) {
	if key := findKey(root, "x-fogify"); key != nil {
		p.fail(key, "this is a Fogify file, not a scenario; write a scenario that takes its fleet from it, with import: {fogify: FILE} and operators")
		return
	}
	if isFlux(root) {
		p.fail(root, "this is a Flux file, not a scenario; 'fogstorm init FILE' writes a scenario that imports it")
		return
	}
	f, ok := p.fields(root, "the scenario", "name", "import", "devices", "network", "services", "operators", "acking", "quality", "events", "planner", "require", "run", privateKey)
	if !ok {
		return
	}
	p.private = p.reveal(root, f.get(privateKey))
	s.private = p.private
	if name, ok := p.name(f.get("name"), "name"); ok {
		s.Name = name
	}
	imports, importsFleet, importsJob := p.imports(f)
	s.Fleet = p.fleet(f, imports, importsFleet)
	s.Fleet.Services = p.services(f.get("services"), s.Fleet)
	if importsJob {
		s.Topology = p.importJob(imports)
		s.Job.Operators = p.components(s.Topology, imports.node, f.get("operators"))
	} else {
		s.Job.Operators = p.operators(f.need("operators", "[{name: sensors, at: gw, rate: 50/s}, {name: alert, inputs: [sensors]}]"))
	}
	readAcking(p, f.get("acking"), s.Topology, &s.Job)
	s.Job.Quality = p.quality(f.get("quality"), s)
	s.Planner = p.planner(f.get("planner"))
	events := p.events(f.get("events"), s)
	s.Require = p.require(f.get("require"), s)
	before := len(p.mistakes)
	if s.Run = p.run(f.get("run"), s); len(p.mistakes) == before { // the duration may have been faulted
		p.checkEventTimes(events, s)
	}
}

// defaultName names a scenario after its file.
func defaultName(file string) string {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	if checkName(name) != nil {
		return "scenario"
	}
	return name
}
