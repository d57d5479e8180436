package chart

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

func (c *canvas) stroke(path string, s Style) {
	c.add(`<path d="%s" fill="none" stroke="%s" stroke-width="1.8" stroke-dasharray="%s" stroke-linejoin="round"/>`, path, s.colour(), s.dash())
}

// part draws a piece of a bar whose middle is at height y. Neighbours are solid, striped and pale in turn.
func (c *canvas) part(x, y, width float64, s Style) {
	const box = `<rect x="%.1f" y="%.1f" width="%.1f" height="%d" fill="%s" fill-opacity="%g" stroke="%[5]s" stroke-width=".8"/>`
	c.add(box, x, y-barHeight/2, width, barHeight, s.colour(), []float64{1, 0.1, 0.35}[s%3])
	if s%3 == 1 {
		c.add(`<path d="M%.1f %.1fh%.1f" stroke="%s" stroke-width="%d" stroke-dasharray="1.5 2"/>`, x, y, width, s.colour(), barHeight)
	}
}
