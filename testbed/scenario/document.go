package scenario

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// maxAliased is how many values a file's aliases may stand for, in all.
const maxAliased = 100_000

// document returns the root of the file's one YAML document, with every alias
// replaced by what it stands for, or nil if there is nothing to read on in.
func (p *parser) document(data []byte) *yaml.Node {
	text, ok := p.text(data)
	if !ok {
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			p.syntaxError(text, err)
			return nil
		}
		switch {
		case isEmpty(doc.Content[0]):
		case root == nil:
			root = doc.Content[0]
		default:
			p.fail(&doc, `a second YAML document starts here; remove the "---", or give each document its own file`)
			return nil
		}
	}
	if root == nil {
		p.failAt(1, "the file is empty; a scenario needs devices and operators, and a Fogify file services and x-fogify")
		return nil
	}
	e := expander{parser: p, anyTags: isCompose(root), sizes: map[*yaml.Node]int{}}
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

// syntaxError reports the YAML parser's complaint, by its cause where that is plain.
func (p *parser) syntaxError(text string, err error) {
	lineOf := func(offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }
	line, problem := 1, err.Error()
	if m := errorLine.FindStringSubmatch(problem); m != nil {
		line, _ = strconv.Atoi(m[1]) // the parser gives no number for the first line
		line, problem = max(line, 1), problem[len(m[0]):]
	}
	alias, tab, fence := unknownAnchor.FindStringSubmatch(problem), tabIndent.FindStringIndex(text), codeFence.FindStringIndex(text)
	switch {
	case alias != nil:
		p.failAt(lineOf(strings.Index(text, "*"+alias[1])), "the alias *%s has no anchor; put &%[1]s on a value above it, or quote the text", alias[1])
	case fence != nil:
		p.failAt(lineOf(fence[0]), "this line is a Markdown code fence; keep only what lies between the fences")
	case tab != nil && (strings.Contains(problem, "tab") || lineOf(tab[0]) <= line+1):
		p.failAt(lineOf(tab[0]), "this line is indented with a tab, which YAML forbids; indent with spaces")
	default:
		p.failAt(line, "this is not valid YAML (%s); check the indentation, brackets and straight quotes on this line and the next", problem)
	}
}

// An expander replaces aliases, and counts what they stand for, so that a few
// lines cannot swell into billions of values.
type expander struct {
	*parser
	anyTags bool               // a Fogify file may have them
	sizes   map[*yaml.Node]int // values under each anchor that has been expanded
	total   int                // values so far
	aliased int                // those of them that came through aliases
}

func (e *expander) expand(n *yaml.Node) bool {
	before := e.total
	e.total++
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" && !e.anyTags {
		e.fail(n, "the YAML tag %s means nothing here; remove it, or quote the text", quote(n.Tag))
		return false
	}
	for i, child := range n.Content {
		if child.Kind != yaml.AliasNode {
			if !e.expand(child) {
				return false
			}
			continue
		}
		size, done := e.sizes[child.Alias]
		if !done {
			e.fail(child, "the alias *%s lies inside its own anchor; write the value out", child.Value)
			return false
		}
		e.total += size
		if e.aliased += size; e.aliased > maxAliased {
			e.fail(child, "the aliases stand for more than %d values; use fewer, or use count or replicas for alike devices", maxAliased)
			return false
		}
		n.Content[i] = child.Alias
	}
	if n.Anchor != "" {
		e.sizes[n] = e.total - before
	}
	return true
}

// isEmpty reports whether nothing at all was written for n.
func isEmpty(n *yaml.Node) bool { return n.Tag == "!!null" && n.Value == "" }

// findKey returns the node of a key in the map n, or nil.
func findKey(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i]
		}
	}
	return nil
}
