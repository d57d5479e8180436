package chart

import "strings"

const barHeight = 12

// Bars is a chart of horizontal bars. Each has its label above it, so that long names fit.
type Bars struct {
	Title string
	Axis  Axis     // linear
	Parts []string // for the legend, if bars are stacked
	Bars  []Bar
}

// A Bar is one row. One without values shows only its label and its note.
type Bar struct {
	Label  string
	Note   string    // at the right, such as the value in words
	Values []float64 // stacked from zero
	Style  Style     // of the first value; the others take the next ones
	Marks  []float64 // single measurements, drawn as rings
}

// SVG draws the bars.
func (b Bars) SVG(width int) string {
	c := newCanvas(width)
	c.row(b.Title, bold)
	c.legend(b.Parts, func(i int, x, y float64) { c.part(x+8, y, keyWidth-8, Style(i)) })
	var ends []float64
	for _, bar := range b.Bars {
		sum := 0.0
		for _, v := range bar.Values {
			if v > 0 && b.Axis.shows(v) {
				sum += v
			}
		}
		ends = append(append(ends, sum), bar.Marks...)
	}
	x := c.across(b.Axis, ends, margin)
	for _, bar := range b.Bars {
		c.bar(bar, x)
	}
	c.bottomAxis(x)
	return c.finish(strings.TrimPrefix(b.Title+": "+b.Axis.Title, ": "))
}

func (c *canvas) bar(b Bar, x scale) {
	room := x.to - x.from
	c.text(x.from, c.y+lineHeight/2, room, b.Label, "")
	if textWidth(b.Label) > room-textWidth(b.Note)-8 { // the note gets a line of its own
		c.y += lineHeight - 2
	}
	c.text(x.to, c.y+lineHeight/2, room, b.Note, toRight+quiet)
	middle := c.y + lineHeight + 1 + barHeight/2
	c.add(`<rect x="%.1f" y="%.1f" width="%.1f" height="%d" fill="#f1f3f6"/>`, x.from, middle-barHeight/2, room, barHeight)
	sum := 0.0
	for i, v := range b.Values {
		if v > 0 && x.shows(v) {
			if len(b.Values) == 1 {
				c.add(`<rect x="%.1f" y="%.1f" width="%.1f" height="%d" fill="%s"/>`,
					x.at(0), middle-barHeight/2, x.at(v)-x.at(0), barHeight, b.Style.colour())
			} else {
				c.part(x.at(sum), middle, x.at(sum+v)-x.at(sum), b.Style+Style(i))
			}
			sum += v
		}
	}
	for _, v := range b.Marks {
		if x.shows(v) {
			c.add(`<circle cx="%.1f" cy="%.1f" r="3.5" fill="#fff" stroke="%s" stroke-width="1.3"/>`, x.at(v), middle, ink)
		}
	}
	c.y = middle + barHeight/2 + 7
}
