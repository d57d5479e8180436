package testbed

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"fogstorm/docker"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/testbed/scenario"
)

const resumedWarning = "the run was resumed; its link check and its wall times are those of the last part"

// Hold keeps any other caller out of a folder, until release or the end of this process.
func Hold(dir string) (release func(), err error) {
	folder, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	// Any other failure is that of a file system without locks, which is no reason to refuse a run.
	if errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		folder.Close()
		return nil, fmt.Errorf("%s is in use by a fogstorm that is still running", dir)
	}
	return func() { folder.Close() }, nil
}

// SaveInputs makes the experiment's folder one that Resume takes, before any
// time goes on the engine and the image. The experiment has not started by that.
func (e *Experiment) SaveInputs() error {
	defer func(started time.Time) { e.Record.Started = started }(e.Record.Started)
	return e.saveInputs(castOf(e), docker.Latest)
}

// Scenario returns what the experiment runs.
func (e *Experiment) Scenario() *scenario.Scenario { return e.scenario }

// LoadRuns is [reports.LoadAll] for runs that will be shown. A folder without a private
// file may have secrets in its scenario, and then in the ends of logs that its trials quote.
func LoadRuns(path string) ([]*reports.Run, error) {
	runs, err := reports.LoadAll(path)
	for _, r := range runs {
		r.Secrets = scenario.SecretsIn(filepath.Join(r.Dir, "scenario.yaml"))
	}
	return runs, err
}

// Unfinished reports whether a folder holds a run, other than a validation, that has not reached its end.
func Unfinished(dir string) bool {
	r, ok := readRecord(dir)
	return ok && !r.Finished && r.Gate == nil
}

// readRecord reads a run's own record, without its trials.
func readRecord(dir string) (r reports.Run, ok bool) {
	content, _ := os.ReadFile(filepath.Join(dir, "run.json")) // Load tells of any damage
	ok = json.Unmarshal(content, &r) == nil
	return r, ok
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
	// Emulate warns anew of what it forecasts for the host.
	r := e.Record
	stale := append(forecast(e.scenario, e.placements, docker.Host{Cores: r.Machine.Cores, Memory: int64(r.Machine.MemoryMiB * float64(model.MiB))}), resumedWarning)
	if saved, ok := readRecord(dir); ok { // without Load's, whose causes the next saving mends
		r.Warnings = saved.Warnings
	}
	r.Warnings = slices.DeleteFunc(r.Warnings, func(warning string) bool { return slices.Contains(stale, warning) })
	if len(r.Trials) > 0 {
		r.Warnings, e.earlier = append(r.Warnings, resumedWarning), r.Machine
	} else {
		r.Started, r.Links = time.Time{}, nil
	}
	r.Finished, r.Failure, r.Seconds = false, "", reports.Seconds{}
	return e, nil
}

// warnOfMove notes it if the record's machine, which is that of the trials to come, is not that of its earlier ones.
func (e *Experiment) warnOfMove(progress Progress) {
	describe := func(m reports.Machine) string {
		return fmt.Sprintf("%s (%d cores, Linux %s, image %s)", m.Host, m.Cores, m.Kernel, m.Image)
	}
	r := e.Record
	if before, now := describe(e.earlier), describe(r.Machine); e.earlier != (reports.Machine{}) && before != now {
		warning := fmt.Sprintf("the trials up to number %d ran on %s, and later ones on %s, so they may differ for that reason alone", len(r.Trials), before, now)
		progress.Note("warning: " + warning)
		r.Warnings = append(r.Warnings, warning)
	}
}

func reopen(dir string) (*Experiment, error) {
	if err := dropHalfTrial(dir); err != nil {
		return nil, err
	}
	r, err := reports.Load(dir)
	if err != nil {
		return nil, err
	}
	if len(r.Missing) > 0 {
		return nil, errors.New(strings.Join(r.Missing, "; "))
	}
	// A new link check must not vouch for trials that ran on links that were off.
	if links := reports.Summarize(&reports.Run{Finished: true, Links: r.Links, Swarm: r.Swarm}); !links.Valid && len(r.Trials) > 0 {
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

// dropHalfTrial removes the samples of a trial whose saving a kill cut short:
// they are written first, then its record, and then the run lists it.
func dropHalfTrial(dir string) error {
	r, listed := readRecord(dir)
	entries, _ := os.ReadDir(filepath.Join(dir, "trials"))
	for _, entry := range entries {
		stem, isSamples := strings.CutSuffix(entry.Name(), ".csv")
		if !listed || !isSamples || !strings.HasPrefix(stem, fmt.Sprintf("%03d-", len(r.TrialNames)+1)) {
			continue
		}
		if _, err := os.Stat(filepath.Join(dir, "trials", stem+".json")); errors.Is(err, os.ErrNotExist) {
			return os.Remove(filepath.Join(dir, "trials", entry.Name()))
		}
	}
	return nil
}
