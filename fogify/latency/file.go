package latency

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"fogstorm/workloads/input"
)

const (
	maxFileSize = 16 << 20 // bytes
	maxLines    = 1_000_000
	maxSites    = 2000
	maxCells    = maxSites + 2 // of a row: its name, the sites, and one more so that it can be reported
	maxTitles   = 100          // lines above a table, not counting blank ones
	maxNotes    = 10
)

// A file makes the errors and notes about itself, each with its path and a line.
type file struct {
	path  string
	notes []string
	noted wordSet // the formats that noteOnce has used
}

func (f *file) fail(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", f.path, line, fmt.Sprintf(format, args...))
}

func (f *file) note(line int, format string, args ...any) {
	if len(f.notes) < maxNotes {
		f.notes = append(f.notes, f.fail(line, format, args...).Error())
	}
}

// noteOnce is like note, for something that may be true of many lines.
func (f *file) noteOnce(line int, format string, args ...any) {
	if !f.noted[format] {
		f.noted[format] = true
		f.note(line, format, args...)
	}
}

// colour matches the codes in a saved terminal session.
var colour = regexp.MustCompile(`\x1b\[[\d;?]*[a-zA-Z]`)

func (f *file) load() (string, error) {
	switch info, err := os.Stat(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no file %q; give its path from the scenario's folder", f.path)
	case err == nil && !info.Mode().IsRegular():
		return "", fmt.Errorf("%q is not a plain file; name the file of measurements", f.path)
	}
	opened, err := os.Open(f.path)
	if err != nil {
		return "", fmt.Errorf("%w; check the path and its permissions", err)
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, maxFileSize+1))
	if err != nil {
		return "", fmt.Errorf("%w; check the disk that holds it", err)
	}
	return f.decode(data)
}

func (f *file) decode(data []byte) (string, error) {
	if len(data) > maxFileSize {
		return "", fmt.Errorf("%s is over %d MiB; keep the measurements that the fleet uses", f.path, maxFileSize>>20)
	}
	text, warnings, fault := input.Decode(colour.ReplaceAll(data, nil))
	switch {
	case fault != nil:
		return "", f.fail(fault.Line, "%s", fault.Problem)
	case strings.Count(text, "\n") > maxLines:
		return "", f.fail(maxLines+1, "the file has over %d lines; keep the measurements that the fleet uses", maxLines)
	}
	for _, warning := range warnings {
		f.notes = append(f.notes, f.path+": "+warning)
	}
	return norm.NFC.String(text), nil // Systems differ in how they compose an accented letter.
}

func (f *file) parseJSON(text string) (*input.Node, error) {
	root, fault := input.ParseJSON(input.NullOut(text, "NaN", "Infinity", "-Infinity"))
	if fault != nil {
		return nil, f.fail(fault.Line, "%s", fault.Problem)
	}
	trimKeys(root)
	return root, nil
}

func trimKeys(n *input.Node) {
	n.Key = strings.TrimSpace(n.Key)
	for _, child := range n.Children {
		trimKeys(child)
	}
}

// checkWidth makes sure that no cell has slipped into another's column.
func (f *file) checkWidth(w row, width int) error {
	if !input.Fits(w.cells, width) {
		return f.fail(w.line, "this row has %d cells, not %d; "+
			"write NA for no value, and put quotes around a name or number that holds the separator",
			len(w.cells), width)
	}
	return nil
}

// quoteAll lists the first few of texts.
func quoteAll(texts []string) string {
	const most = 12
	var quoted []string
	for _, text := range texts[:min(len(texts), most)] {
		quoted = append(quoted, input.Quote(text))
	}
	if len(texts) > most {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}
