package latency

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"fogstorm/workloads/input"
)

// splitSeries divides a file of samples, which may have only one column, into rows.
func (r *sampleReader) splitSeries(text string) grid {
	column := splitRows(linesOf(text), input.OneCell)
	if !isOneColumn(column) {
		return r.splitTable(text)
	}
	r.semicolons = slices.ContainsFunc(column.rows, func(w row) bool { return isFigure(w.cells[0]) && strings.Contains(w.cells[0], ",") })
	return column
}

// isOneColumn reports whether most whole lines are figures. "12,5" may be two cells, unless a header or another line has no comma.
func isOneColumn(g grid) bool {
	rows := slices.DeleteFunc(slices.Clone(g.rows), func(w row) bool { return w.comment })
	start := slices.IndexFunc(rows, func(w row) bool { return isFigure(w.cells[0]) })
	if start < 0 || start > maxTitles {
		return false
	}
	lacksComma := func(w row) bool { return !strings.Contains(w.cells[0], ",") }
	headed := start > 0 && lacksComma(rows[start-1]) && vague.orBetter(rows[start-1].cells[0])
	figures := slices.DeleteFunc(slices.Clone(rows), func(w row) bool { return !isFigure(w.cells[0]) })
	return (headed || slices.ContainsFunc(figures, lacksComma)) && 2*len(figures) > len(rows)-start
}

// readSeries finds the header of a table with a row for each sample, and reads the rows.
func (r *sampleReader) readSeries(g grid) error {
	if !slices.ContainsFunc(g.rows, row.isSample) {
		return r.fail(1, "no line has a delay in a cell of its own; give a table, a column of figures, or the output of ping in English")
	}
	start, headed := g.firstSample(r.Column)
	header := row{line: g.rows[start].line}
	titles := g.rows[:start]
	if headed {
		header, titles = titles[start-1], titles[:start-1]
	}
	r.readTitles(titles)
	var body []row
	for _, w := range g.rows[start:] {
		if !w.comment && w.extent() == 1 && (isGap(w.cells[0]) || len(w.cells) > 1 && isMoment(w.cells[0])) {
			body = append(body, w) // A sample without a delay still takes up its time.
		} else {
			body = append(body, r.dataRows([]row{w}, header)...)
		}
	}
	return r.readSamples(header, body, g.spaced)
}

func (w row) isSample() bool { return !w.comment && slices.ContainsFunc(w.cells, isFigure) }

func (w row) endsInGap() bool { return isGap(w.cells[w.extent()-1]) }

// firstSample returns the row at which samples start, and whether the row above it is their header.
// The user may have named the column of the delays.
func (g grid) firstSample(column string) (start int, headed bool) {
	namesDelays := func(c string) bool { return vague.orBetter(c) || column != "" && strings.EqualFold(c, column) }
	for i, w := range g.rows[:min(len(g.rows)-1, maxTitles)] {
		next := g.rows[i+1]
		named := slices.ContainsFunc(w.cells, namesDelays) && !slices.ContainsFunc(w.cells, isFigure)
		fits := input.Fits(next.cells, w.extent()) || !w.comment && w.extent() > 3 && next.extent() == w.extent()-1
		if named && fits && !next.comment && (next.isSample() || isUnitRow(next) || next.endsInGap()) {
			return i + 1, true
		}
	}
	start = slices.IndexFunc(g.rows, row.isSample)
	if slices.ContainsFunc(g.rows, row.hasFigure) && len(g.rows[len(g.rows)-1].cells) > 1 {
		start = g.firstData()
	}
	for start > 0 && g.rows[start-1].extent() == 1 && g.rows[start-1].endsInGap() {
		start--
	}
	above := g.rows[max(0, start-1)]
	return start, start > 0 && !above.comment && !above.isSample() && above.extent() == g.rows[start].extent()
}

// readJSONSeries reads a list of objects, or an object a line.
func (r *sampleReader) readJSONSeries(text string) error {
	list, err := r.parseJSON(text)
	if err != nil {
		return err
	}
	if list.Kind != '[' || len(list.Children) == 0 || list.Children[0].Kind != '{' {
		return r.fail(list.Line, `the JSON is not a list of samples; `+
			`write each like {"time_s": 0.1, "rtt_ms": 12.5}, in a list or one a line`)
	}
	return r.readObjects(list.Children, func(header row, body []row) error { return r.readSamples(header, body, false) })
}

// readSamples reads the rows below a header, which has no cells if the file has none.
func (r *sampleReader) readSamples(header row, body []row, spaced bool) error {
	var units row
	if len(body) > 0 && isUnitRow(body[0]) {
		units, body = body[0], body[1:]
	}
	if len(body) == 0 {
		return r.fail(header.line, "no sample follows this header; add a row for each")
	}
	names := columnNames(header, body[:1])
	for i, cell := range units.cells[:min(len(units.cells), header.extent())] {
		if isUnitCell(cell) {
			names[i] += " (" + strings.Trim(cell, "()[]") + ")"
		}
	}
	var short []int
	for i, w := range body {
		if w.extent() > len(names) {
			return r.checkWidth(w, len(names))
		}
		if len(w.cells) < len(names) {
			short = append(short, i)
			body[i].cells = padded(w.cells, len(names))
		}
	}
	if err := cmp.Or(r.checkOneLink(names, body), r.checkOneMeasure(names, body, -1, -1)); err != nil {
		return err
	}
	when, err := r.timesColumn(header.line, names, body)
	if err != nil {
		return err
	}
	value, err := r.valueColumn(header.line, names, body, when, when)
	if err != nil {
		return err
	}
	if err := r.checkShortRows(body, short, value, spaced); err != nil {
		return err
	}
	times, err := r.timesIn(header.line, names, body, when)
	for i := 0; err == nil && i < len(body); i++ {
		err = r.addSample(body[i].line, times[i], withUnit(names, body[i], value))
	}
	return err
}

func (r *sampleReader) checkOneLink(names []string, body []row) error {
	for _, i := range slices.Concat(columnsFor(source, names), columnsFor(destination, names)) {
		if vague.orBetter(names[i]) || isTimeName(names[i]) {
			continue // A name like "server_time" is not that of a site.
		}
		if other := slices.IndexFunc(body, func(w row) bool { return w.cells[i] != body[0].cells[i] }); other >= 0 {
			return r.fail(body[other].line, "%s changes from %s to %s, so the file holds several links; "+
				"keep one link's rows, or use it as network.matrix",
				input.Quote(names[i]), input.Quote(body[0].cells[i]), input.Quote(body[other].cells[i]))
		}
	}
	return nil
}

var digit = regexp.MustCompile(`\d`)

// checkShortRows makes sure that the cell a row lacks has not moved another into the delays'
// column. Such a cell has a shape, like 000.00, that only the next column has in whole rows.
func (r *sampleReader) checkShortRows(body []row, short []int, value int, spaced bool) error {
	if short == nil {
		return nil
	}
	shape := func(w row, column int) string { return digit.ReplaceAllString(w.cells[column], "0") }
	own, next := map[string]bool{}, map[string]bool{}
	for i, w := range body {
		if _, isShort := slices.BinarySearch(short, i); !isShort && value+1 < len(w.cells) {
			own[shape(w, value)], next[shape(w, value+1)] = true, true
		}
	}
	for _, i := range short {
		if s := shape(body[i], value); spaced && s != "" && next[s] && !own[s] {
			return r.fail(body[i].line, "this row lacks a cell, and %s seems to have slipped into the delays' column; "+
				"write NA for no value", input.Quote(body[i].cells[value]))
		}
	}
	r.note(body[short[0]].line, "rows like this one are short (%d of %d); what they lack was taken to come after the delay",
		len(short), len(body))
	return nil
}
