// Package yamlnode walks a YAML file as nodes, which know their lines, and
// collects every mistake in it, so that a user can mend them all at once.
// Scenarios, Fogify files and Flux files are all read with it.
package yamlnode

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"fogstorm/workloads/input"
)

// maxMistakes is how many Err lists. More than that mostly have one cause.
const maxMistakes = 100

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

// Quote is [input.Quote], for those who write mistakes.
func Quote(text string) string { return input.Quote(text) }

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

// curlyQuotes are what a word processor makes of straight ones. YAML takes them as text.
const curlyQuotes = "“”„‘’‚«»"

// IsEmpty reports whether nothing at all was written for n. The word null is something.
func IsEmpty(n *yaml.Node) bool { return n.Tag == "!!null" && n.Value == "" }

// All yields n and then every node under it, in the order of the file.
func All(n *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) { walk(n, yield) }
}

func walk(n *yaml.Node, yield func(*yaml.Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !walk(child, yield) })
}

// Items returns a list's items. Anything else stands for a list of one.
func Items(n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

// SomeItems is Items for a list that must not be empty.
func (w *Walker) SomeItems(n *yaml.Node, key string) []*yaml.Node {
	if n != nil && len(Items(n)) == 0 {
		w.Fail(n, "%s is an empty list; name at least one", key)
	}
	return Items(n)
}

// List returns the items of what must be written as a list.
func (w *Walker) List(n *yaml.Node, key string) []*yaml.Node {
	if n != nil && n.Kind != yaml.SequenceNode {
		w.Fail(n, `%s must be a list, not %s; start each entry with "- "`, key, Describe(n))
		return nil
	}
	return Items(n)
}

// Scalar returns a single value as it was typed, and whether there was one.
// YAML's guess at its type is ignored, so "no" and "007" stay what they are.
func (w *Walker) Scalar(n *yaml.Node, key string) (string, bool) {
	switch {
	case n == nil:
		return "", false
	case n.Kind != yaml.ScalarNode:
		w.Fail(n, "%s must be a single value, not %s; write one, in quotes if it has brackets or a colon", key, Describe(n))
		return "", false
	}
	if first, _ := utf8.DecodeRuneInString(n.Value); n.Style == 0 && strings.ContainsRune(curlyQuotes, first) {
		w.Fail(n, "%s %s has curly quotes, which YAML takes as text; use straight quotes, or none", key, Quote(n.Value))
		return strings.Trim(n.Value, curlyQuotes), true
	}
	return n.Value, true
}

// Flag reads a switch, which is off unless given.
func (w *Walker) Flag(n *yaml.Node, key string) bool {
	text, given := w.Scalar(n, key)
	word := strings.ToLower(text)
	on := slices.Contains([]string{"true", "yes", "on"}, word)
	if given && !on && !slices.Contains([]string{"false", "no", "off"}, word) {
		w.Fail(n, "%s %s is neither true nor false; write one of them", key, Quote(text))
	}
	return on
}
