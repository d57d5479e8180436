package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"fogstorm/reports/chart"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
)

// These marks follow a device's name.
const (
	sensorMark   = "▲"
	deliveryMark = "■"
)

// A drawing has a row for every device of a fleet of up to wholeFleet. Of a larger fleet it has only the devices in use.
// If those are too many, the devices of a site share a row, and then all but the busiest mostRows share one.
const (
	wholeFleet = 12
	mostRows   = 15
)

// A drawing is a layout while it is turned into a chart.
type drawing struct {
	layout
	chart.Flow
	rowOf   map[string]int // by device
	columns map[string]int // by operator
}

func (l layout) drawing(title string, style chart.Style) chart.Flow {
	d := drawing{layout: l, Flow: chart.Flow{Title: title, Style: style}, rowOf: map[string]int{}, columns: map[string]int{}}
	d.addRows()
	for _, o := range l.operators() {
		if l.readsAway(o) {
			d.addSensors(o)
		}
		d.addOperator(o)
	}
	if len(l.ackers) > 0 {
		d.addColumn("ackers", slices.Sorted(maps.Keys(l.ackers)), func(devices []string) chart.Node {
			return chart.Node{Text: strconv.Itoa(lists.Sum(devices, func(device string) int { return l.ackers[device] }))}
		})
	}
	return d.Flow
}

// addColumn adds a node for each row that has any of some devices.
func (d *drawing) addColumn(name string, devices []string, node func(ofRow []string) chart.Node) {
	for _, ofRow := range lists.Group(devices, func(device string) int { return d.rowOf[device] }) {
		n := node(ofRow)
		n.Cell = chart.Cell{Row: d.rowOf[ofRow[0]], Column: len(d.Columns)}
		d.Nodes = append(d.Nodes, n)
	}
	d.Columns = append(d.Columns, name)
}

// addSensors gives a source's sensors the column before that of its spouts.
func (d *drawing) addSensors(source record.Operator) {
	column := len(d.Columns)
	d.addColumn(sensorMark, d.sendersOf(source), func(devices []string) chart.Node {
		share := lists.Sum(devices, func(device string) float64 { return source.At[device] })
		return chart.Node{Text: record.Figure(share).Percent(), Weight: share}
	})
	d.addEdges(column, source.At, source, column+1)
}

func (d *drawing) addOperator(o record.Operator) {
	d.columns[o.Name] = len(d.Columns)
	d.addColumn(o.Name, d.devicesOf(o.Name), func(devices []string) chart.Node { return d.node(o.Name, devices) })
	for _, input := range o.Inputs {
		if column, drawn := d.columns[input]; drawn {
			d.addEdges(column, d.handled(input), o, d.columns[o.Name])
		}
	}
}

// addEdges leads the tuples of some senders, which have those shares of them, to an operator.
// An edge weighs the part that it takes of its row's tuples, so that it stays visible however many rows there are.
func (d *drawing) addEdges(from int, senders map[string]float64, o record.Operator, to int) {
	devices, ofRow := d.inFleetOrder(slices.Sorted(maps.Keys(senders))), map[int]float64{}
	for _, sender := range devices {
		ofRow[d.rowOf[sender]] += senders[sender]
	}
	positions := map[chart.Edge]int{} // by the edge without its weight
	for _, sender := range devices {
		route := d.route(o, sender)
		for _, device := range d.inFleetOrder(slices.Sorted(maps.Keys(route))) {
			e := chart.Edge{From: chart.Cell{Row: d.rowOf[sender], Column: from}, To: chart.Cell{Row: d.rowOf[device], Column: to}}
			e.Dashed = e.From.Row == e.To.Row && sender != device
			if _, known := positions[e]; !known {
				positions[e] = len(d.Edges)
				d.Edges = append(d.Edges, e)
			}
			d.Edges[positions[e]].Weight += route[device] * senders[sender] / cmp.Or(ofRow[e.From.Row], 1)
		}
	}
}

// node shows an operator's share and its instances on the devices of one row.
func (l layout) node(operator string, devices []string) chart.Node {
	planned := lists.Sum(devices, func(d string) record.Figure { return record.Figure(l.plan.Shares[operator][d]) })
	observed := lists.Sum(devices, func(d string) record.Figure { return shareIn(l.observed[operator], d) })
	instances := lists.Sum(devices, func(d string) int { return l.instances[operator][d] })
	handled := l.handled(operator)
	return chart.Node{
		Text: observed.Percent() + words.When(instances > 1, " ×%d", instances), Note: words.If(l.showsPlan, "("+planned.Percent()+")"),
		Weight: lists.Sum(devices, func(d string) float64 { return handled[d] }),
	}
}

// loads returns, for each device that is shown, the sum of its shares.
func (l layout) loads() map[string]float64 {
	load := map[string]float64{}
	for _, d := range l.run.Devices {
		if len(l.run.Devices) <= wholeFleet || l.marks(d.Name) != "" || l.ackers[d.Name] > 0 {
			load[d.Name] = 0
		}
	}
	for _, o := range l.operators() {
		for _, d := range l.devicesOf(o.Name) {
			load[d] += l.plan.Shares[o.Name][d] + l.observed[o.Name][d]
		}
	}
	return load
}

// addRows gives each device a row, with those of a site together.
func (d *drawing) addRows() {
	load, sites := d.loads(), d.sites()
	devices := d.inFleetOrder(slices.Sorted(maps.Keys(load)))
	rows := lists.Group(devices, func(device string) string { return cmp.Or(sites[device], device) })
	bySite := len(devices) > mostRows+1
	if !bySite {
		rows = slices.Collect(slices.Chunk(slices.Concat(rows...), 1))
	}
	var others []string
	if len(rows) > mostRows+1 {
		weight := func(row []string) float64 { return lists.Sum(row, func(device string) float64 { return load[device] }) }
		busiest := slices.SortedStableFunc(slices.Values(rows), func(a, b []string) int { return cmp.Compare(weight(b), weight(a)) })
		others = slices.Concat(busiest[mostRows:]...)
		rows = lists.Where(rows, func(row []string) bool { return !slices.Contains(others, row[0]) })
	}
	for _, row := range rows {
		if site := sites[row[0]]; len(row) > 1 {
			d.addRow(fmt.Sprintf("%s (%d)%s", site, len(row), d.marks(row...)), "", row)
		} else {
			d.addRow(row[0]+d.marks(row...), words.If(!bySite, site), row)
		}
	}
	if others != nil {
		d.addRow(fmt.Sprintf("%d others", len(others)), "", others)
	}
}

func (d *drawing) addRow(name, group string, devices []string) {
	for _, device := range devices {
		d.rowOf[device] = len(d.Rows)
	}
	d.Rows = append(d.Rows, chart.Row{Name: name, Group: group})
}

func (l layout) marks(devices ...string) string {
	senses := slices.ContainsFunc(l.run.Operators, func(o record.Operator) bool {
		return slices.ContainsFunc(devices, func(d string) bool { return o.At[d] > 0 })
	})
	receives := slices.ContainsFunc(l.run.Operators, func(o record.Operator) bool { return slices.Contains(devices, o.Deliver) })
	return words.If(senses, " "+sensorMark) + words.If(receives, " "+deliveryMark)
}
