package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Formats returns the names that Write takes.
func Formats() []string { return []string{"text", "csv", "json"} }

// Write shows one run in full, or several side by side.
func Write(w io.Writer, format string, runs ...*Summary) error {
	if len(runs) == 0 {
		return errors.New("there is no run to report")
	}
	switch format {
	case "text":
		var errs []error
		for _, s := range runs {
			errs = append(errs, WriteText(w, s))
		}
		return errors.Join(errs...)
	case "csv":
		return writeCSV(w, runs)
	case "json":
		return writeJSONLines(w, runs)
	}
	return fmt.Errorf("%q is no format; use one of %s", format, strings.Join(Formats(), ", "))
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
