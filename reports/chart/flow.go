package chart

import (
	"fmt"
	"math"
	"slices"
)

// A Flow is a graph on a grid, flowing from left to right. Columns that do not
// fit the width continue in another band below, without the edges between bands.
type Flow struct {
	Title   string
	Rows    []Row
	Columns []string
	Nodes   []Node
	Edges   []Edge
	Style   Style
}

// A Row is a line of the grid. Neighbours of one Group are shaded together, under its name.
type Row struct{ Name, Group string }

// A Cell is a place on the grid, counted from 0.
type Cell struct{ Row, Column int }

// A Node is a box with a few characters in it.
type Node struct {
	Cell
	Text, Note string
	Weight     float64 // from 0 to 1: how strongly it is tinted
}

// An Edge joins two cells.
type Edge struct {
	From, To Cell
	Weight   float64 // from 0 to 1: how thick it is
	Dashed   bool    // It runs a little below any plain edge between the same cells.
}

// Widths in pixels. They all grow with the longest text of a node.
const (
	narrowestBox       = 40
	narrowestColumn    = 48
	narrowestUnstacked = 120 // in which a node's note fits beside its text
)

// A band is the layout of some neighbouring columns.
type band struct {
	first, end          int // columns
	left, top           float64
	column, row         float64 // their width and height
	boxWidth, boxHeight float64
	rowTops             []float64 // from top
	stacked             bool      // a node's note is under its text, and not beside it
}

func (b band) holds(c Cell) bool { return c.Column >= b.first && c.Column < b.end }

func (b band) centre(c Cell) (x, y float64) {
	return b.left + (float64(c.Column-b.first)+0.5)*b.column, b.top + b.rowTops[c.Row] + b.row/2
}

// SVG draws the graph.
func (f Flow) SVG(width int) string {
	c := newCanvas(width)
	c.row(f.Title, bold)
	extra := 0.0
	for _, n := range f.Nodes {
		extra = max(extra, min(textWidth(n.Text)+4-narrowestBox, narrowestBox))
	}
	b := band{boxWidth: narrowestBox + extra, boxHeight: 18}
	for _, row := range f.Rows {
		b.left = max(b.left, min(margin+textWidth(row.Name)+8, 0.3*c.width))
	}
	room := c.width - margin - b.left
	perBand := max(min(len(f.Columns), int(room/(narrowestColumn+extra))), 1)
	b.column = room / float64(perBand)
	if slices.ContainsFunc(f.Nodes, func(n Node) bool { return n.Note != "" }) {
		b.stacked = b.column < narrowestUnstacked+extra
		if b.stacked {
			b.boxWidth, b.boxHeight = min(48+extra, b.column-3), 30
		} else {
			b.boxWidth = 92 + extra
		}
	}
	b.row = b.boxHeight + 9
	height := 0.0
	for i, row := range f.Rows {
		if row.Group != "" && f.startsGroup(i) {
			height += lineHeight
		}
		b.rowTops = append(b.rowTops, height)
		height += b.row
	}
	for b.first = 0; b.first < len(f.Columns); b.first += perBand {
		b.end = min(b.first+perBand, len(f.Columns))
		c.columnNames(f.Columns[b.first:b.end], b)
		b.top = c.y
		c.band(f, b)
		c.y += height + 6
	}
	return c.finish(f.Title)
}

// startsGroup reports whether a row is the first of its group. One without a group is a group of its own.
func (f Flow) startsGroup(row int) bool {
	return row == 0 || f.Rows[row].Group == "" || f.Rows[row].Group != f.Rows[row-1].Group
}

// columnNames staggers the names over two lines if that gives them room that they need.
func (c *canvas) columnNames(names []string, b band) {
	lines := 1
	if slices.ContainsFunc(names, func(name string) bool { return textWidth(name) > b.column-2 }) {
		lines = min(2, len(names))
	}
	for i, name := range names {
		x, _ := b.centre(Cell{Column: b.first + i})
		room := min(float64(lines)*b.column-2, 2*(c.width-x))
		c.text(x, c.y+lineHeight*(0.5+float64(i%lines)), room, name, centred)
	}
	c.y += float64(lines)*lineHeight + 3
}

func (c *canvas) band(f Flow, b band) {
	shaded := false
	for i, row := range f.Rows {
		_, y := b.centre(Cell{Row: i})
		heading := 0.0 // its height
		if f.startsGroup(i) {
			shaded = !shaded
			if row.Group != "" {
				heading = lineHeight
			}
		}
		if shaded {
			c.add(`<rect y="%.1f" width="%.0f" height="%.1f" fill="#f4f6f8"/>`, y-b.row/2-heading, c.width, b.row+heading)
		}
		if heading > 0 {
			c.text(margin, y-b.row/2-heading/2+2, b.left-margin, row.Group, bold)
		}
		c.text(margin, y, b.left-margin-7, row.Name, "")
	}
	for _, e := range f.Edges {
		if b.holds(e.From) && b.holds(e.To) {
			c.edge(e, b)
		}
	}
	for _, n := range f.Nodes {
		if b.holds(n.Cell) {
			c.node(n, b, f.Style)
		}
	}
}

// edge leads an edge that skips columns along the gap between two rows, so that it passes behind no node.
func (c *canvas) edge(e Edge, b band) {
	x1, y1 := b.centre(e.From)
	x2, y2 := b.centre(e.To)
	x1, x2 = x1+b.boxWidth/2, x2-b.boxWidth/2
	dashes := ""
	if e.Dashed {
		y1, y2, dashes = y1+5, y2+5, ` stroke-dasharray="4 3"`
	}
	gap, weight := b.column-b.boxWidth, fraction(e.Weight)
	path := fmt.Sprintf("M%.0f %.0f", x1, y1)
	if e.To.Column-e.From.Column < 2 {
		path += bend(x2-x1, y2-y1)
	} else {
		lane := y2 + b.row/2
		if y1 < y2 {
			lane -= b.row
		}
		path += bend(gap, lane-y1) + fmt.Sprintf("H%.0f", x2-gap) + bend(gap, y2-lane)
	}
	c.add(`<path d="%s" fill="none" stroke="%s" stroke-width="%.1f" stroke-opacity="%.2f"%s/>`,
		path, muted, 0.6+1.6*weight, 0.15+0.7*math.Sqrt(weight), dashes)
}

// bend returns a curve that starts and ends level.
func bend(dx, dy float64) string {
	return fmt.Sprintf("c%.0f 0 %.0f %.0f %.0f %.0f", dx/2, dx/2, dy, dx, dy)
}

func (c *canvas) node(n Node, b band, s Style) {
	x, y := b.centre(n.Cell)
	const box = `<rect x="%.1f" y="%.1f" width="%.1f" height="%.0f" rx="4" fill="%s" fill-opacity="%.2f" stroke="%s"/>`
	c.add(box, x-b.boxWidth/2, y-b.boxHeight/2, b.boxWidth, b.boxHeight, "#fff", 1.0, "none")
	c.add(box, x-b.boxWidth/2, y-b.boxHeight/2, b.boxWidth, b.boxHeight, s.colour(), 0.05+0.25*fraction(n.Weight), s.colour())
	switch {
	case n.Note == "":
		c.text(x, y, b.column, n.Text, centred)
	case b.stacked:
		c.text(x, y-6.5, b.column, n.Text, centred)
		c.text(x, y+6.5, b.column+8, n.Note, centred+` font-size="11"`)
	default:
		c.text(x, y, b.column, n.Text+" "+n.Note, centred)
	}
}

func fraction(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return min(max(v, 0), 1)
}
