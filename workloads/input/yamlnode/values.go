package yamlnode

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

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
