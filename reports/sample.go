package reports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/planner/model"
)

// An Outcome is what became of a reading.
type Outcome string

// The outcomes.
const (
	Done     Outcome = "done"
	Filtered Outcome = "filtered" // processed, but no result came of it
	Lost     Outcome = "lost"     // not wholly processed by the end of the drain
)

// A Sample is the record of one reading.
type Sample struct {
	Source, Device string // its sensor
	N              int    // its number there
	Outcome        Outcome
	Due            Stamp
	End            Stamp // of its last result or, if it was filtered, its last tuple; zero if lost
	Checked        bool
	Found          model.Finding // by the checks
	Injected       model.Fault
	Window         bool // no reading, but the end of a timed window, which has no Source, or what a bolt emitted of its own accord

	Sinks []SinkEnd // in a job with several sinks or timed windows, those at which it has a result or was lost
}

// A SinkEnd is what became of a reading on its way to one sink.
type SinkEnd struct {
	Sink int           // position among the run's operators
	End  time.Duration // of its last result there, on the clock of the sample's Due
	Lost bool          // a tuple that may have led there was never handled; End is then zero

	Window int // of a window's end, the position of the aggregate whose results these are; else zero, which is a source's
}

var sampleColumns = []string{
	"source", "device", "reading", "outcome", "due_host", "due_ns", "end_host", "end_ns", "checked", "incomplete", "found", "injected", "window", "sinks",
}

// A file of format 1 may end before either of these columns.
const foundColumn, sinksColumn = 10, 13

// cell keeps a spreadsheet from taking a user's text for a formula, by the
// usual leading apostrophe. One that was there already gets another.
func cell(text string) string {
	if text != "" && strings.ContainsAny(text[:1], "=+-@\t\r '") {
		return "'" + text
	}
	return text
}

func uncell(text string) string { return strings.TrimPrefix(text, "'") }

func (s Sample) row() []string {
	return []string{
		cell(s.Source), cell(s.Device), strconv.Itoa(s.N), string(s.Outcome),
		cell(s.Due.Host), strconv.FormatInt(int64(s.Due.Clock), 10), cell(s.End.Host), strconv.FormatInt(int64(s.End.Clock), 10),
		strconv.FormatBool(s.Checked), strconv.FormatBool(s.Found&model.Incomplete != 0),
		formatSet(s.Found, model.CheckNames), formatSet(s.Injected, model.FaultNames), strconv.FormatBool(s.Window), formatSinks(s.Sinks),
	}
}

func parseSample(row []string) (Sample, error) {
	if len(row) == foundColumn {
		row = append(row, "", "", "false")
	}
	sinks, errSinks := parseSinks(strings.Join(row[sinksColumn:], ""))
	n, errN := strconv.Atoi(row[2])
	due, errDue := strconv.ParseInt(row[5], 10, 64)
	end, errEnd := strconv.ParseInt(row[7], 10, 64)
	checked, errChecked := strconv.ParseBool(row[8])
	incomplete, errIncomplete := strconv.ParseBool(row[9])
	found, errFound := parseSet[model.Finding](row[10], model.CheckNames)
	injected, errInjected := parseSet[model.Fault](row[11], model.FaultNames)
	window, errWindow := strconv.ParseBool(row[12])
	s := Sample{
		Source: uncell(row[0]), Device: uncell(row[1]), N: n, Outcome: Outcome(row[3]),
		Due: Stamp{uncell(row[4]), time.Duration(due)}, End: Stamp{uncell(row[6]), time.Duration(end)},
		Checked: checked, Found: found, Injected: injected, Window: window, Sinks: sinks,
	}
	if incomplete {
		s.Found |= model.Incomplete
	}
	switch {
	case !slices.Contains([]Outcome{Done, Filtered, Lost}, s.Outcome):
		return s, fmt.Errorf("%q is no outcome", s.Outcome)
	case errDue == nil && errEnd == nil && s.Outcome != Lost && end < due:
		return s, errors.New("the reading ends before it was due")
	}
	for column, err := range []error{2: errN, 5: errDue, 7: errEnd, 8: errChecked, 9: errIncomplete, 10: errFound, 11: errInjected, 12: errWindow, sinksColumn: errSinks} {
		if err != nil {
			return s, fmt.Errorf("%s cannot be %q", sampleColumns[column], row[column])
		}
	}
	return s, nil
}

// formatSinks writes, with spaces between, each sink's position and its end in ns, as in "2@1500000 4@lost".
// The position of an aggregate follows a slash, as in "2@1500000/1".
func formatSinks(sinks []SinkEnd) string {
	parts := make([]string, len(sinks))
	for i, s := range sinks {
		end := strconv.FormatInt(int64(s.End), 10)
		if s.Lost {
			end = string(Lost)
		}
		parts[i] = strconv.Itoa(s.Sink) + "@" + end
		if s.Window > 0 {
			parts[i] += "/" + strconv.Itoa(s.Window)
		}
	}
	return strings.Join(parts, " ")
}

func parseSinks(text string) (sinks []SinkEnd, err error) {
	for part := range strings.FieldsSeq(text) {
		position, end, _ := strings.Cut(part, "@")
		end, aggregate, _ := strings.Cut(end, "/")
		window, errWindow := strconv.Atoi(cmp.Or(aggregate, "0"))
		lost := end == string(Lost)
		if lost {
			end = "0"
		}
		sink, errSink := strconv.Atoi(position)
		ns, errEnd := strconv.ParseInt(end, 10, 64)
		if err := errors.Join(errSink, errEnd, errWindow); err != nil {
			return nil, err
		}
		sinks = append(sinks, SinkEnd{sink, time.Duration(ns), lost, window})
	}
	return sinks, nil
}

// formatSet returns the names of a set's bits, with spaces between.
func formatSet[Set ~uint8](set Set, names []string) string {
	var members []string
	for bit, name := range names {
		if set&(1<<bit) != 0 {
			members = append(members, name)
		}
	}
	return strings.Join(members, " ")
}

func parseSet[Set ~uint8](text string, names []string) (set Set, err error) {
	for name := range strings.FieldsSeq(text) {
		bit := slices.Index(names, name)
		if bit < 0 {
			return 0, fmt.Errorf("unknown name %q", name)
		}
		set |= 1 << bit
	}
	return set, nil
}
