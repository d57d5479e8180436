package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var errNoRun = errors.New("is not a run's folder, or a sweep's; give the folder that emulate named at its end")

// sweepStep matches the folders of a sweep, such as 01-rate-50.
var sweepStep = regexp.MustCompile(`^\d\d+-`)

// LoadAll reads the run in a folder, or the runs in its sub-folders, as of a
// sweep. The path of a folder's summary.json or run.json stands for the folder.
func LoadAll(path string) ([]*Run, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give a run's folder", path, cause(err))
	}
	if !info.IsDir() {
		if !NamesRun(path) {
			return nil, fmt.Errorf("%s %w", path, errNoRun)
		}
		path = filepath.Dir(path)
	}
	if !exists(path, runFile) && !exists(path, trialsDir) {
		if runs, err := loadSteps(path); err != nil || len(runs) > 0 {
			return runs, err
		}
	}
	r, err := Load(path)
	if err != nil {
		return nil, err
	}
	return []*Run{r}, nil
}

// NamesRun reports whether a file is one that LoadAll takes in place of its folder.
func NamesRun(file string) bool {
	return slices.Contains([]string{summaryFile, runFile, pageFile}, filepath.Base(file))
}

// loadSteps returns nothing unless some sub-folder is a run. A step of a sweep
// that cannot be read is then a run that says so.
func loadSteps(dir string) ([]*Run, error) {
	entries, err := os.ReadDir(dir)
	var runs []*Run
	found := false
	for _, entry := range entries {
		step := filepath.Join(dir, entry.Name())
		if !exists(step, ".") {
			continue
		}
		r, err := Load(step)
		if found = found || err == nil; err == nil {
			runs = append(runs, r)
		} else if sweepStep.MatchString(entry.Name()) || exists(step, runFile) {
			runs = append(runs, &Run{Format: Format, Scenario: entry.Name(), Dir: step, Finished: true, Missing: []string{err.Error()}})
		}
	}
	if !found {
		return nil, err
	}
	return runs, nil
}

// exists is false if dir is no folder.
func exists(dir, name string) bool {
	_, err := os.Stat(dir + string(filepath.Separator) + name)
	return err == nil
}

// Load reads what it can of a run's folder. Damage that bears on the figures is
// named in Missing, and other damage in Warnings. A trial that cannot be read
// whole is left out, since a part of one would mislead.
func Load(dir string) (*Run, error) {
	r := &Run{Dir: dir}
	damage := readJSON(dir, runFile, r)
	switch {
	case r.Format > Format:
		return nil, fmt.Errorf("%s has format %d, and this fogstorm reads format %d; use the release that wrote it, or a later one",
			filepath.Join(dir, runFile), r.Format, Format)
	case damage == nil && r.Format != Format:
		damage = fmt.Errorf("%s is damaged: it names no format", runFile)
	}
	if damage != nil {
		r = salvage(dir, damage)
	}
	r.loadTrials(damage == nil)
	if damage != nil && len(r.Placements) == 0 {
		if exists(dir, runFile) || len(r.Missing) > 1 {
			return nil, fmt.Errorf("%s has nothing to report: %s", dir, strings.Join(r.Missing, "; "))
		}
		return nil, fmt.Errorf("%s %w", dir, errNoRun)
	}
	if !exists(dir, "scenario.yaml") {
		r.Warnings = append(r.Warnings, "scenario.yaml is missing, so the run cannot be repeated from its folder")
	}
	if !exists(dir, "compose.yaml") {
		r.Warnings = append(r.Warnings, "compose.yaml is missing; fogstorm render writes it from the scenario")
	}
	return r, nil
}

// salvage stands in for a lost record, with what the summary repeats of it.
func salvage(dir string, damage error) *Run {
	r := &Run{
		Format: Format, Scenario: filepath.Base(dir), Dir: dir,
		Finished: true, // that is not known, and Missing says so
		Missing:  []string{fmt.Sprintf("%v, so the devices' caps, the job and whether the run finished are not known", damage)},
	}
	var s Summary
	if readJSON(dir, summaryFile, &s) == nil && s.Format == Format {
		r.Scenario, r.Setting, r.Links, r.Seconds = s.Scenario, s.Setting, s.Links, s.Seconds
		for _, p := range s.Placements {
			r.Placements = append(r.Placements, p.Placement)
		}
	}
	return r
}

// loadTrials reads the trials that are listed, and any others in the folder.
func (r *Run) loadTrials(hasList bool) {
	listed := r.TrialNames
	names := slices.Clone(listed)
	entries, _ := os.ReadDir(filepath.Join(r.Dir, trialsDir)) // if this fails, so does each listed trial
	for _, entry := range entries {
		if name := trialFile.FindStringSubmatch(entry.Name()); name != nil {
			names = append(names, name[1])
		}
	}
	r.TrialNames = nil
	for _, name := range names {
		if name = filepath.Base(name); slices.Contains(r.TrialNames, name) {
			continue
		}
		r.TrialNames = append(r.TrialNames, name)
		t, err := loadTrial(r.Dir, filepath.Join(trialsDir, name))
		if err != nil {
			r.Missing = append(r.Missing, fmt.Sprintf("trial %s is left out, as %v", name, err))
			continue
		}
		if hasList && !slices.Contains(listed, name) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("trial %s is counted, though %s does not list it", name, runFile))
		}
		if !slices.ContainsFunc(r.Placements, func(p Placement) bool { return p.Name == t.Placement }) {
			r.Placements = append(r.Placements, Placement{Name: t.Placement, Drawn: t.Draw != nil})
			if hasList {
				r.Missing = append(r.Missing, fmt.Sprintf("trial %s is of the placement %s, which %s does not list", name, t.Placement, runFile))
			}
		}
		if r.Trials = append(r.Trials, t); !hasList {
			r.Repeats = max(r.Repeats, t.Repeat)
		}
	}
}

// trialFile matches the names that AddTrial gives, and not an editor's or a file manager's copies.
var trialFile = regexp.MustCompile(`^(\d+-[A-Za-z0-9-]+)\.(json|csv)$`)

func loadTrial(dir, stem string) (t Trial, err error) {
	if err := readJSON(dir, stem+".json", &t); err != nil {
		return t, err
	}
	if !slices.Contains([]Status{OK, Overloaded, Failed, Void}, t.Status) {
		return t, fmt.Errorf("%s.json is damaged: %q is no status", stem, t.Status)
	}
	if t.Log == "" {
		t.Reason, t.Log = splitReason(t.Reason)
	}
	t.Samples, err = openSamples(filepath.Join(dir, stem+".csv"))
	switch {
	case errors.As(err, new(*fs.PathError)):
		return t, unreadable(stem+".csv", err)
	case err != nil:
		return t, fmt.Errorf("%s.csv is damaged: %w", stem, err)
	case t.Samples.Len() != t.Readings:
		return t, fmt.Errorf("%s.csv has %d of its %d readings", stem, t.Samples.Len(), t.Readings)
	}
	return t, nil
}

// splitReason parts a reason from the end of a log, which older folders have in one field.
func splitReason(reason string) (why, log string) {
	why, log, _ = strings.Cut(reason, "; its log ends:")
	return why, strings.TrimPrefix(log, "\n")
}

// unreadable names a file as it is within the folder.
func unreadable(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing", name)
	}
	return fmt.Errorf("%s cannot be read: %w", name, cause(err))
}

func readJSON(dir, name string, v any) error {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return unreadable(name, err)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff")) // an editor may have added it
	if err := json.Unmarshal(content, v); err != nil {
		return fmt.Errorf("%s is damaged: %w", name, err)
	}
	return nil
}

// cause strips the operation and the path from a file's error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
