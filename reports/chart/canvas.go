// Package chart draws figures as SVG that stands alone or inside a page.
//
// A chart is laid out for the width at which it will be shown, so that its text
// keeps one size. Series differ by dashes and markers as well as by colour.
// Values that are not finite are left out.
package chart

import (
	"fmt"
	"html"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// A Chart can be drawn at any width from about 300 pixels.
type Chart interface {
	SVG(width int) string
}

// Lengths are in pixels.
const (
	fontSize   = 12
	lineHeight = 17
	margin     = 4
)

const (
	ink   = "#1c2430"
	muted = "#566070"
	rule  = "#dfe3e8"
)

// A canvas collects the elements of one SVG, from the top down.
type canvas struct {
	body  strings.Builder
	width float64
	y     float64 // how far down it is filled
}

func newCanvas(width int) *canvas { return &canvas{width: float64(width), y: margin} }

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(&c.body, format+"\n", args...) }

// finish returns the SVG. Its description is for those who cannot see it.
func (c *canvas) finish(description string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0[1]f" height="%.0[2]f" viewBox="0 0 %.0[1]f %.0[2]f" `+
		`role="img" aria-label="%[3]s" font-family="system-ui, sans-serif" font-size="%[4]d" fill="%[5]s">`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%[6]s</svg>\n",
		c.width, c.y+margin, escape(description), fontSize, ink, c.body.String())
}

func (c *canvas) line(x1, y1, x2, y2 float64, colour string) {
	c.add(`<path d="M%.1f %.1fL%.1f %.1f" stroke="%s"/>`, x1, y1, x2, y2, colour)
}

// Attributes of text.
const (
	centred = ` text-anchor="middle"`
	toRight = ` text-anchor="end"`
	bold    = ` font-weight="600"`
	quiet   = ` fill="` + muted + `"`
)

// text writes a line whose middle is at height y. If it had to be shortened to fit its room, its tooltip is the whole.
func (c *canvas) text(x, y, room float64, text, attributes string) {
	if strings.Contains(attributes, bold) {
		room /= 1.13
	}
	shown, tooltip := shorten(text, room), ""
	if shown != text {
		tooltip = "<title>" + escape(text) + "</title>"
	}
	c.add(`<text x="%.1f" y="%.1f"%s>%s%s</text>`, x, y+0.35*fontSize, attributes, escape(shown), tooltip)
}

// row writes a line of text below what is there, if there is any text.
func (c *canvas) row(text, attributes string) {
	if text != "" {
		c.text(margin, c.y+lineHeight/2, c.width-2*margin, text, attributes)
		c.y += lineHeight + 2
	}
}

// legend flows names over as many lines as they need, each after a key that is keyWidth wide.
func (c *canvas) legend(names []string, key func(i int, x, y float64)) {
	x := float64(margin)
	for i, name := range names {
		if name == "" {
			continue
		}
		room := min(textWidth(name), c.width-2*margin-keyWidth-6)
		if x > margin && x+keyWidth+6+room > c.width-margin {
			x = margin
			c.y += lineHeight
		}
		key(i, x, c.y+lineHeight/2)
		c.text(x+keyWidth+6, c.y+lineHeight/2, room, name, "")
		x += keyWidth + 6 + room + 12
	}
	if x > margin {
		c.y += lineHeight + 6
	}
}

const keyWidth = 32

// escape makes any text safe in an element or a quoted attribute, of XML and HTML alike.
func escape(text string) string {
	return html.EscapeString(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == 0xfffe || r == 0xffff {
			return ' '
		}
		return r
	}, text))
}

// textWidth errs on the wide side, since the font is the reader's.
func textWidth(text string) float64 {
	var ems float64
	for _, r := range text {
		switch {
		case strings.ContainsRune(" .,:;!|'()/-ijlftrI", r):
			ems += 0.38
		case strings.ContainsRune("mwMW%@…→", r), uniseg.StringWidth(string(r)) > 1:
			ems++
		case unicode.IsLower(r), unicode.IsDigit(r):
			ems += 0.64
		default:
			ems += 0.82
		}
	}
	return ems * fontSize
}

// shorten cuts from the middle, as names in a series differ at their ends.
func shorten(text string, room float64) string {
	runes := []rune(text)
	for keep := min(len(runes)-1, int(room/3)); keep > 0 && textWidth(text) > room; keep-- {
		text = string(runes[:(keep+1)/2]) + "…" + string(runes[len(runes)-keep/2:])
	}
	return text
}

// A Style is the look of a series: any number from 0. The same number looks the same in every chart.
type Style int

// Okabe and Ito's colours, which the colour-blind can tell apart, without the yellow that is lost on white.
var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"}

var dashes = []string{"none", "7 3", "2 2.5", "9 3 2 3", "13 4"}

// Markers are paths that start from their centre.
var markers = []string{
	"m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", // circle
	"m-3.2-3.2h6.4v6.4h-6.4z",                     // square
	"m0-4.5l4.3 7.6h-8.6z",                        // triangle
	"m0-4.6l4.6 4.6l-4.6 4.6l-4.6-4.6z",           // diamond
	"m0 4.5l4.3-7.6h-8.6z",                        // triangle, point down
	"m-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",       // cross
}

// The lists' lengths have no common factor, so two of the first 30 styles differ in dashes or marker.
func (s Style) colour() string { return colours[int(s)%len(colours)] }
func (s Style) dash() string   { return dashes[int(s)%len(dashes)] }
func (s Style) marker() string { return markers[int(s)%len(markers)] }

func (c *canvas) marker(x, y float64, s Style) {
	c.add(`<path d="M%.1f %.1f%s" fill="%s" stroke="#fff" stroke-width=".7"/>`, x, y, s.marker(), s.colour())
}

// part draws a piece of a bar whose middle is at height y. Neighbours are solid, striped and pale in turn.
func (c *canvas) part(x, y, width float64, s Style) {
	const box = `<rect x="%.1f" y="%.1f" width="%.1f" height="%d" fill="%s" fill-opacity="%g" stroke="%[5]s" stroke-width=".8"/>`
	c.add(box, x, y-barHeight/2, width, barHeight, s.colour(), []float64{1, 0.1, 0.35}[s%3])
	if s%3 == 1 {
		c.add(`<path d="M%.1f %.1fh%.1f" stroke="%s" stroke-width="%d" stroke-dasharray="1.5 2"/>`, x, y, width, s.colour(), barHeight)
	}
}
