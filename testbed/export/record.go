// Package export hands a plan to a real Storm cluster, with the plug-in that
// enforces it. It is not a library: only fogstorm/planner keeps its API between releases.
package export

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"fogstorm/docker/storm"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

// What a run's folder holds for export.
const (
	recordFile = "plugin/record.json"
	jarFile    = "plugin/" + storm.PluginJar
)

// recordVersion is that of a run whose plug-in wakes executors and moves a dead device's work. Earlier records have none.
const recordVersion = 2

// A keptJob is all that an export needs to know of a scenario. A run keeps it, so that the
// scenario's own files, such as the job's jar, need not be at hand. It holds no secret.
type keptJob struct {
	Version int    `json:"version"`
	Digest  string `json:"sha256"`          // of the plug-in's jar that the run used
	Mixed   bool   `json:"mixed,omitempty"` // the run was resumed with another jar

	Scenario  string       `json:"scenario"`
	Topology  string       `json:"topology"`
	Edges     []edge       `json:"edges"`
	Spouts    []string     `json:"spouts"`
	StandIns  []string     `json:"stand_ins,omitempty"` // operators that did not run the topology's own code
	Env       []string     `json:"env,omitempty"`       // the names in import.env
	Checks    bool         `json:"checks,omitempty"`    // readings are checked for quality
	Acking    *bool        `json:"acking,omitempty"`    // of a described job; an imported one ran with the topology's own setting
	Require   *record.Gate `json:"require,omitempty"`
	Overrides overrides    `json:"overrides,omitzero"`

	Extras
	Supervisor storm.Settings `json:"supervisor"` // for each device's storm.yaml
}

type edge struct {
	workloads.Edge
	To   string `json:"to"`
	Left string `json:"left,omitempty"` // why no plan changes it
}

// recordOf is the one way by which a scenario's facts reach an export, whether of a run or of the scenario itself.
func recordOf(s *scenario.Scenario) keptJob {
	kept := keptJob{
		Version: recordVersion, Scenario: s.Name, Topology: s.Name, Edges: edges(s), Extras: ExtrasOf(s), Supervisor: storm.ExportedToSupervisor,
		Checks: len(s.Job.Quality.Checks) > 0, Require: record.NewGate(s.Require, s.Job),
	}
	if s.Topology != nil {
		kept.Topology, kept.Overrides = cmp.Or(s.Topology.Name, s.Name), overridesOf(s)
		kept.Env = slices.Sorted(maps.Keys(s.Topology.Job.Env))
		maps.Copy(kept.Settings, kept.Overrides.Carried)
	} else {
		kept.Acking = new(s.Job.Acking)
	}
	for _, o := range s.Job.Operators {
		if o.IsSource() {
			kept.Spouts = append(kept.Spouts, o.Name)
		}
		if !o.Own {
			kept.StandIns = append(kept.StandIns, o.Name)
		}
	}
	return kept
}

// Keep stores in a run's folder the plug-in's jar that its trials are about to use, and the scenario's record.
func Keep(r *record.Run, s *scenario.Scenario, jar []byte) error {
	kept := recordOf(s)
	kept.Digest = digest(jar)
	if len(r.Trials) > 0 {
		earlier, _, err := readKept(r.Dir)
		kept.Mixed = err != nil || earlier.Mixed || earlier.Digest != kept.Digest
	}
	return errors.Join(r.Folder().WriteFile(jarFile, jar), r.Folder().WriteJSON(recordFile, kept))
}

const measureAgain = "measure the placement again with 'fogstorm validate' or 'fogstorm emulate'"

// errOldPlugin is readKept's error for a run that is from an earlier release, or ended before it had a plug-in.
var errOldPlugin = errors.New("the run did not use this release's plug-in, which wakes executors and moves a dead device's work, so its figures do not hold for an export")

// readKept returns what Keep stored, if the jar is still the one that it was given.
func readKept(dir string) (kept keptJob, jar []byte, err error) {
	recordPath, jarPath := filepath.Join(dir, recordFile), filepath.Join(dir, jarFile)
	text, err := os.ReadFile(recordPath)
	if errors.Is(err, fs.ErrNotExist) {
		return kept, nil, errOldPlugin
	} else if err != nil {
		return kept, nil, err
	}
	var head struct{ Version int } // the other fields of an earlier record may have other types
	if json.Unmarshal(text, &head) == nil && head.Version < recordVersion {
		return kept, nil, errOldPlugin
	}
	if err := json.Unmarshal(text, &kept); err != nil {
		return kept, nil, fmt.Errorf("%s is damaged: %w; %s", recordPath, err, measureAgain)
	}
	if jar, err = os.ReadFile(jarPath); err != nil {
		return kept, nil, fmt.Errorf("%w; %s", err, measureAgain)
	}
	if digest(jar) != kept.Digest {
		return kept, nil, fmt.Errorf("%s is not the jar that was measured, whose SHA-256 is %q; %s", jarPath, kept.Digest, measureAgain)
	}
	return kept, jar, nil
}

func digest(jar []byte) string { return fmt.Sprintf("%x", sha256.Sum256(jar)) }

// edges returns those of the imported topology, or else those that the job's operators stand for.
func edges(s *scenario.Scenario) (all []edge) {
	if s.Topology != nil {
		for _, e := range s.Edges() {
			all = append(all, edge{e.Edge, e.To, e.Left})
		}
		return all
	}
	for _, o := range s.Job.Operators {
		for _, input := range o.Inputs {
			all = append(all, edge{Edge: workloads.Edge{From: input, Grouping: groupingOf(o), Fields: o.Key}, To: o.Name})
		}
	}
	return all
}

func groupingOf(o model.Operator) workloads.Grouping {
	if len(o.Key) > 0 {
		return workloads.FieldsGrouping
	}
	return workloads.ShuffleGrouping
}
