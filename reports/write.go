package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"fogstorm/reports/analysis"
	"fogstorm/reports/internal/document"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/record"
)

// The files that reports add to a run's folder, beside its summary and its page.
const (
	chartFile      = "latency.svg"
	validationFile = "validation.json"
	junitFile      = "junit.xml"
)

// chartWidth is in pixels, and suits a README.
const chartWidth = 760

// Formats returns the names that Write takes.
func Formats() []string { return []string{"text", "html", "md", "csv", "json"} }

// Write shows one run in full, or several side by side.
func Write(w io.Writer, format string, runs ...*analysis.Summary) error {
	if len(runs) == 0 {
		return errors.New("there is no run to report")
	}
	switch format {
	case "text":
		return documentOf(runs, inText).WriteText(w)
	case "html":
		return documentOf(runs, inPage).WriteHTML(w)
	case "md":
		return documentOf(runs, inPage).WriteMarkdown(w)
	case "csv":
		return writeCSV(w, runs)
	case "json":
		return errors.Join(lists.Map(runs, func(s *analysis.Summary) error { return json.NewEncoder(w).Encode(s) })...)
	}
	return fmt.Errorf("%q is no format; use one of %s", format, strings.Join(Formats(), ", "))
}

// WriteText shows a run's result briefly, as at its end in a terminal.
func WriteText(w io.Writer, s *analysis.Summary) error { return runDocument(s, inBrief).WriteText(w) }

func documentOf(runs []*analysis.Summary, ifOne view) document.Document {
	if len(runs) == 1 {
		return runDocument(runs[0], ifOne)
	}
	return sideBySide(runs)
}

// AddTrial adds a trial to the run and to its folder, and then calls Save.
func AddTrial(r *record.Run, t record.Trial) error {
	if err := r.Folder().AddTrial(r, t); err != nil {
		return err
	}
	return Save(r)
}

// Save writes a run's own record, and its summary and reports so far. The record of an unfinished run goes first, so that it
// can be resumed. That of a finished run goes last, because nothing would draw the reports again once it says so.
func Save(r *record.Run) error {
	first, last := r.Folder().WriteRun, saveReports
	if r.Finished {
		first, last = last, first
	}
	if err := first(r); err != nil {
		return err
	}
	return last(r)
}

func saveReports(r *record.Run) error {
	s, folder := analysis.Summarize(r), r.Folder()
	plot := distributions(s)
	plot.Title = strings.Join(lists.NonEmpty(title(s), plot.Title), ": ")
	return errors.Join(
		folder.WriteJSON(record.SummaryFile, s),
		saveValidation(folder, s),
		SavePage(folder, s),
		folder.WriteFile(chartFile, []byte(plot.SVG(chartWidth))),
	)
}

// SavePage writes the web page of one run, or of several, into a folder.
func SavePage(folder record.Folder, runs ...*analysis.Summary) error {
	return saveOutput(folder, record.PageFile, documentOf(runs, inPage).WriteHTML)
}

// saveValidation writes the verdict so far, if the run has a Gate.
func saveValidation(folder record.Folder, s *analysis.Summary) error {
	if s.Validation == nil {
		return nil
	}
	file := struct {
		Format    int    `json:"format"`
		Scenario  string `json:"scenario"`
		Placement string `json:"placement"`
		*analysis.Validation
	}{record.Format, s.Scenario, s.Subject().Name, s.Validation}
	return errors.Join(
		folder.WriteJSON(validationFile, file),
		saveOutput(folder, junitFile, func(w io.Writer) error { return WriteJUnit(w, s) }),
	)
}

// saveOutput stores what write produces as a file.
func saveOutput(folder record.Folder, name string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return folder.WriteFile(name, content.Bytes())
}
