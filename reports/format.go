package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"fogstorm/reports/internal/document"
)

// Formats returns the names that Write takes.
func Formats() []string { return []string{"text", "html", "md", "csv", "json"} }

// Write shows one run in full, or several side by side.
func Write(w io.Writer, format string, runs ...*Summary) error {
	if len(runs) == 0 {
		return errors.New("there is no run to report")
	}
	switch format {
	case "text":
		if len(runs) == 1 {
			return runs[0].longText().WriteText(w)
		}
		return sideBySide(runs).WriteText(w)
	case "html":
		return page(runs).WriteHTML(w)
	case "md":
		return report(runs).WriteMarkdown(w)
	case "csv":
		return writeCSV(w, runs)
	case "json":
		return writeJSONLines(w, runs)
	}
	return fmt.Errorf("%q is no format; use one of %s", format, strings.Join(Formats(), ", "))
}

// WriteText shows a run's result briefly, as at its end in a terminal.
func WriteText(w io.Writer, s *Summary) error { return s.shortText().WriteText(w) }

func report(runs []*Summary) document.Document {
	if len(runs) == 1 {
		return runs[0].report()
	}
	return sideBySide(runs)
}

// page follows a comparison of runs with each one's own report.
func page(runs []*Summary) document.Document {
	d := report(runs)
	if len(runs) > 1 {
		for i, name := range runNames(runs) {
			annex := runs[i].report()
			if !isSweep(runs) {
				annex.Title = name
			}
			d.Annexes = append(d.Annexes, annex)
		}
	}
	return d
}

func writeJSONLines(w io.Writer, runs []*Summary) error {
	lines := json.NewEncoder(w)
	for _, s := range runs {
		if err := lines.Encode(s); err != nil {
			return err
		}
	}
	return nil
}
