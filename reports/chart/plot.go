package chart

import (
	"fmt"
	"math"
	"strings"
)

// A Plot shows series against two axes.
type Plot struct {
	Title  string
	X, Y   Axis
	Series []Series
	Marks  []Mark
}

// A Kind is how a series is drawn.
type Kind int

// The kinds of series.
const (
	Line    Kind = iota // broken where a point is left out
	Steps               // level from each point to the next
	Scatter             // a marker for each point
	Cloud               // faint grey dots, as a background that needs no name
	Guide               // a thin grey line to compare with
)

// A Series is points that belong together. Without a name it is not in the legend.
type Series struct {
	Name   string
	Kind   Kind
	Style  Style
	Points []Point
}

// A Point has a whisker from Low to High, if those differ. Whiskers do not stretch the axis.
type Point struct {
	X, Y      float64
	Low, High float64
}

// markedPoints is how many points of a line may each have a marker; longer lines get a few.
const markedPoints = 16

// SVG draws the plot.
func (p Plot) SVG(width int) string {
	c := newCanvas(width)
	c.row(p.Title, bold)
	var names []string
	var xs, ys []float64
	for _, s := range p.Series {
		names = append(names, s.Name)
		for _, point := range s.Points {
			xs, ys = append(xs, point.X), append(ys, point.Y)
		}
	}
	c.legend(names, func(i int, x, y float64) { c.key(x, y, p.Series[i]) })
	c.row(p.Y.title(), quiet)
	for _, m := range p.Marks {
		xs = append(xs, m.X)
	}
	if len(p.Marks) > 0 {
		c.y += lineHeight // for their labels
	}

	height := min(max(0.45*c.width, 170), 270)
	y, left := p.Y.scale(ys, int(height/34)), 0.0
	y.from, y.to = c.y+8+height, c.y+8
	for _, tick := range y.ticks {
		left = max(left, margin+textWidth(tickText(tick))+7)
	}
	x := c.across(p.X, xs, left)
	for _, tick := range y.ticks {
		c.line(x.from, y.at(tick), x.to, y.at(tick), rule)
		c.text(x.from-7, y.at(tick), c.width, tickText(tick), toRight+quiet)
	}
	c.y = y.from
	c.bottomAxis(x)
	for _, s := range p.Series {
		c.series(s, x, y)
	}
	c.marks(p.Marks, x, y)
	return c.finish(strings.TrimPrefix(p.Title+": "+p.Y.Title+" against "+p.X.Title, ": "))
}

func (c *canvas) key(x, y float64, s Series) {
	c.trace(fmt.Sprintf("M%.1f %.1fh%d", x, y, keyWidth), s)
	if s.Kind != Cloud && s.Kind != Guide {
		c.marker(x+keyWidth/2, y, s.Style)
	}
}

func (c *canvas) trace(path string, s Series) {
	switch s.Kind {
	case Line, Steps:
		c.add(`<path d="%s" fill="none" stroke="%s" stroke-width="1.8" stroke-dasharray="%s" stroke-linejoin="round"/>`,
			path, s.Style.colour(), s.Style.dash())
	case Cloud:
		c.add(`<path d="%s" stroke="#a9b1bc" stroke-width="2.4" stroke-linecap="round"/>`, path)
	case Guide:
		c.add(`<path d="%s" fill="none" stroke="%s" stroke-dasharray="4 3"/>`, path, muted)
	}
}

func (c *canvas) series(s Series, x, y scale) {
	var path strings.Builder
	var shown []Point
	joined := false
	taken := map[[2]int]bool{} // loose points that fall on one pixel are drawn once
	for _, p := range s.Points {
		if !x.shows(p.X) || !y.shows(p.Y) {
			joined = false
			continue
		}
		px, py := x.at(p.X), y.at(p.Y)
		pixel := [2]int{int(px), int(py)}
		switch {
		case (s.Kind == Cloud || s.Kind == Scatter) && taken[pixel]:
			continue
		case s.Kind == Cloud:
			fmt.Fprintf(&path, "M%.0f %.0fh0", px, py)
		case !joined:
			fmt.Fprintf(&path, "M%.1f %.1f", px, py)
		case s.Kind == Steps:
			fmt.Fprintf(&path, "H%.1fV%.1f", px, py)
		default:
			fmt.Fprintf(&path, "L%.1f %.1f", px, py)
		}
		shown = append(shown, p)
		joined = true
		taken[pixel] = true
	}
	c.trace(path.String(), s)
	if s.Kind == Cloud || s.Kind == Guide {
		return
	}
	every := 1
	if s.Kind != Scatter && len(shown) > markedPoints {
		every = len(shown) / 4
	}
	for i, p := range shown {
		if p.Low < p.High {
			c.whisker(x.at(p.X), p, y, s.Style)
		}
		if i%every == (every/2+int(s.Style)*every/5)%every { // staggered, so that equal lines show both markers
			c.marker(x.at(p.X), y.at(p.Y), s.Style)
		}
	}
}

// whisker has no cap on an end that is beyond the axis.
func (c *canvas) whisker(px float64, p Point, y scale, s Style) {
	c.line(px, y.at(p.Low), px, y.at(p.High), s.colour())
	for _, end := range []float64{p.Low, p.High} {
		if end >= y.ticks[0] && end <= y.end() {
			c.line(px-3, y.at(end), px+3, y.at(end), s.colour())
		}
	}
}

// A Mark is a moment on a plot's X axis. With a label it is a line across the
// plot. Without, it is a marker on the axis, in the style of the series that it belongs to.
type Mark struct {
	X     float64
	Label string // a few characters
	Style Style
}

// marks draws marks that are in ascending order. It leaves out a label that would cover the one before.
func (c *canvas) marks(marks []Mark, x, y scale) {
	taken := math.Inf(-1)
	for _, m := range marks {
		px, half := x.at(m.X), textWidth(m.Label)/2
		switch {
		case !x.shows(m.X):
		case m.Label == "":
			c.line(px, y.from, px, y.from-14, m.Style.colour())
			c.marker(px, y.from-14, m.Style)
		default:
			c.add(`<path d="M%.1f %.1fV%.1f" stroke="%s" stroke-dasharray="3 3"/>`, px, y.from, y.to-4, ink)
			if px-half > taken {
				c.text(px, y.to-lineHeight+2, c.width, m.Label, centred)
				taken = px + half + 2
			}
		}
	}
}
