package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/chart"
	"fogstorm/reports/internal/document"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
)

// These marks follow a device's name.
const (
	sensorMark   = "▲"
	deliveryMark = "■"
)

// A drawing has a row for every device of a fleet of up to wholeFleet. Of a larger fleet
// it has only the devices in use, and all but the busiest mostRows of those share one row.
const (
	wholeFleet = 12
	mostRows   = 15
)

// placementBlocks shows where each placement put the job, and where its tuples went.
func placementBlocks(s *analysis.Summary) (blocks []document.Block) {
	for i, p := range s.Placements {
		if len(p.Trials) == 0 {
			continue
		}
		show := planBlocks
		if p.Drawn {
			show = drawBlocks
		}
		blocks = append(append(blocks, placementHeading(p)), show(s.Run, p, chart.Style(i))...)
	}
	var streams []string // they are spelt out, since a narrow drawing may split the graph
	for _, o := range s.Run.Operators {
		if len(o.Inputs) > 0 {
			streams = append(streams, words.List(o.Inputs)+" → "+o.Name)
		}
	}
	return introduced(document.Block{
		PageOnly: true,
		Text: "Rows are devices and columns are operators. A box gives the share of the operator's tuples that the device handled " +
			"and, in brackets, the planned share. Lines follow the job's streams. " +
			sensorMark + "\u00a0has sensors; " + deliveryMark + "\u00a0receives results.",
		Note: words.Optional("Streams: %s.", strings.Join(streams, "; ")),
	}, blocks)
}

func placementHeading(p analysis.Result) document.Block {
	b := document.Block{Heading: p.Name}
	if p.Status != record.OK {
		b.Text = fmt.Sprintf("It %s: %s. ", whyNoLatency(p), p.Reason)
		b.Code = p.Log
	}
	if p.DQ > 0 || p.PlannedDQ > 0 {
		b.Text += fmt.Sprintf("Readings checked: %s, against %s planned.", p.DQ.Percent(), p.PlannedDQ.Percent())
	} else if p.DQ.Finite() {
		b.Text += "No reading was checked, as planned."
	}
	b.Text += words.If(p.Shifts(), " Planned shares are those at the start, "+
		"and observed ones are of whole trials, with their events and moves.")
	return b
}

func planBlocks(r *record.Run, p analysis.Result, style chart.Style) []document.Block {
	l := layout{run: r, planned: p.PlannedShares, observed: p.ObservedShares, showsPlan: true}
	if l.planned == nil {
		l.planned = p.Trials[0].Plan.Shares
	}
	if len(l.operators()) == 0 {
		return nil
	}
	return []document.Block{
		{Chart: l.drawing("", style)}, {Table: l.table(), TextOnly: true}, {Note: brokenLimits(p.Trials[0])},
	}
}

func drawBlocks(r *record.Run, p analysis.Result, style chart.Style) []document.Block {
	drawn, listed := document.Block{}, document.Block{TextOnly: true}
	for _, t := range p.Counted() {
		l := layout{run: r, planned: t.Plan.Shares, observed: t.ObservedShares}
		if len(l.operators()) == 0 {
			continue
		}
		title := fmt.Sprintf("Draw %d: %s", t.Repeat, trialMedian(t))
		drawn.Panels = append(drawn.Panels, document.Panel{Chart: l.drawing(title, style), Caption: brokenLimits(t)})
		listed.Items = append(listed.Items, strings.TrimSpace(title+"; "+l.sentence()+". "+brokenLimits(t)))
	}
	return []document.Block{drawn, listed}
}

func brokenLimits(t analysis.TrialResult) string {
	return words.Optional("Limits broken: %s.", strings.Join(t.Violations, "; "))
}

// A layout is the job on the fleet.
type layout struct {
	run               *record.Run
	planned, observed model.Shares
	showsPlan         bool // Storm's own schedulers plan no shares, only instances
}

// operators returns those that have a device, in the job's order as far as the record has it.
func (l layout) operators() []record.Operator {
	all := slices.Clone(l.run.Operators)
	for _, name := range keysOfBoth(l.planned, l.observed) {
		if !slices.ContainsFunc(all, func(o record.Operator) bool { return o.Name == name }) {
			all = append(all, record.Operator{Name: name})
		}
	}
	return slices.DeleteFunc(all, func(o record.Operator) bool { return len(l.planned[o.Name])+len(l.observed[o.Name]) == 0 })
}

func (l layout) devicesOf(operator string) []string {
	return l.inFleetOrder(keysOfBoth(l.planned[operator], l.observed[operator]))
}

// inFleetOrder sorts the names in place, and returns them.
func (l layout) inFleetOrder(devices []string) []string {
	position := map[string]int{}
	for i, d := range l.run.Devices {
		position[d.Name] = i
	}
	slices.SortStableFunc(devices, func(a, b string) int { return cmp.Compare(position[a], position[b]) })
	return devices
}

// observedShare is unknown for an operator that handled no tuple.
func (l layout) observedShare(operator, device string) record.Figure {
	if len(l.observed[operator]) == 0 {
		return record.Unknown
	}
	return record.Figure(l.observed[operator][device])
}

// table gives only one row to an operator that is spread evenly over the whole fleet.
func (l layout) table() *document.Table {
	table := document.NewTable(2, "operator", "device", "planned", "observed")
	for _, o := range l.operators() {
		rows := lists.Map(l.devicesOf(o.Name), func(d string) []document.Cell {
			return document.Cells(o.Name, d, record.Figure(l.planned[o.Name][d]).Percent(), l.observedShare(o.Name, d).Percent())
		})
		differs := func(row []document.Cell) bool { return !slices.Equal(row[2:], rows[0][2:]) }
		if n := len(rows); n > 2 && n == len(l.run.Devices) && !slices.ContainsFunc(rows, differs) {
			rows = rows[:1]
			rows[0][1].Text = fmt.Sprintf("each of the %d", n)
		}
		table.Rows = append(table.Rows, rows...)
	}
	return table
}

func (l layout) sentence() string {
	return strings.Join(lists.Map(l.operators(), func(o record.Operator) string {
		devices := l.devicesOf(o.Name)
		if len(devices) > 1 {
			devices = lists.Map(devices, func(d string) string { return fmt.Sprintf("%s (%s)", d, l.observedShare(o.Name, d).Percent()) })
		}
		return o.Name + " on " + words.List(devices)
	}), ", ")
}

func (l layout) drawing(title string, style chart.Style) chart.Flow {
	labels, rowOf := l.rows()
	f := chart.Flow{Title: title, Style: style, Rows: labels}
	nodes := map[string][]chart.Node{}
	for column, o := range l.operators() {
		for _, devices := range lists.Group(l.devicesOf(o.Name), func(d string) int { return rowOf[d] }) {
			nodes[o.Name] = append(nodes[o.Name], l.node(o.Name, devices, chart.Cell{Row: rowOf[devices[0]], Column: column}))
		}
		f.Columns = append(f.Columns, o.Name)
		f.Nodes = append(f.Nodes, nodes[o.Name]...)
		for _, from := range lists.FlatMap(o.Inputs, func(name string) []chart.Node { return nodes[name] }) {
			for _, to := range nodes[o.Name] {
				f.Edges = append(f.Edges, chart.Edge{From: from.Cell, To: to.Cell, Weight: from.Weight * to.Weight})
			}
		}
	}
	return f
}

// node shows an operator's share on the devices of one row.
func (l layout) node(operator string, devices []string, at chart.Cell) chart.Node {
	planned := lists.Sum(devices, func(d string) record.Figure { return record.Figure(l.planned[operator][d]) })
	observed := lists.Sum(devices, func(d string) record.Figure { return l.observedShare(operator, d) })
	n := chart.Node{Cell: at, Text: observed.Percent(), Note: words.If(l.showsPlan, "("+planned.Percent()+")"), Weight: float64(observed)}
	if !observed.Finite() {
		n.Weight = float64(planned)
	}
	return n
}

// rows returns the labels of the drawing's rows, and each device's row.
func (l layout) rows() (labels []string, rowOf map[string]int) {
	load := map[string]float64{} // for each device that is shown, the sum of its shares
	for _, d := range l.run.Devices {
		if len(l.run.Devices) <= wholeFleet || l.marks(d.Name) != "" {
			load[d.Name] = 0
		}
	}
	for _, o := range l.operators() {
		for _, d := range l.devicesOf(o.Name) {
			load[d] += l.planned[o.Name][d] + l.observed[o.Name][d]
		}
	}
	devices := l.inFleetOrder(slices.Sorted(maps.Keys(load)))
	own := len(devices) // how many of the devices have a row of their own
	if own > mostRows+1 {
		own = mostRows
		slices.SortStableFunc(devices, func(a, b string) int { return cmp.Compare(load[b], load[a]) })
	}
	labels = lists.Map(l.inFleetOrder(devices[:own]), func(d string) string { return d + l.marks(d) })
	if own < len(devices) {
		labels = append(labels, fmt.Sprintf("%d others", len(devices)-own))
	}
	rowOf = map[string]int{}
	for i, d := range devices {
		rowOf[d] = min(i, own)
	}
	return labels, rowOf
}

func (l layout) marks(device string) string {
	senses := slices.ContainsFunc(l.run.Operators, func(o record.Operator) bool { return o.At[device] > 0 })
	receives := slices.ContainsFunc(l.run.Operators, func(o record.Operator) bool { return o.Deliver == device })
	return words.If(senses, " "+sensorMark) + words.If(receives, " "+deliveryMark)
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
