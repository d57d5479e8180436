// Package trace streams the rows of a recorded file of sensor readings. How the
// file is laid out is learnt from a sample of its first rows, and every later
// row is held to that. It is not a library: only fogstorm/planner keeps its API
// between releases.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"fogstorm/planner/model"
)

const (
	layoutLines = 1000 // in which the rows must start
	sampleRows  = 10_000
	sampleBytes = 2 << 20
	maxColumns  = 1000

	fingerprinted = 16 << 20 // bytes at each end of the file
)

// Null is the JSON of a missing value.
const Null = "null"

// A File is a trace whose layout is known. It holds nothing open, and may be read by several at once.
type File struct {
	Columns     []*Column
	Fingerprint string
	Notes       []string // what may surprise, with the file and line
	Sample      []Row    // the first rows of a replay

	markers
	spec      model.Trace
	format    format
	names     []string // of all the file's columns; empty where it gives none
	key       *Column  // nil without one
	clock     *clock   // nil without a time
	backwards bool     // newest first, and to be replayed from its end
}

// A format turns lines into records.
type format interface {
	records(lines) records
	columns() []string // once the sample is read
}

// A record is a row's cells, and its line.
type record struct {
	line  int
	cells []string
}

type records = iter.Seq2[record, error]

func (r record) cell(i int) string {
	if i >= len(r.cells) { // a field that only later lines have
		return ""
	}
	return r.cells[i]
}

func (r record) size() (bytes int) {
	for _, cell := range r.cells {
		bytes += 1 + len(cell)
	}
	return bytes
}

// A Row is one reading of a file. [File.Values] gives what it measured.
type Row struct {
	Key string  // as JSON; empty without a key
	Gap float64 // recorded seconds since the row before; zero without a time
	record
}

// Open reads the start of a trace. Errors name the file and, where there is one, the line.
func Open(spec model.Trace) (*File, error) {
	f := &File{spec: spec, markers: newMarkers(spec.Missing)}
	if err := f.open(); err != nil {
		return nil, f.located(err)
	}
	return f, nil
}

func (f *File) open() (err error) {
	if f.Fingerprint, err = fingerprint(f.spec.File); err != nil {
		return err
	} else if f.spec.Fingerprint != "" && f.spec.Fingerprint != f.Fingerprint {
		return errors.New("the file has changed since the scenario was resolved; put it back, or remove fingerprint to take it as it is now")
	}
	if f.format, err = f.findFormat(); err != nil {
		return err
	}
	sample, err := head(f.format.records(readLines(f.spec.File, false)), sampleRows, record.size)
	if err != nil {
		return err
	} else if len(sample) == 0 {
		return errNoRows
	}
	f.names = f.format.columns()
	times, err := f.findAll(f.spec.Time)
	if err != nil {
		return err
	}
	if err := f.chooseColumns(sample, times); err != nil {
		return err
	}
	if times != nil {
		if f.clock, err = f.findClock(sample, times); err != nil {
			return err
		}
		if err := f.findOrder(sample); err != nil {
			return err
		}
	}
	if f.Sample, err = head(f.rows(wholeFile, &pacer{}), sampleRows, Row.size); err != nil {
		return err
	}
	return f.summarize()
}

func (f *File) findFormat() (format, error) {
	size := func(l line) int { return len(l.text) }
	first, err := head(readLines(f.spec.File, false), layoutLines, size)
	switch {
	case err != nil:
		return nil, err
	case len(first) == 0:
		return nil, errNoRows
	case isJSON(first):
		return &jsonLines{index: map[string]int{}, wantsAll: f.spec.Columns == nil}, nil
	}
	if first, err = head(joinQuoted(readLines(f.spec.File, false)), layoutLines, size); err != nil {
		return nil, err
	}
	t, err := findTable(first, f.spec, f.markers)
	if err == nil && t.doubt != nil {
		f.Notes = append(f.Notes, f.located(t.doubt).Error())
	}
	return t, err
}

// summarize checks the sample's values, and finds each measurement's mean and spread.
func (f *File) summarize() error {
	for _, c := range f.Columns {
		var values []float64
		noted := false
		for _, r := range f.Sample {
			value, err := f.value(c, r.record)
			if err != nil {
				return err
			} else if !c.Measured || value == Null {
				continue
			}
			x, _ := strconv.ParseFloat(value, 64) // as it was just written
			if !noted && slices.Contains(sentinels, value) {
				noted = true
				f.note(r.line, "%s in column %s is read as a number; if it means no value, set missing: [%[1]s]", value, quote(c.Name))
			}
			values = append(values, max(-1e100, min(x, 1e100))) // so that squares stay finite
		}
		if len(values) > 0 {
			c.Mean, c.Spread = stat.PopMeanStdDev(values, nil)
		}
	}
	return nil
}

// Rows returns the rows once through: in the file's order or, with a time, oldest first. An error is the last thing yielded.
func (f *File) Rows() iter.Seq2[Row, error] { return f.RowsFrom(Part{rest: wholeFile}) }

// RowsFrom is like Rows, but starts with a part of the file's outline, whose first row has no Gap.
func (f *File) RowsFrom(p Part) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		none := true
		for row, err := range f.rows(p.rest, &pacer{}) {
			if none = false; !yield(row, f.located(err)) || err != nil {
				return
			}
		}
		if none {
			yield(Row{}, f.located(errNoRows))
		}
	}
}

func (f *File) rows(s section, pace *pacer) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var c clock
		if f.clock != nil {
			c = *f.clock
		}
		for r, err := range f.format.records(readSection(f.spec.File, s, f.backwards)) {
			row := Row{record: r}
			if err == nil && f.key != nil {
				row.Key, err = f.value(f.key, r)
			}
			if err == nil && f.clock != nil {
				var at int64
				at, err = c.read(r)
				row.Gap = pace.gap(at)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// Values returns a row's JSON for each of the Columns: a number, a string or Null.
func (f *File) Values(r Row) (values []string, err error) {
	values = make([]string, len(f.Columns))
	for i, c := range f.Columns {
		if values[i], err = f.value(c, r.record); err != nil {
			return nil, f.located(err)
		}
	}
	return values, nil
}

// fingerprint is the file's size and a checksum of its ends, which is quick at any size.
func fingerprint(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("there is no such file; give its path from the scenario's folder")
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("this is no ordinary file; name one that can be read more than once")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, io.MultiReader(
		io.NewSectionReader(file, 0, fingerprinted), io.NewSectionReader(file, max(fingerprinted, info.Size()-fingerprinted), fingerprinted)))
	return fmt.Sprintf("%d-%08x", info.Size(), sum.Sum32()), err
}

func (f *File) note(line int, format string, args ...any) {
	const most = 3
	if len(f.Notes) < most {
		f.Notes = append(f.Notes, f.located(errorAt(line, format, args...)).Error())
	}
}

// firstFault reads the file through, and returns what is wrong with the first row that cannot be replayed, if any.
func (f *File) firstFault() error {
	for row, err := range f.Rows() {
		if err == nil {
			_, err = f.Values(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// located puts the file and line before an error.
func (f *File) located(err error) error {
	at, onLine := errors.AsType[*lineError](err)
	switch {
	case err == nil:
		return nil
	case !onLine:
		return fmt.Errorf("%s: %w", f.spec.File, err)
	case max(at.number, -at.number) >= unnumbered:
		return cmp.Or(f.firstFault(), fmt.Errorf("%s: %w", f.spec.File, err))
	case at.number < 0:
		return fmt.Errorf("%s: line %d from the end: %w", f.spec.File, -at.number, err)
	}
	return fmt.Errorf("%s:%d: %w", f.spec.File, at.number, err)
}

// quote shows the user's text in a message: on one line, and not too much of it.
func quote(text string) string {
	const most = 80
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "..."
	}
	return strconv.Quote(text)
}
