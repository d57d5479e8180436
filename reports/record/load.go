package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fogstorm/workloads/input"
)

var errNoRun = errors.New("is not a run's folder, or a sweep's; give the folder that emulate named at its end")

var (
	// sweepStep matches the folders of a sweep, such as 01-rate-50.
	sweepStep = regexp.MustCompile(`^\d\d+-`)
	// trialFile matches the names that AddTrial gives, and not an editor's or a file manager's copies.
	trialFile = regexp.MustCompile(`^(\d+-[A-Za-z0-9-]+)\.(json|csv)$`)
)

// LoadAll reads the run in a folder, or the runs in the sub-folders of a sweep. It also takes a file for which NamesRun is true.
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
	if f := Folder(path); !f.has(RunFile) && !f.has(TrialsDir) {
		if runs, err := f.loadSteps(); err != nil || len(runs) > 0 {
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
	return slices.Contains([]string{SummaryFile, RunFile, PageFile}, filepath.Base(file))
}

// loadSteps returns no runs unless some sub-folder is one. A step that cannot be read becomes a run whose Missing says so.
func (f Folder) loadSteps() (runs []*Run, err error) {
	entries, err := os.ReadDir(string(f))
	found := false
	for _, entry := range entries {
		step := f.path(entry.Name())
		if info, err := os.Stat(step); err != nil || !info.IsDir() {
			continue
		}
		if r, err := Load(step); err == nil {
			found = true
			runs = append(runs, r)
		} else if sweepStep.MatchString(entry.Name()) || Folder(step).has(RunFile) {
			runs = append(runs, &Run{Format: Format, Scenario: entry.Name(), Dir: step, Finished: true, Missing: []string{err.Error()}})
		}
	}
	if !found {
		return nil, err
	}
	return runs, nil
}

// Load reads what it can of a run's folder. Damage that bears on the figures is named in Missing, and other damage
// in Warnings. A trial that cannot be read whole is left out, since a part of one would mislead.
func Load(dir string) (*Run, error) {
	f := Folder(dir)
	r, damage := f.ReadRun()
	switch {
	case r.Format > NewestFormat:
		return nil, fmt.Errorf("%s has format %d, and this fogstorm reads up to format %d; use the release that wrote it, or a later one",
			f.path(RunFile), r.Format, NewestFormat)
	case damage == nil && r.Format < Format:
		damage = fmt.Errorf("%s is damaged: it names no format", RunFile)
	}
	if damage != nil {
		r = f.salvage(damage)
	}
	f.loadTrials(r, damage == nil)
	if damage != nil && len(r.Placements) == 0 {
		if f.has(RunFile) || len(r.Missing) > 1 {
			return nil, fmt.Errorf("%s has nothing to report: %s", dir, strings.Join(r.Missing, "; "))
		}
		return nil, fmt.Errorf("%s %w", dir, errNoRun)
	}
	if !f.has(ScenarioFile) {
		r.Warn(FolderWarning, ScenarioFile+" is missing, so the run cannot be repeated from its folder")
	}
	if !f.has(ComposeFile) {
		r.Warn(FolderWarning, ComposeFile+" is missing; fogstorm render writes it from the scenario")
	}
	r.Slowdown = max(1, r.Slowdown) // Earlier releases stored none, and ran at full speed.
	for i, t := range r.Trials {
		r.Trials[i].Slowdown = max(1, t.Slowdown)
	}
	if len(r.Flows) == 0 { // every later release lists the flows
		upgradeFirstRelease(r)
	}
	return r, nil
}

// upgradeFirstRelease fills in the fields that the first release stored only as sentences, and removes the
// commands of planning programs, which it stored in full. The phrases are that release's, and so never change.
func upgradeFirstRelease(r *Run) {
	for i, p := range r.Placements {
		if strings.HasPrefix(p.About, "planned by the program ") {
			r.Placements[i].About = ByProgram
		}
	}
	for i, t := range r.Trials {
		if strings.Contains(t.Reason, "could not place the job") || strings.Contains(t.Reason, "(out of memory") {
			r.Trials[i].OwnFault = true
		}
		if bottleneck, _, found := strings.Cut(t.Reason, ": the wait there"); found {
			r.Trials[i].Bottleneck = bottleneck
		}
	}
}

// salvage stands in for a lost record, with what the summary repeats of it.
func (f Folder) salvage(damage error) *Run {
	r := &Run{
		Format: Format, Scenario: filepath.Base(string(f)), Dir: string(f),
		Finished: true, // that is not known, and Missing says so
		Missing:  []string{fmt.Sprintf("%v, so the devices' caps, the job and whether the run finished are not known", damage)},
	}
	var summary Run // the two files share the names of these fields
	if f.readJSON(SummaryFile, &summary) == nil && summary.Format >= Format && summary.Format <= NewestFormat {
		r.Format, r.Scenario, r.Setting = summary.Format, summary.Scenario, summary.Setting
		r.Placements = summary.Placements
		r.Links = summary.Links
		r.Seconds = summary.Seconds
	}
	return r
}

// trialNames returns the name of the trial that each file in TrialsDir belongs to.
func (f Folder) trialNames() (names []string) {
	entries, _ := os.ReadDir(f.path(TrialsDir)) // if this fails, each listed trial is reported as unreadable
	for _, entry := range entries {
		if match := trialFile.FindStringSubmatch(entry.Name()); match != nil {
			names = append(names, match[1])
		}
	}
	return names
}

// loadTrials reads the trials that the run lists, and any others in the folder. A salvaged run has no list.
func (f Folder) loadTrials(r *Run, hasList bool) {
	listed := r.TrialNames
	r.TrialNames = nil
	for _, name := range slices.Concat(listed, f.trialNames()) {
		name = filepath.Base(name)
		if slices.Contains(r.TrialNames, name) {
			continue
		}
		r.TrialNames = append(r.TrialNames, name)
		t, err := f.loadTrial(filepath.Join(TrialsDir, name))
		if err != nil {
			r.Missing = append(r.Missing, fmt.Sprintf("trial %s is left out, as %v", name, err))
			continue
		}
		r.Trials = append(r.Trials, t)
		if !hasList {
			r.Repeats = max(r.Repeats, t.Repeat)
		} else if !slices.Contains(listed, name) {
			r.Warn(FolderWarning, fmt.Sprintf("trial %s is counted, though %s does not list it", name, RunFile))
		}
		if !slices.ContainsFunc(r.Placements, func(p Placement) bool { return p.Name == t.Placement }) {
			r.Placements = append(r.Placements, Placement{Name: t.Placement, Drawn: t.Draw != nil})
			if hasList {
				r.Missing = append(r.Missing, fmt.Sprintf("trial %s is of the placement %s, which %s does not list",
					name, t.Placement, RunFile))
			}
		}
	}
}

// loadTrial checks every line of the trial's samples, but leaves them in their file.
func (f Folder) loadTrial(stem string) (t Trial, err error) {
	if err := f.readJSON(stem+trialExt, &t); err != nil {
		return t, err
	}
	if !slices.Contains([]Status{OK, Overloaded, Failed, Void}, t.Status) {
		return t, fmt.Errorf("%s is damaged: %q is no status", stem+trialExt, t.Status)
	}
	name := stem + samplesExt
	t.Samples.path = f.path(name)
	err = t.Samples.Read(func(Sample) bool {
		t.Samples.count++
		return true
	})
	if err == nil && t.Samples.Len() != t.Readings {
		return t, fmt.Errorf("%s has %d of its %d readings", name, t.Samples.Len(), t.Readings)
	}
	return t, readError(name, err)
}

func (f Folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

func (f Folder) readJSON(name string, v any) error {
	content, err := os.ReadFile(f.path(name))
	if err == nil {
		content, err = io.ReadAll(input.NewReader(bytes.NewReader(content))) // an editor may have changed the encoding
	}
	if err == nil {
		err = json.Unmarshal(content, v)
	}
	return readError(name, err)
}

// readError says what is wrong with a file, by its name within the folder. It returns nil for nil.
func readError(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing", name)
	case errors.As(err, new(*fs.PathError)):
		return fmt.Errorf("%s cannot be read: %w", name, cause(err))
	}
	return fmt.Errorf("%s is damaged: %w", name, err)
}

// cause strips the operation and the path from a file's error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
