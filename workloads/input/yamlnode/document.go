package yamlnode

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// maxAliased is how many values a file's aliases may stand for, in all.
const maxAliased = 100_000

// Document returns the root of the text's one YAML document, with every alias replaced by what
// it stands for. It returns nil after a mistake. ifEmpty is the remedy for a file with nothing in it.
func (w *Walker) Document(text, ifEmpty string) *yaml.Node {
	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err != nil:
			w.syntaxError(text, err)
			return nil
		case IsEmpty(doc.Content[0]):
		case root == nil:
			root = doc.Content[0]
		default:
			w.Fail(&doc, `a second YAML document starts here; remove the "---", or give each document its own file`)
			return nil
		}
	}
	if root == nil {
		w.FailAt(1, "the file is empty; %s", ifEmpty)
		return nil
	}
	e := expander{walker: w, sizes: map[*yaml.Node]int{}}
	if !e.expand(root) {
		return nil
	}
	return root
}

var (
	errorLine     = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	codeFence     = regexp.MustCompile("(?m)^```")
	tabIndent     = regexp.MustCompile(`(?m)^[ -]*\t[ \t]*[^ \t\n#]`)
)

// syntaxError records the YAML library's complaint, or its cause where that is plain.
// The library's errors are only text, so their line has to be read from it.
func (w *Walker) syntaxError(text string, err error) {
	lineOf := func(offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }
	line := 1
	problem := err.Error()
	if m := errorLine.FindStringSubmatch(problem); m != nil {
		number, _ := strconv.Atoi(m[1]) // the library gives no number for the first line
		line = max(number, 1)
		problem = problem[len(m[0]):]
	}
	alias := unknownAnchor.FindStringSubmatch(problem)
	fence := codeFence.FindStringIndex(text)
	tab := tabIndent.FindStringIndex(text)
	switch {
	case alias != nil:
		w.FailAt(lineOf(strings.Index(text, "*"+alias[1])),
			"the alias *%s has no anchor; put &%[1]s on a value above it, or quote the text", alias[1])
	case fence != nil:
		w.FailAt(lineOf(fence[0]), "this line is a Markdown code fence; keep only what lies between the fences")
	case tab != nil && (strings.Contains(problem, "tab") || lineOf(tab[0]) <= line+1):
		w.FailAt(lineOf(tab[0]), "this line is indented with a tab, which YAML forbids; indent with spaces")
	default:
		const advice = "check the indentation, brackets and straight quotes on this line and the next"
		w.record(Mistake{Line: line, Text: fmt.Sprintf("this is not valid YAML (%s); %s", problem, advice), Syntax: problem})
	}
}

// An expander replaces aliases, and counts what they stand for, so that a few
// lines cannot swell into billions of values.
type expander struct {
	walker  *Walker
	sizes   map[*yaml.Node]int // values under each anchor that has been expanded
	total   int                // values so far
	aliased int                // those of them that came through aliases
}

func (e *expander) expand(n *yaml.Node) bool {
	before := e.total
	e.total++
	for i, child := range n.Content {
		if child.Kind != yaml.AliasNode {
			if !e.expand(child) {
				return false
			}
			continue
		}
		size, done := e.sizes[child.Alias]
		if !done {
			e.walker.Fail(child, "the alias *%s lies inside its own anchor; write the value out", child.Value)
			return false
		}
		e.total += size
		e.aliased += size
		if e.aliased > maxAliased {
			e.walker.Fail(child, "the aliases stand for more than %d values; use fewer, or give alike entries once, with a count", maxAliased)
			return false
		}
		n.Content[i] = child.Alias
	}
	if n.Anchor != "" {
		e.sizes[n] = e.total - before
	}
	return true
}
