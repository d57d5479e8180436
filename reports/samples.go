package reports

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Samples are a trial's, with each sensor's in order. The zero value keeps them in memory. Those of
// a run are in a file, and are read anew for each pass, as a long trial has more than memory holds.
type Samples struct {
	List []Sample // unless they are in a file

	path  string
	count int      // in the file
	file  *os.File // while it is written
	rows  *csv.Writer
}

// pendingSamples is the file of the trial that is under way.
const pendingSamples = "samples.part"

// NewSamples returns samples that go to the run's folder as they are added. Close must follow, and then AddTrial or Discard.
func (r *Run) NewSamples() (Samples, error) {
	path := filepath.Join(r.Dir, pendingSamples)
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		return Samples{}, err
	}
	file, err := os.Create(path)
	if err != nil {
		return Samples{}, err
	}
	s := Samples{path: path, file: file, rows: csv.NewWriter(file)}
	return s, s.rows.Write(sampleColumns)
}

// Add appends a sample.
func (s *Samples) Add(sample Sample) {
	if s.path == "" {
		s.List = append(s.List, sample)
		return
	}
	s.count++
	_ = s.rows.Write(sample.row()) // Close returns the first error
}

// Close ends the adding.
func (s *Samples) Close() error {
	if s.file == nil {
		return nil
	}
	s.rows.Flush()
	err := errors.Join(s.rows.Error(), s.file.Sync(), s.file.Close())
	s.file, s.rows = nil, nil
	return err
}

// Discard removes the samples of a trial that the run has not taken.
func (s *Samples) Discard() {
	if s.file != nil {
		s.file.Close()
	}
	if filepath.Base(s.path) == pendingSamples {
		_ = os.Remove(s.path) // AddTrial may have moved it
	}
}

// Len returns how many there are.
func (s Samples) Len() int { return len(s.List) + s.count }

// All returns the samples. If their file can no longer be read it ends early, and Summarize finds the run not valid.
func (s Samples) All() iter.Seq[Sample] {
	return func(yield func(Sample) bool) { _ = s.read(yield) }
}

// read calls yield for each sample, until that returns false.
func (s Samples) read(yield func(Sample) bool) error {
	if s.path == "" {
		slices.Values(s.List)(yield)
		return nil
	}
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return readSamples(file, yield)
}

// saveSamples gives samples their place in the run's folder.
func (r *Run) saveSamples(s Samples, name string) (saved Samples, err error) {
	saved = s
	if s.path == "" {
		if saved, err = r.NewSamples(); err != nil {
			return saved, err
		}
		for sample := range s.All() {
			saved.Add(sample)
		}
	}
	defer saved.Discard()
	path := filepath.Join(r.Dir, name)
	if err := errors.Join(saved.Close(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return saved, err
	}
	return Samples{path: path, count: saved.count}, os.Rename(saved.path, path)
}

// openSamples checks every line of a file of samples, and counts them.
func openSamples(path string) (Samples, error) {
	s := Samples{path: path}
	count := 0
	err := s.read(func(Sample) bool {
		count++
		return true
	})
	s.count = count
	return s, err
}

func readSamples(file io.Reader, yield func(Sample) bool) error {
	rows := csv.NewReader(unicode.UTF8BOM.NewDecoder().Reader(file))
	rows.ReuseRecord = true
	header, _ := rows.Read() // one that cannot be read is not the header
	if !slices.ContainsFunc([]int{len(sampleColumns), sinksColumn, foundColumn}, func(n int) bool { return slices.Equal(header, sampleColumns[:n]) }) {
		return fmt.Errorf("line 1 is not the header %s", strings.Join(sampleColumns, ","))
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		sample, err := parseSample(row)
		if err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
		if !yield(sample) {
			return nil
		}
	}
}
