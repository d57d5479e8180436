package yamlnode

import (
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// An Entry is one key of a map, and its value.
type Entry struct{ Key, Value *yaml.Node }

// Find returns the entry that the map n itself has for a key, or a zero Entry. It does not follow merges.
func Find(n *yaml.Node, key string) Entry {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return Entry{n.Content[i], n.Content[i+1]}
		}
	}
	return Entry{}
}

// Lookup returns the value of a key in the map n, or nil. It follows merges, and records no mistakes.
func Lookup(n *yaml.Node, key string) *yaml.Node {
	m, _ := new(Walker).Map(n, "", "")
	return m.Get(key)
}

// Entries returns the entries of the map n, followed by those that it merges in with "<<". No key comes twice.
func (w *Walker) Entries(n *yaml.Node) []Entry {
	var own, merged []Entry
	index := map[string]int{} // into own
	strict := w.OnDuplicate == nil
	for pair := range slices.Chunk(n.Content, 2) {
		e := Entry{pair[0], pair[1]}
		last := len(own) - 1
		first, repeated := index[e.Key.Value]
		switch {
		case strict && last >= 0 && cutAtComma(own[last].Value, e):
			whole := *own[last].Value
			whole.Value += "," + e.Key.Value
			own[last].Value = &whole
		case e.Key.Kind != yaml.ScalarNode:
			w.Fail(e.Key, "a list or map stands where a key should; remove the extra brackets")
		case repeated && strict:
			w.Fail(e.Key, "%s is given twice (first on line %d); keep one", Quote(e.Key.Value), own[first].Key.Line)
		case repeated:
			w.OnDuplicate(e.Key, own[first].Key)
			own[first] = e
		case e.Key.Tag == "!!merge":
			merged = append(merged, w.merged(e.Value)...)
		default:
			index[e.Key.Value] = len(own)
			own = append(own, e)
		}
	}
	for _, e := range merged {
		if _, overridden := index[e.Key.Value]; !overridden {
			index[e.Key.Value] = len(own)
			own = append(own, e)
		}
	}
	return own
}

func (w *Walker) merged(n *yaml.Node) (entries []Entry) {
	for _, source := range Items(n) {
		if source.Kind != yaml.MappingNode {
			w.Fail(source, `"<<" merges only maps; give it the alias of one`)
			continue
		}
		entries = append(entries, w.Entries(source)...)
	}
	return entries
}

// cutAtComma reports whether next is really the rest of value. YAML reads
// {cpu: 0,2} as a cpu of 0, and a key "2" without a value.
func cutAtComma(value *yaml.Node, next Entry) bool {
	isDigit := func(b byte) bool { return '0' <= b && b <= '9' }
	return IsEmpty(next.Value) && value.Value != "" && next.Key.Value != "" &&
		isDigit(value.Value[len(value.Value)-1]) && isDigit(next.Key.Value[0]) &&
		next.Key.Line == value.Line && next.Key.Column == value.Column+utf8.RuneCountInString(value.Value)+1
}

// A Map is a YAML map with its merges done. The zero Map is empty.
type Map struct {
	Node    *yaml.Node
	What    string           // names the map in messages, as in "a device"
	Entries map[string]Entry // by key; nil if Node is missing or is not a map
	walker  *Walker
}

// Get returns the value of a key, or nil.
func (m Map) Get(key string) *yaml.Node { return m.Entries[key].Value }

// Has reports whether the key was written. Get still returns nil if its value has been faulted as missing.
func (m Map) Has(key string) bool { return m.Entries[key].Key != nil }

// Need is Get for a key that must be there. What is no map at all is not faulted again.
func (m Map) Need(key, example string) *yaml.Node {
	if m.Entries != nil && !m.Has(key) {
		m.walker.Fail(m.Node, "%s has no %s; add it, as in %[2]s: %s", m.What, key, example)
	}
	return m.Get(key)
}

// Map reads a map that may have any keys, and reports whether n is one. The remedy ends the message if it is not.
func (w *Walker) Map(n *yaml.Node, what, remedy string) (Map, bool) {
	m := Map{Node: n, What: what, walker: w}
	if !w.IsMap(n, what, remedy) {
		return m, false
	}
	m.Entries = map[string]Entry{}
	for _, e := range w.Entries(n) {
		m.Entries[e.Key.Value] = e
	}
	return m, true
}

// IsMap reports whether n is a map. Any other value is a mistake, whose message ends in the remedy.
func (w *Walker) IsMap(n *yaml.Node, what, remedy string) bool {
	if n != nil && n.Kind != yaml.MappingNode {
		w.Fail(n, "%s must be a map, not %s; %s", what, Describe(n), remedy)
	}
	return n != nil && n.Kind == yaml.MappingNode
}

// Fields reads a map that may have only the given keys, each with a value. A misspelt
// key is a mistake, but is then read as what it meant, so that nothing else is blamed.
func (w *Walker) Fields(n *yaml.Node, what string, keys ...string) (Map, bool) {
	m := Map{Node: n, What: what, walker: w}
	if !w.IsMap(n, what, "write KEY: VALUE, with the keys "+strings.Join(keys, ", ")) {
		return m, false
	}
	m.Entries = map[string]Entry{}
	for _, e := range w.Entries(n) {
		key := e.Key.Value
		if !slices.Contains(keys, key) {
			key = w.unknownKey(e, what, keys)
			if key == "" || m.Has(key) || Find(n, key).Key != nil {
				continue
			}
		} else if IsEmpty(e.Value) {
			w.Fail(e.Key, "%s has no value; give it one, or remove the key", key)
		}
		if IsEmpty(e.Value) {
			e.Value = nil
		}
		m.Entries[key] = e
	}
	return m, true
}

// unknownKey faults a key, and returns the one that was probably meant, or "".
func (w *Walker) unknownKey(e Entry, what string, keys []string) string {
	key := e.Key.Value
	if before, after, found := strings.Cut(key, ":"); found && slices.Contains(keys, before) {
		w.Fail(e.Key, "%s lacks a space after the colon; write %s", Quote(key), Quote(before+": "+after))
		return before
	}
	if bare := strings.Trim(key, curlyQuotes); slices.Contains(keys, bare) {
		w.Fail(e.Key, "the key %s has curly quotes, which YAML takes as text; remove them", key)
		return bare
	}
	meant := w.Synonyms[strings.ToLower(key)]
	if !slices.Contains(keys, meant) {
		meant = Closest(key, keys)
	}
	switch {
	case meant != "":
		w.Fail(e.Key, "unknown key %s in %s; did you mean %q?", Quote(key), what, meant)
	case IsEmpty(e.Value) && e.Key.Line == e.Value.Line && e.Key.Column > 1:
		w.Fail(e.Key, "%s stands alone in %s; put a list in [brackets] and text with a comma in quotes, or use one of the keys %s",
			Quote(key), what, strings.Join(keys, ", "))
	default:
		w.Fail(e.Key, "unknown key %s in %s; the keys are %s", Quote(key), what, strings.Join(keys, ", "))
	}
	return meant
}

// maxWordLength is the longest word, in characters, for which a correction is sought.
const maxWordLength = 100

// DidYouMean returns `did you mean "x"?` for the candidate closest to word, or the fallback if none is close.
func DidYouMean(word string, candidates []string, fallback string) string {
	if guess := Closest(word, candidates); guess != "" {
		return "did you mean " + Quote(guess) + "?"
	}
	return fallback
}

// Closest returns the candidate that word is most likely a typing error for, or "".
// Case aside, one error is allowed, and one more for every five characters.
func Closest(word string, candidates []string) string {
	typed := []rune(strings.ToLower(word))
	if len(typed) > maxWordLength {
		return ""
	}
	best := ""
	least := min(len(typed), 2+len(typed)/5)
	for _, c := range candidates {
		if d := editDistance(typed, []rune(strings.ToLower(c))); d < least {
			best, least = c, d
		}
	}
	return best
}

// editDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func editDistance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
