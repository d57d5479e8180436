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

// What is derived from the record.
const (
	summaryFile = "summary.json"
	pageFile    = "report.html"
	chartFile   = "latency.svg"
)

// chartWidth, in pixels, suits a README.
const chartWidth = 760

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
	part, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	if _, err = part.Write(content); err == nil {
		err = part.Sync() // or a power cut could leave the name without the content
	}
	if err := errors.Join(err, part.Close()); err != nil {
		return errors.Join(err, os.RemoveAll(path+".part"))
	}
	return os.Rename(path+".part", path)
}

// WriteLog is WriteFile for what a container printed.
func (r *Run) WriteLog(name string, log []byte) error {
	return r.WriteFile(name, []byte(r.Secrets.Hide(string(log))))
}

// WriteJSON is WriteFile for a value.
func (r *Run) WriteJSON(name string, v any) error {
	content, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return r.WriteFile(name, append(content, '\n'))
}

// Save writes the run's own record, and its summary and report so far.
func (r *Run) Save() error {
	if r.Finished { // its record goes last, as nothing would draw its report again
		if err := r.saveReports(); err != nil {
			return err
		}
		return r.WriteJSON(runFile, r.redacted())
	}
	if err := r.WriteJSON(runFile, r.redacted()); err != nil {
		return err
	}
	return r.saveReports()
}

func (r *Run) saveReports() error {
	s := Summarize(r)
	var page bytes.Buffer
	if err := errors.Join(r.WriteJSON(summaryFile, s), s.saveValidation(), Write(&page, "html", s)); err != nil {
		return err
	}
	distributions := s.distributions()
	distributions.Title = strings.TrimSuffix(s.title()+": "+distributions.Title, ": ")
	return errors.Join(r.WriteFile(pageFile, page.Bytes()), r.WriteFile(chartFile, []byte(distributions.SVG(chartWidth))))
}

// AddTrial adds a trial to the run, and saves both.
func (r *Run) AddTrial(t Trial) error {
	t.Readings = t.Samples.Len()
	name := fmt.Sprintf("%03d-%s", len(r.Trials)+1, FileName(t.Placement))
	// No trial may be on disk without the link check that went before it.
	if err := r.WriteJSON(runFile, r.redacted()); err != nil {
		return err
	}
	stem := filepath.Join(trialsDir, name)
	err := t.Output.save(r, stem+".results.jsonl")
	if err == nil {
		t.Samples, err = r.saveSamples(t.Samples, stem+".csv")
	}
	if err == nil {
		err = r.WriteJSON(stem+".json", r.redactedTrial(t)) // with which it counts
	}
	if err != nil {
		stem = filepath.Join(r.Dir, stem)
		return errors.Join(err, os.RemoveAll(stem+".results.jsonl"), os.RemoveAll(stem+".csv"))
	}
	r.Trials, r.TrialNames = append(r.Trials, t), append(r.TrialNames, name)
	return r.Save()
}
