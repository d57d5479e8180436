package document

import (
	_ "embed" // the page's template and style
	"fmt"
	"html/template"
	"io"

	"fogstorm/reports/chart"
)

// Charts are laid out for these widths, in pixels. A wide chart is in the page
// at both, and page.css shows the one that fits: scaling it down to a phone
// would shrink its text.
const (
	wide   = 760
	narrow = 328
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"style":   func() template.CSS { return template.CSS(pageCSS) },
	"wide":    func(c chart.Chart) template.HTML { return template.HTML(c.SVG(wide)) }, // charts escape their own text
	"narrow":  func(c chart.Chart) template.HTML { return template.HTML(c.SVG(narrow)) },
	"percent": func(share float64) string { return fmt.Sprintf("%.0f", 100*min(share, 1)) },
}).Parse(pageHTML))

// WriteHTML sets the document as one page that needs no script and no other file.
func (d Document) WriteHTML(w io.Writer) error { return page.Execute(w, d) }
