// Package yamlnode walks a YAML file as nodes, which know their lines, and
// collects every mistake in it, so that a user can mend them all at once.
// Scenarios, Fogify files and Flux files are all read with it.
package yamlnode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"
)

const (
	maxMistakes = 100 // that Err lists; more than that mostly have one cause
	maxQuoted   = 80  // characters of the user's text that a message shows
)

// A Mistake says what is wrong on a line and, after a semicolon, how to mend it.
type Mistake struct {
	File   string
	Line   int // from 1; zero if it is about the whole file
	Text   string
	Syntax string // the YAML library's complaint, if the text did not parse and the cause is not known
}

func (m Mistake) Error() string {
	if m.Line == 0 {
		return m.File + ": " + m.Text
	}
	return fmt.Sprintf("%s:%d: %s", m.File, m.Line, m.Text)
}

// A Walker reads one file. Its methods record a mistake and carry on, so that
// one pass finds them all. They take a nil node for a key that was left out,
// and then return a zero value without complaint.
type Walker struct {
	File     string
	Mistakes []Mistake // in the order in which they were found

	// Adjust, if set, changes each mistake before it is recorded. It serves a
	// text that was preprocessed, whose lines are not those of the file.
	Adjust func(Mistake) Mistake
	// OnDuplicate, if set, makes maps read as PyYAML and SnakeYAML read them: the later
	// of two equal keys wins, and OnDuplicate is told. Otherwise the later is a mistake.
	OnDuplicate func(key, first *yaml.Node)
	// Synonyms gives the key that is probably meant by an unknown word, in lower case.
	Synonyms map[string]string
}

// Fail records a mistake on the line of n.
func (w *Walker) Fail(n *yaml.Node, format string, args ...any) { w.FailAt(n.Line, format, args...) }

// FailAt records a mistake on a line, counted from 1.
func (w *Walker) FailAt(line int, format string, args ...any) {
	w.record(Mistake{Line: line, Text: fmt.Sprintf(format, args...)})
}

func (w *Walker) record(m Mistake) {
	m.File = w.File
	if w.Adjust != nil {
		m = w.Adjust(m)
	}
	w.Mistakes = append(w.Mistakes, m)
}

// Err joins the mistakes in line order, or returns nil if there are none.
// A mistake under an anchor is found again at each alias, and is listed once.
func (w *Walker) Err() error {
	byLine := func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) }
	var errs []error
	listed := map[Mistake]bool{}
	for _, m := range slices.SortedStableFunc(slices.Values(w.Mistakes), byLine) {
		if !listed[m] {
			listed[m] = true
			errs = append(errs, m)
		}
	}
	if more := len(errs) - maxMistakes; more > 0 {
		errs = append(errs[:maxMistakes], Mistake{File: w.File, Text: fmt.Sprintf("and %d more; mend these first", more)})
	}
	return errors.Join(errs...)
}

// Quote shows the user's text in a message: on one line, and not too much of it.
func Quote(text string) string {
	if runes := []rune(text); len(runes) > maxQuoted {
		text = string(runes[:maxQuoted]) + "..."
	}
	return strconv.Quote(text)
}

// Describe names a value in a message: "a map", "a list", "nothing" or its text in quotes.
func Describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a map"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case IsEmpty(n):
		return "nothing"
	}
	return Quote(n.Value)
}
