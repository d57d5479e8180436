package draft

import (
	"errors"
	"regexp"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario/notation"
	"fogstorm/workloads/trace"
)

func (d *drafter) fromReadings() error {
	file := d.openTrace()
	d.exampleFleet()
	d.line("    - {between: [gw, fog], delay: 5ms}")
	d.line("\noperators:")
	d.line("  - name: sensors")
	d.line("    at: gw")
	if d.keys["time"] == "" {
		d.remark("    rate: 20/s", "an example; each reading is a row of the file")
	}
	d.line("    trace:")
	d.fileKeys("      ", "file")
	hint := func(key, example, meaning string) {
		if d.keys[key] == "" {
			d.remark("      # "+key+": "+example, meaning)
		}
	}
	hint("columns", firstColumns(file), "by name or number; default: all")
	hint("missing", "[-9999]", "further markers for no value")
	hint("key", "COLUMN", "the one that tells sensors apart")
	hint("time", "COLUMN", "in place of rate: replay at the recorded pace")
	hint("speedup", "60", "with time: a minute each second")
	d.exampleOperators()
	return nil
}

// likelyMarker matches a short word that may stand for a missing value among numbers.
var likelyMarker = regexp.MustCompile(`^[^"\\\d\pC]{1,8}$`)

// openTrace opens the trace with no key but missing, which it guesses. It returns nil if the trace needs more.
func (d *drafter) openTrace() *trace.File {
	const mostMarkers = 3
	spec := model.Trace{File: d.from}
	for {
		file, err := trace.Open(spec)
		if err == nil {
			if spec.Missing != nil && d.keys["missing"] == "" {
				d.guess("missing", notation.List(spec.Missing), "it stands among numbers, and seems to mean no value")
			}
			return file
		}
		word, ok := errors.AsType[*trace.NotNumberError](err)
		if !ok || !likelyMarker.MatchString(word.Cell) || len(spec.Missing) == mostMarkers {
			return nil
		}
		spec.Missing = append(spec.Missing, word.Cell)
	}
}

// firstColumns lists as many of a trace's columns as suit a line.
func firstColumns(file *trace.File) string {
	if file == nil {
		return "[1, 2]"
	}
	const width = 40 // characters
	var names []string
	for _, c := range file.Columns {
		if names != nil && len(strings.Join(names, ", ")+c.Name) > width {
			break
		}
		names = append(names, notation.Text(c.Name))
	}
	return "[" + strings.Join(names, ", ") + "]"
}
