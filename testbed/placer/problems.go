package placer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"fogstorm/planner"
	"fogstorm/workloads/input"
)

// longestLine holds the costs of about 5,000 devices.
const longestLine = 512 << 20

// An Entry is one line of a problem file: a problem, or why it is none.
type Entry struct {
	Name    string // the problem's name, or Where if it has none
	Where   string // FILE:LINE
	Problem *planner.Problem
	Err     error
}

// ReadProblems yields each line of a problem file that is not blank. A bad line does not stop it.
func ReadProblems(file string, r io.Reader) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		lines := bufio.NewScanner(input.NewReader(r))
		lines.Buffer(nil, longestLine)
		n := 1
		for ; lines.Scan(); n++ {
			line := bytes.Trim(lines.Bytes(), " \t\r\x1a\ufeff") // Files joined with cat have a byte-order mark at each join.
			if len(line) > 0 && !yield(parseEntry(fmt.Sprintf("%s:%d", file, n), line)) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			where := fmt.Sprintf("%s:%d", file, n)
			yield(Entry{Name: where, Where: where, Err: fmt.Errorf("cannot read on: %w", err)})
		}
	}
}

func parseEntry(where string, line []byte) Entry {
	var problem planner.Problem
	err := decodeProblem(line, &problem)
	problem.Name = cmp.Or(problem.Name, where)
	if err != nil {
		return Entry{Name: problem.Name, Where: where, Err: err}
	}
	return Entry{Name: problem.Name, Where: where, Problem: &problem, Err: problem.Fit()}
}

func decodeProblem(line []byte, problem *planner.Problem) error {
	const remedy = "write each problem as one JSON object on one line, as 'fogstorm plan diamond --problem' does"
	if bytes.IndexByte(line, 0) >= 0 {
		return errors.New("the line is not UTF-8 text; save the file as UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields() // A misspelt key must not become a zero.
	err := decoder.Decode(problem)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("column %d: %w; %s", syntax.Offset, err, remedy)
	} else if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && kind.Field != "" {
		return fmt.Errorf("column %d: %s cannot take this %s; numbers go without quotes, and names in them",
			kind.Offset, kind.Field, kind.Value)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the line ends too soon; %s", remedy)
	case err != nil && strings.Contains(err.Error(), "unknown field"):
		return fmt.Errorf("%s; correct the key, or remove it", strings.TrimPrefix(err.Error(), "json: "))
	case err != nil || decoder.InputOffset() < int64(len(line)):
		return fmt.Errorf("the line is not one object; %s", remedy)
	}
	return checkGiven(line)
}

// checkGiven refuses the numbers that, left out or null, would be taken for zero.
func checkGiven(line []byte) error {
	type resources struct{ CPU, RAM *float64 }
	type holder struct {
		Name string
		resources
		Inputs  []string
		Quality *resources
	}
	var given struct {
		Alpha, Beta        *float64
		Quality            *resources
		Cost               json.RawMessage
		Devices, Operators []holder
	}
	lacking := func(r *resources) bool { return r != nil && (r.CPU == nil || r.RAM == nil) }
	if err := json.Unmarshal(line, &given); err != nil {
		return err
	}
	if given.Alpha == nil || given.Beta == nil {
		return errors.New(`"alpha" or "beta" is missing; give both, if only as 0`)
	}
	if bytes.Contains(given.Cost, []byte("null")) {
		return errors.New(`"cost" holds a null; give every pair a number`)
	}
	for _, r := range slices.Concat(given.Devices, given.Operators) {
		if lacking(&r.resources) {
			return fmt.Errorf(`%q lacks "cpu" or "ram"; give both, if only as 0`, r.Name)
		}
	}
	for _, o := range given.Operators {
		if len(o.Inputs) == 0 && lacking(cmp.Or(o.Quality, given.Quality)) {
			return fmt.Errorf(`the "quality" of source %q lacks "cpu" or "ram"; give both, if only as 0`, o.Name)
		}
	}
	return nil
}
