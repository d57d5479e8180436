package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fogstorm/planner"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

const resumedWarning = "the run was resumed; its link check and its wall times are those of the last part"

// Resume returns the experiment in a run's folder, for Emulate to run the trials that it lacks.
// Nothing is planned again, so these measure the very same plans.
func Resume(dir string) (*Experiment, error) {
	e, err := reopen(dir)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be resumed: %w; move that folder away to measure it anew", dir, err)
	}
	if err := e.Scenario.CheckRunnable(); err != nil {
		return nil, fmt.Errorf("%s cannot be resumed: %w", dir, err)
	}
	r := e.Record
	r.DropWarnings(record.HostForecast, record.FolderWarning) // Emulate forecasts anew, and its first saving mends the folder.
	if len(r.Trials) > 0 {
		r.Warn(record.Resumed, resumedWarning)
		e.Slowdown = wire.Slowdown(r.Slowdown)
	} else {
		r.Started, r.Links = time.Time{}, nil
	}
	r.Attached, r.Swarm = nil, nil // The next back end describes itself.
	r.Finished, r.Failure, r.Seconds = false, "", record.Seconds{}
	return e, nil
}

func reopen(dir string) (*Experiment, error) {
	if err := record.Folder(dir).DropHalfTrial(); err != nil {
		return nil, err
	}
	r, err := record.Load(dir)
	switch {
	case err != nil:
		return nil, err
	case len(r.Missing) > 0:
		return nil, errors.New(strings.Join(r.Missing, "; "))
	case len(r.Trials) > 0 && !analysis.LinksUsable(r): // A new link check must not vouch for those trials.
		return nil, errors.New("its trials ran on links that were off their declared round trip")
	}
	s, err := storedScenario(r)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.Trials, ofEarlierRelease) && countsMoreWaits(s) {
		return nil, errors.New("its trials are of an earlier release, whose latency left out the waits in a broker and in " +
			"the job's bolts, so new ones cannot be pooled with them ('fogstorm report' still shows them)")
	}
	r.Secrets = s.Secrets
	placements, err := placement.ParseAll(s, s.Run.Placements)
	if err != nil {
		return nil, err
	}
	for i := range placements {
		p := &placements[i]
		p.Placement = r.Placements[i]
		if p.Scheduler != nil {
			continue
		}
		p.Plan, err = storedPlan(dir, p.Name)
		if err != nil {
			return nil, err
		}
	}
	return &Experiment{Scenario: s, Placements: placements, Record: r, stored: true}, nil
}

// ofEarlierRelease reports whether a trial has latencies, and was measured before routes were recorded.
func ofEarlierRelease(t record.Trial) bool {
	return (t.Status == record.OK || t.Status == record.Overloaded) && t.Routes == nil
}

// countsMoreWaits reports whether a job's latency may include waits that such a trial left out.
// That is so if a spout looks for its messages' time, or if a bolt has somewhere to hold tuples.
func countsMoreWaits(s *scenario.Scenario) bool {
	if !s.HasJar() {
		return false
	}
	return s.MayHold() || slices.ContainsFunc(s.Topology.Components, func(c workloads.Component) bool {
		i := s.Job.Index(c.Name)
		if i < 0 {
			return false
		}
		follows, _ := s.Follows(s.Job.Operators[i])
		return follows && c.State != "" || s.FindsTime(s.Job.Operators[i])
	})
}

// storedScenario returns a run's scenario, unless that has been edited.
func storedScenario(r *record.Run) (*scenario.Scenario, error) {
	path := filepath.Join(r.Dir, record.ScenarioFile)
	s, err := scenario.Load(path)
	if err != nil {
		return nil, err
	}
	if len(s.Run.Placements) != len(r.Placements) || s.Run.Repeats != r.Repeats || s.Run.Seed != r.Seed ||
		s.Run.Duration.Seconds() != r.Duration {
		return nil, errors.New(`"run" in scenario.yaml has changed since it started`)
	}
	if text, err := os.ReadFile(path); err != nil || r.ScenarioDigest != "" && r.ScenarioDigest != digest(text) {
		return nil, errors.New("scenario.yaml has changed since it started")
	}
	return s, nil
}

// storedPlan returns a placement's plan as saveScenario wrote it.
func storedPlan(dir, name string) (*planner.Result, error) {
	entries, _ := os.ReadDir(filepath.Join(dir, plansDir)) // If this fails, the plan is missing.
	for _, entry := range entries {
		file, err := placement.ReadFile(filepath.Join(dir, plansDir, entry.Name()))
		if err == nil && filepath.Ext(entry.Name()) == ".json" && file.Placement == name {
			return &file.Result, nil
		}
	}
	return nil, fmt.Errorf("the plan of %s is missing from plans/, or damaged", name)
}

// A sweepRecord lists a sweep's folders. It is written once each of them has its inputs.
type sweepRecord struct {
	Format  int      `json:"format"`
	Folders []string `json:"folders"`
}

const sweepFile = "sweep.json"

// SaveSweep lists the experiments' folders, which are inside dir, so that they can be resumed together.
func SaveSweep(dir string, experiments []*Experiment) error {
	sweep := sweepRecord{Format: record.Format}
	for _, e := range experiments {
		sweep.Folders = append(sweep.Folders, filepath.Base(e.Record.Dir))
	}
	return record.Folder(dir).WriteJSON(sweepFile, sweep)
}

// Folders returns a run's folder, or those in a sweep's.
func Folders(dir string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(dir, sweepFile))
	if errors.Is(err, os.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(dir, record.RunFile)); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%s has no run.json or %s: it is not a folder of emulate's, "+
				"or its run was cut off before it had saved its inputs; start the run anew, in a new folder", dir, sweepFile)
		}
		return []string{dir}, nil
	} else if err != nil {
		return nil, err
	}
	var sweep sweepRecord
	if json.Unmarshal(content, &sweep) != nil || sweep.Format != record.Format || len(sweep.Folders) == 0 {
		return nil, fmt.Errorf("%s is damaged, or of another release; resume each of the folders beside it", filepath.Join(dir, sweepFile))
	}
	for i, name := range sweep.Folders {
		sweep.Folders[i] = filepath.Join(dir, filepath.Base(name))
	}
	return sweep.Folders, nil
}
