package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The record in a run's folder. Everything else there is derived from it, or is an input or a log.
const (
	runFile   = "run.json"
	trialsDir = "trials"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// FileName reduces a user's text to something safe in any file's name.
func FileName(text string) string {
	name := strings.Trim(unsafeInName.ReplaceAllString(text, "-"), "-")
	if name == "" {
		return "unnamed"
	}
	return name[:min(len(name), 60)]
}

// WriteFile writes a file in the run's folder: whole, or not at all.
func (r *Run) WriteFile(name string, content []byte) error {
	path := filepath.Join(r.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".part", content, 0o644); err != nil {
		return errors.Join(err, os.RemoveAll(path+".part"))
	}
	return os.Rename(path+".part", path)
}

// WriteJSON is WriteFile for a value.
func (r *Run) WriteJSON(name string, v any) error {
	content, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return r.WriteFile(name, append(content, '\n'))
}

// Save writes the run's own record, and its summary so far.
func (r *Run) Save() error {
	return errors.Join(r.WriteJSON(runFile, r), r.WriteJSON("summary.json", Summarize(r)))
}

// AddTrial adds a trial to the run, and saves both.
func (r *Run) AddTrial(t Trial) error {
	t.Readings = len(t.Samples)
	name := fmt.Sprintf("%03d-%s", len(r.Trials)+1, FileName(t.Placement))
	var samples bytes.Buffer
	if err := writeSamples(&samples, t.Samples); err != nil {
		return err
	}
	stem := filepath.Join(trialsDir, name)
	if err := errors.Join(r.WriteFile(stem+".csv", samples.Bytes()), r.WriteJSON(stem+".json", t)); err != nil {
		return err
	}
	r.Trials, r.TrialNames = append(r.Trials, t), append(r.TrialNames, name)
	return r.Save()
}

// Load reads a run's folder. A trial that cannot be read whole is left out,
// and named in Missing.
func Load(dir string) (*Run, error) {
	r := &Run{Dir: dir}
	if err := readJSON(filepath.Join(dir, runFile), r); err != nil {
		return nil, fmt.Errorf("%s is not a run's folder, or has lost its record: %w", dir, err)
	}
	if r.Format != Format {
		return nil, fmt.Errorf("%s has format %d, and this fogstorm reads format %d; use the release that wrote it, or a later one",
			filepath.Join(dir, runFile), r.Format, Format)
	}
	for _, name := range r.TrialNames {
		if t, err := loadTrial(filepath.Join(dir, trialsDir, filepath.Base(name))); err != nil {
			r.Missing = append(r.Missing, fmt.Sprintf("trial %s is left out: %v", name, err))
		} else {
			r.Trials = append(r.Trials, t)
		}
	}
	return r, nil
}

func loadTrial(stem string) (t Trial, err error) {
	if err := readJSON(stem+".json", &t); err != nil {
		return t, err
	}
	content, err := os.ReadFile(stem + ".csv")
	if err != nil {
		return t, err
	}
	if t.Samples, err = readSamples(content); err != nil {
		return t, fmt.Errorf("%s.csv: %w", stem, err)
	}
	if len(t.Samples) != t.Readings {
		return t, fmt.Errorf("%s.csv has %d of its %d readings", stem, len(t.Samples), t.Readings)
	}
	return t, nil
}

func readJSON(path string, v any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
