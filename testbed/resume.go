package testbed

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fogstorm/docker"
	"fogstorm/planner"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

const resumedWarning = "the run was resumed; its link check and its wall times are those of the last part"

// SaveInputs makes the experiment's folder one that Resume takes, before any
// time goes on the engine and the image. The experiment has not started by that.
func (e *Experiment) SaveInputs() error {
	defer func(started time.Time) { e.Record.Started = started }(e.Record.Started)
	return e.saveInputs(castOf(e), docker.Latest)
}

// Scenario returns what the experiment runs.
func (e *Experiment) Scenario() *scenario.Scenario { return e.scenario }

// LoadRuns is [record.LoadAll] for runs that will be shown. A folder without a private
// file may have secrets in its scenario, and then in the ends of logs that its trials quote.
func LoadRuns(path string) ([]*record.Run, error) {
	runs, err := record.LoadAll(path)
	for _, r := range runs {
		r.Secrets = scenario.SecretsIn(filepath.Join(r.Dir, "scenario.yaml"))
	}
	return runs, err
}

// Unfinished reports whether a folder holds a run, other than a validation, that has not reached its end.
func Unfinished(dir string) bool {
	r, err := record.Folder(dir).ReadRun()
	return err == nil && !r.Finished && r.Gate == nil
}

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// Resume returns the experiment in a run's folder, for Emulate to run the trials
// that it lacks. Nothing is planned again, so these measure the very same plans.
// It needs no Docker.
func Resume(dir string) (*Experiment, error) {
	e, err := reopen(dir)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be resumed: %w; move that folder away to measure it anew", dir, err)
	}
	if err := e.scenario.CheckRunnable(); err != nil {
		return nil, fmt.Errorf("%s cannot be resumed: %w", dir, err)
	}
	r := e.Record
	// Emulate forecasts anew for its host, and the next saving mends what Load warned of.
	r.DropWarnings(record.HostForecast, record.FolderWarning, record.Resumed)
	if len(r.Trials) > 0 {
		r.Warn(record.Resumed, resumedWarning)
		e.earlier = r.Machine
	} else {
		r.Started, r.Links = time.Time{}, nil
	}
	r.Finished, r.Failure, r.Seconds = false, "", record.Seconds{}
	return e, nil
}

// warnOfMove notes it if the record's machine, which is that of the trials to come, is not that of its earlier ones.
func (e *Experiment) warnOfMove(progress Progress) {
	describe := func(m record.Machine) string {
		return fmt.Sprintf("%s (%d cores, Linux %s, image %s)", m.Host, m.Cores, m.Kernel, m.Image)
	}
	r := e.Record
	if before, now := describe(e.earlier), describe(r.Machine); e.earlier != (record.Machine{}) && before != now {
		warning := fmt.Sprintf("the trials up to number %d ran on %s, and later ones on %s, so they may differ for that reason alone", len(r.Trials), before, now)
		progress.Note("warning: " + warning)
		r.Warn(record.HostChanged, warning)
	}
}

func reopen(dir string) (*Experiment, error) {
	if err := record.Folder(dir).DropHalfTrial(); err != nil {
		return nil, err
	}
	r, err := record.Load(dir)
	if err != nil {
		return nil, err
	}
	if len(r.Missing) > 0 {
		return nil, errors.New(strings.Join(r.Missing, "; "))
	}
	// A new link check must not vouch for trials that ran on links that were off.
	if !analysis.LinksUsable(r) && len(r.Trials) > 0 {
		return nil, errors.New("its trials ran on links that were off their declared round trip")
	}
	s, err := scenario.Load(filepath.Join(dir, "scenario.yaml"))
	if err != nil {
		return nil, err
	}
	if len(s.Run.Placements) != len(r.Placements) || s.Run.Repeats != r.Repeats || s.Run.Seed != r.Seed || s.Run.Duration.Seconds() != r.Duration {
		return nil, errors.New(`"run" in scenario.yaml has changed since it started`)
	}
	if text, err := os.ReadFile(filepath.Join(dir, "scenario.yaml")); err != nil || r.ScenarioDigest != "" && r.ScenarioDigest != digest(text) {
		return nil, errors.New("scenario.yaml has changed since it started")
	}
	r.Secrets = s.Secrets
	e := &Experiment{scenario: s, Record: r, resumed: true}
	for i, recorded := range r.Placements {
		p := placement{Placement: recorded, given: s.Run.Placements[i] != recorded.Name}
		if spec := s.Run.Placements[i]; scenario.IsScheduler(spec) {
			own, err := scenario.ParseScheduler(spec, "")
			if err != nil {
				return nil, err
			}
			p.scheduler = &own
		}
		if !p.Drawn {
			if p.plan, err = storedPlan(dir, p.Name); err != nil {
				return nil, err
			}
		}
		e.placements = append(e.placements, p)
	}
	return e, nil
}

// storedPlan returns a placement's plan as saveScenario wrote it.
func storedPlan(dir, name string) (*planner.Result, error) {
	entries, _ := os.ReadDir(filepath.Join(dir, "plans")) // if this fails, the plan is missing
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		if file, err := decodePlan(filepath.Join(dir, "plans", entry.Name())); err == nil && file.Placement == name {
			return &file.Result, nil
		}
	}
	return nil, fmt.Errorf("the plan of %s is missing from plans/, or damaged", name)
}
