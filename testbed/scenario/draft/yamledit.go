package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"fogstorm/testbed/scenario/notation"
	"fogstorm/workloads/input/yamlnode"
)

// An editor changes values in YAML text, and leaves every other byte as it is.
// Encoding the nodes anew would lose blank lines, alignment and some comments.
type editor struct {
	text    string
	lines   []int      // the offset of each
	root    *yaml.Node // with its aliases as they are written
	splices []splice
	changed map[*yaml.Node]bool // those for which an alias can no longer stand
	renamed map[*yaml.Node]string
}

// A splice puts text in the place of the bytes from start to before end.
type splice struct {
	start, end int
	text       string
}

// newEditor takes text in which the scenario's reader has found a document.
func newEditor(text string) *editor {
	e := &editor{text: text, changed: map[*yaml.Node]bool{}, renamed: map[*yaml.Node]string{}}
	offset := 0
	for line := range strings.Lines(text) {
		e.lines = append(e.lines, offset)
		offset += len(line)
	}
	var doc yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); decoder.Decode(&doc) == nil; {
		e.root = doc.Content[0]
		if !yamlnode.IsEmpty(e.root) {
			break
		}
	}
	return e
}

// set gives a key of a map a value, which is YAML on one line.
func (e *editor) set(m *yaml.Node, key, value string) {
	e.changed[m] = true
	old := yamlnode.Find(m, key).Value
	if old == nil {
		e.add(m, notation.Text(key)+": "+value)
		return
	}
	for n := range yamlnode.All(old) {
		e.changed[n] = true
	}
	e.splices = append(e.splices, splice{e.start(old), e.end(old), value})
}

// add puts an entry at the end of a map, or an item at the end of a list.
func (e *editor) add(n *yaml.Node, text string) {
	at := e.body(n) + 1
	switch {
	case n.Style&yaml.FlowStyle == 0 && n.Kind == yaml.MappingNode:
		at = e.lineEnd(e.end(n))
		text = strings.ReplaceAll("\n"+text, "\n", "\n"+strings.Repeat(" ", n.Content[0].Column-1))
	case n.Style&yaml.FlowStyle == 0:
		dash := e.body(n)
		at = e.lineEnd(e.end(n))
		text = "\n" + e.text[strings.LastIndex(e.text[:dash], "\n")+1:dash] + "- " + text
	case len(n.Content) > 0:
		at = e.end(n.Content[len(n.Content)-1])
		text = ", " + text
	case slices.ContainsFunc(e.splices, func(s splice) bool { return s.start == at }):
		text = ", " + text
	}
	e.splices = append(e.splices, splice{at, at, text})
}

// rename changes a scalar, for its aliases too.
func (e *editor) rename(n *yaml.Node, value string) {
	e.splices = append(e.splices, splice{e.body(n), e.end(n), notation.Text(value)})
	e.renamed[n] = value
}

// String returns the edited text. An alias of what has changed is written out as it was.
func (e *editor) String() string {
	splices := slices.Clone(e.splices)
	for n := range yamlnode.All(e.root) {
		if n.Kind == yaml.AliasNode && e.changed[n.Alias] && !e.changed[n] {
			splices = append(splices, splice{e.start(n), e.end(n), e.oneLine(n)})
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var text strings.Builder
	done := 0
	for _, s := range splices {
		text.WriteString(e.text[done:s.start] + s.text)
		done = s.end
	}
	return text.String() + e.text[done:]
}

// start returns the offset of a node, with any anchor and tag.
func (e *editor) start(n *yaml.Node) int {
	line, column := e.lines[n.Line-1], 1
	for i := range e.text[line:] {
		if column == n.Column {
			return line + i
		}
		column++
	}
	return len(e.text)
}

var (
	anchorAndTag = regexp.MustCompile(`^(?:[&!]\S*(?:\s|#.*)*)*`)
	quotedScalar = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	flowClose    = regexp.MustCompile(`^(?:[\s,:]|#.*)*[\]}]`)
)

// body returns the offset of a node after its anchor and tag.
func (e *editor) body(n *yaml.Node) int {
	start := e.start(n)
	return start + len(anchorAndTag.FindString(e.text[start:]))
}

// end returns the offset after a node, which the YAML parser does not give.
func (e *editor) end(n *yaml.Node) int {
	at := e.body(n)
	switch {
	case n.Kind == yaml.AliasNode:
		return at + len("*"+n.Value)
	case n.Kind != yaml.ScalarNode:
		bracketed := n.Style&yaml.FlowStyle != 0 && strings.ContainsRune("[{", rune(e.text[at]))
		at++
		if len(n.Content) > 0 {
			at = e.end(n.Content[len(n.Content)-1])
		}
		if bracketed {
			at += len(flowClose.FindString(e.text[at:]))
		}
		return at
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return at + len(quotedScalar.FindString(e.text[at:]))
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = e.lineEnd(at)
	}
	for _, word := range strings.FieldsFunc(n.Value, unicode.IsSpace) { // only the spaces between them may differ
		at += strings.Index(e.text[at:], word) + len(word)
	}
	return at
}

func (e *editor) lineEnd(at int) int {
	rest, _, _ := strings.Cut(e.text[at:], "\n")
	return at + len(rest)
}

// oneLine writes a node without aliases or comments.
func (e *editor) oneLine(n *yaml.Node) string {
	var parts []string
	for _, child := range n.Content {
		parts = append(parts, e.oneLine(child))
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return e.oneLine(n.Alias)
	case n.Kind == yaml.SequenceNode:
		return "[" + strings.Join(parts, ", ") + "]"
	case n.Kind == yaml.MappingNode:
		var entries []string
		for pair := range slices.Chunk(parts, 2) {
			entries = append(entries, pair[0]+": "+pair[1])
		}
		return "{" + strings.Join(entries, ", ") + "}"
	case e.renamed[n] != "":
		return notation.Text(e.renamed[n])
	case n.Style == 0 && !strings.ContainsAny(n.Value, ",:?[]{}\n"):
		return n.Value
	}
	return strconv.Quote(n.Value)
}
