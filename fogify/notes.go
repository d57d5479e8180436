package fogify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// A Note says what is wrong or surprising on a line of a file.
type Note struct {
	Line int
	Text string
}

// A notebook gathers notes. Generated files repeat a slip on hundreds of
// lines, so notes of one format are folded together.
type notebook struct {
	groups   []*noteGroup
	byFormat map[string][]*noteGroup
}

type noteGroup struct {
	Note
	lines map[int]bool
}

// add notes something at n. A format gives at most so many different notes.
func (b *notebook) add(n *yaml.Node, most int, format string, args ...any) {
	text, alike := fmt.Sprintf(format, args...), b.byFormat[format]
	i := slices.IndexFunc(alike, func(g *noteGroup) bool { return g.Text == text })
	if i < 0 && len(alike) < most {
		if b.byFormat == nil {
			b.byFormat = map[string][]*noteGroup{}
		}
		g := &noteGroup{Note{n.Line, text}, map[int]bool{}}
		b.groups, b.byFormat[format] = append(b.groups, g), append(alike, g)
		return
	}
	if i < 0 {
		i = len(alike) - 1
	}
	if g := alike[i]; n.Line != g.Line {
		g.lines[n.Line] = true
	}
}

// notes returns the notes in line order.
func (b *notebook) notes() (notes []Note) {
	const shown = 3
	for _, g := range b.groups {
		var lines []int
		for line := range g.lines {
			lines = append(lines, line)
		}
		slices.Sort(lines)
		var first []string
		for _, line := range lines[:min(len(lines), shown)] {
			first = append(first, strconv.Itoa(line))
		}
		note := g.Note
		switch list := strings.Join(first, ", "); {
		case len(lines) == 1:
			note.Text += " (likewise on line " + list + ")"
		case len(lines) > shown:
			note.Text += fmt.Sprintf(" (likewise on lines %s and %d more)", list, len(lines)-shown)
		case len(lines) > 1:
			note.Text += " (likewise on lines " + list + ")"
		}
		notes = append(notes, note)
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return cmp.Compare(a.Line, b.Line) })
	return notes
}

// fail notes a reason to refuse the file.
func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	r.mistakes.add(n, 10, format, args...)
}

// warn notes a surprise, of which one example is enough.
func (r *reader) warn(n *yaml.Node, format string, args ...any) {
	r.warnings.add(n, 1, format, args...)
}

// warnEach notes a surprise whose cases each need their own mending.
func (r *reader) warnEach(n *yaml.Node, format string, args ...any) {
	r.warnings.add(n, 8, format, args...)
}
