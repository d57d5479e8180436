package latency

import (
	"regexp"
	"slices"
	"strings"

	"fogstorm/workloads/input"
)

// A title such as "[ms]" does not start JSON.
var jsonStart = regexp.MustCompile(`^\s*(?:\{|\[\s*[\[{])`)

var wrappedJSON = regexp.MustCompile("^\\s*(?:(?://|/\\*|#|```).*\\n\\s*)+(?:\\{|\\[\\s*[\\[{])")

// readJSON reads the one table in a JSON file, however many keys wrap it.
func (r *reader) readJSON(text string) error {
	root, err := r.parseJSON(text)
	if err != nil {
		return err
	}
	paths := tablesIn(root)
	chosen := slices.DeleteFunc(slices.Clone(paths), func(path []*input.Node) bool {
		return !slices.ContainsFunc(path, func(n *input.Node) bool { return n.Key == r.Column })
	})
	if r.Column != "" && len(chosen) > 0 {
		paths = chosen
		r.Column = ""
	}
	if len(paths) == 0 {
		return r.fail(root.Line, `the JSON holds no table of delays; `+
			`write {"source": {"destination": 12.5}}, or a list of objects with from, to and rtt_ms`)
	}
	if len(paths) > 1 {
		var keys []string
		for _, path := range paths {
			keys = append(keys, path[len(path)-1].Key)
		}
		return r.fail(root.Line, "the JSON holds several tables; set column to the key of one, among %s", quoteAll(keys))
	}

	path := paths[0]
	table := path[len(path)-1]
	for i, wrapper := range path[:len(path)-1] {
		r.claims.title(path[i+1].Line, path[i+1].Key)
		r.claims.remarks(wrapper, path[i+1])
	}
	switch {
	case table.Kind == '{':
		return r.readNested(table)
	case table.Children[0].Kind == '{':
		return r.readObjects(table.Children, r.readList)
	case len(path) > 1:
		return r.readArrays(table, path[len(path)-2].Children)
	}
	return r.readArrays(table, nil)
}

// tablesIn returns the path from n to each innermost value that has the shape of a table.
func tablesIn(n *input.Node) (paths [][]*input.Node) {
	if n.Kind == '[' && len(n.Children) > 0 {
		first := n.Children[0]
		if first.Kind == '[' || first.Kind == '{' && isListHeader(keysOf(first)) {
			return [][]*input.Node{{n}}
		}
		if len(n.Children) > 1 {
			return nil
		}
	}
	for _, child := range n.Children {
		for _, path := range tablesIn(child) {
			paths = append(paths, append([]*input.Node{n}, path...))
		}
	}
	if paths == nil && n.Kind == '{' && slices.ContainsFunc(n.Children, isSource) {
		return [][]*input.Node{{n}}
	}
	return paths
}

func keysOf(n *input.Node) (keys []string) {
	for _, child := range n.Children {
		keys = append(keys, child.Key)
	}
	return keys
}

// isSource reports whether n is like {"destination": 12.5}. In place of the figure it may have a summary or a list of figures.
func isSource(n *input.Node) bool {
	isDelay := func(n *input.Node) bool { return isFigure(n.Text) }
	return n.Kind == '{' && !isSummary(n) && slices.ContainsFunc(n.Children, func(to *input.Node) bool {
		return isDelay(to) || isSummary(to) || to.Kind == '[' && slices.ContainsFunc(to.Children, isDelay)
	})
}

// fieldsOf returns an object's values, with those of an object in it under keys like "rtt.avg".
func fieldsOf(n *input.Node) (fields []*input.Node) {
	for _, child := range n.Children {
		if child.Kind != '{' {
			fields = append(fields, child)
			continue
		}
		for _, inner := range fieldsOf(child) {
			flat := *inner
			flat.Key = child.Key + "." + inner.Key
			fields = append(fields, &flat)
		}
	}
	return fields
}

// isSummary reports whether n is like {"min": 12.1, "avg": 12.5}.
func isSummary(n *input.Node) bool {
	return n.Kind == '{' && slices.ContainsFunc(n.Children, func(c *input.Node) bool { return c.Kind == 0 && vague.orBetter(c.Key) })
}

// readNested reads {source: {destination: delay}}, where a delay is a figure, a list of figures or a summary.
func (r *reader) readNested(table *input.Node) error {
	var summaries []*input.Node
	for _, from := range table.Children {
		namesUnit := slices.ContainsFunc(from.Children, func(c *input.Node) bool { return isUnitCell(c.Text) })
		if from.Kind != '{' || namesUnit && !isSource(from) {
			r.claims.remarks(&input.Node{Kind: '{', Children: []*input.Node{from}}, nil)
			continue
		}
		for _, to := range from.Children {
			delays := to.Children
			switch to.Kind {
			case '{': // A summary becomes a row of a list. Its ends are the first columns, and replace any keys of those names.
				to.Children = slices.Concat([]*input.Node{{Key: "from"}, {Key: "to"}}, to.Children,
					[]*input.Node{{Key: "from", Text: from.Key}, {Key: "to", Text: to.Key}})
				summaries = append(summaries, to)
				continue
			case 0:
				delays = []*input.Node{to}
			}
			for _, one := range delays {
				if err := r.add(one.Line, Pair{from.Key, to.Key}, cellOf(one)); err != nil {
					return err
				}
			}
		}
	}
	if summaries == nil {
		return nil
	}
	return r.readObjects(summaries, r.readList)
}

// readObjects makes a table of objects, with a column for each key, and passes it to read.
func (f *file) readObjects(objects []*input.Node, read func(header row, body []row) error) error {
	const maxKeys = 50
	header := row{line: objects[0].Line}
	body := make([]row, len(objects))
	for i, object := range objects {
		if object.Kind != '{' {
			return f.fail(object.Line, "this entry is not an object like the first; write it alike, or delete it")
		}
		body[i] = row{line: object.Line, cells: padded(nil, len(header.cells))}
		for _, field := range fieldsOf(object) {
			if column := slices.Index(header.cells, field.Key); column >= 0 {
				body[i].cells[column] = cellOf(field)
				continue
			} else if len(header.cells) == maxKeys {
				return f.fail(field.Line, "the entries have over %d keys; keep the two sites and the delay", maxKeys)
			}
			header.cells = append(header.cells, field.Key)
			body[i].cells = append(body[i].cells, cellOf(field))
		}
	}
	for i, w := range body {
		body[i].cells = padded(w.cells, len(header.cells))
	}
	return read(header, body)
}

// cellOf returns n as the cell of a table, in which a list or object is neither a figure nor a gap.
func cellOf(n *input.Node) string {
	if n.Kind != 0 {
		return n.Kind.String() + "..."
	}
	return n.Text
}

// readArrays reads an array of rows. A list of names beside it labels its rows and columns.
func (r *reader) readArrays(table *input.Node, beside []*input.Node) error {
	var rows []row
	for _, array := range table.Children {
		w := row{line: array.Line}
		for _, child := range array.Children {
			w.cells = append(w.cells, cellOf(child))
		}
		if array.Kind != '[' || w.extent() == 0 || len(w.cells) > maxCells {
			return r.fail(array.Line, "this entry is not a row of 1 to %d values; write one, with 0 on the diagonal", maxSites)
		}
		rows = append(rows, w)
	}
	var sources, destinations *input.Node
	for _, n := range beside {
		if n.Kind != '[' || n == table || len(n.Children) == 0 || n.Children[0].Kind == '[' {
			continue
		}
		ends := endsIn(strings.TrimSuffix(n.Key, "s"))
		down := slices.Equal(ends, []end{source}) || n.Key == "index" || n.Key == "rows"
		across := slices.Equal(ends, []end{destination}) || n.Key == "columns"
		if !across && sources != nil || !down && destinations != nil || n.Children[0].Kind != 0 {
			return r.fail(n.Line, "it is not clear whether %s names the sites; "+
				"keep one list of names, or call two sources and destinations", input.Quote(n.Key))
		}
		if !across {
			sources = n
		}
		if !down {
			destinations = n
		}
	}
	switch {
	case sources == nil && destinations == nil:
		return r.readGrid(grid{rows: rows})
	case sources == nil || destinations == nil || len(sources.Children) != len(rows) || len(destinations.Children) > maxSites:
		return r.fail(table.Line, "the names beside this matrix do not match its %d rows; give one for each row and column", len(rows))
	}
	header := row{line: destinations.Line, cells: []string{""}}
	for _, name := range destinations.Children {
		header.cells = append(header.cells, name.Text)
	}
	for i, name := range sources.Children {
		rows[i].cells = append([]string{name.Text}, rows[i].cells...)
	}
	return r.readMatrix(header, rows, false)
}
