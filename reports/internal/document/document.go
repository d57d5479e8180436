// Package document sets text, tables and charts as a web page, as Markdown or
// for a terminal. Every string in a document is plain text, and stays so.
package document

import (
	"strings"
	"unicode"

	"fogstorm/reports/chart"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
)

// A Document leads with its conclusion.
type Document struct {
	Title    string
	Subtitle string
	Lead     string
	Blocks   []Block // between the lead and the first section
	Sections []Section
	Annexes  []Document // follow it on a web page, and are left out of other formats
}

// A Section is a part with a title. One without blocks is left out.
type Section struct {
	Title  string
	Blocks []Block
}

// A Block is whichever of these are set, in this order.
type Block struct {
	Heading string
	Verdict *Verdict
	Text    string
	Items   []string
	Code    string
	Chart   chart.Chart // as wide as the page
	Panels  []Panel     // side by side where there is room
	Table   *Table
	Note    string // in small print
	Only    Medium
}

// A Medium is where a block is shown.
type Medium int

// The media.
const (
	Everywhere    Medium = iota
	WithCharts           // on a web page
	WithoutCharts        // in the other formats, in a chart's stead
)

// A Verdict is a paragraph that stands out as good or bad news.
type Verdict struct {
	Good bool
	Text string
}

// A Panel is a small chart.
type Panel struct {
	Chart   chart.Chart
	Caption string
}

// A Table has as many cells in each row as in its heading.
type Table struct {
	Heading []string
	Rows    [][]Cell
	Labels  int // how many of the first columns hold words; the others hold figures
}

// A Cell is a table's entry.
type Cell struct {
	Text  string
	Aside string  // qualifies the text
	Meter float64 // if above 0, the share of a limit that is used; drawn on a web page
}

// Cells returns plain cells.
func Cells(texts ...string) []Cell {
	return lists.Map(texts, func(text string) Cell { return Cell{Text: text} })
}

// NewTable returns a table without rows.
func NewTable(labels int, heading ...string) *Table { return &Table{Heading: heading, Labels: labels} }

// Add appends a row of plain cells, and returns them for the caller to qualify.
func (t *Table) Add(texts ...string) []Cell {
	row := Cells(texts...)
	t.AddCells(row...)
	return row
}

// AddCells appends a row.
func (t *Table) AddCells(cells ...Cell) { t.Rows = append(t.Rows, cells) }

// Empty reports whether the table is nil or has no rows. Such a table is not shown.
func (t *Table) Empty() bool { return t == nil || len(t.Rows) == 0 }

// lines returns the heading and the rows as text.
func (t *Table) lines() [][]string {
	lines := [][]string{t.Heading}
	for _, row := range t.Rows {
		lines = append(lines, lists.Map(row, func(c Cell) string { return c.Text + words.Optional(" (%s)", c.Aside) }))
	}
	return lines
}

// oneLine replaces what would break a line, or command a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// indented returns code with each line indented by four spaces.
func indented(code string) string {
	var lines []string
	for line := range strings.Lines(code) {
		lines = append(lines, "    "+oneLine(strings.TrimSuffix(line, "\n")))
	}
	return strings.Join(lines, "\n")
}

// paragraphs sets the blocks that need no chart, and drops the empty parts.
func paragraphs(blocks []Block, set func(Block) []string) []string {
	shown := lists.Where(blocks, func(b Block) bool { return b.Only != WithCharts })
	return lists.NonEmpty(lists.FlatMap(shown, set)...)
}
