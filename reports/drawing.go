package reports

import (
	"cmp"
	"fmt"
	"slices"

	"fogstorm/reports/chart"
)

// Marks after a device's name.
const (
	sensorMark   = "▲"
	deliveryMark = "■"
)

// A drawing has a row for every device of a fleet of up to wholeFleet. Of a
// larger one it has those in use, with all beyond the busiest mostRows in one row.
const (
	wholeFleet = 12
	mostRows   = 15
)

// flow draws the layout.
func (l layout) flow(title string, style chart.Style) chart.Flow {
	f := chart.Flow{Title: title, Style: style}
	var rowOf map[string]int
	f.Rows, rowOf = l.rows()
	nodes := map[string][]chart.Node{}
	for column, o := range l.operators() {
		f.Columns = append(f.Columns, o.Name)
		nodes[o.Name] = l.nodes(o.Name, column, rowOf)
		f.Nodes = append(f.Nodes, nodes[o.Name]...)
		for _, input := range o.Inputs {
			for _, from := range nodes[input] {
				for _, to := range nodes[o.Name] {
					f.Edges = append(f.Edges, chart.Edge{From: from.Cell, To: to.Cell, Weight: from.Weight * to.Weight})
				}
			}
		}
	}
	return f
}

func (l layout) nodes(operator string, column int, rowOf map[string]int) []chart.Node {
	planned, observed := map[int]Figure{}, map[int]Figure{}
	var rows []int
	for _, d := range l.devicesOf(operator) {
		row := rowOf[d]
		if !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
		planned[row] += Figure(l.planned[operator][d])
		observed[row] += l.observedShare(operator, d)
	}
	var nodes []chart.Node
	for _, row := range rows {
		n := chart.Node{Cell: chart.Cell{Row: row, Column: column}, Text: observed[row].percent(), Weight: float64(observed[row])}
		if !observed[row].Finite() {
			n.Weight = float64(planned[row])
		}
		if l.showsPlan {
			n.Note = "(" + planned[row].percent() + ")"
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// rows returns the rows' labels, and each device's row.
func (l layout) rows() (labels []string, rowOf map[string]int) {
	load := map[string]float64{} // the sum of a device's shares
	for _, o := range l.operators() {
		for _, d := range l.devicesOf(o.Name) {
			load[d] += l.planned[o.Name][d] + l.observed[o.Name][d]
		}
	}
	for _, d := range l.run.Devices {
		if len(l.run.Devices) <= wholeFleet || l.run.marks(d.Name) != "" {
			load[d.Name] += 0
		}
	}
	devices := l.run.inFleetOrder(keysOfBoth(load, nil))
	var others []string
	if len(devices) > mostRows+1 {
		slices.SortStableFunc(devices, func(a, b string) int { return cmp.Compare(load[b], load[a]) })
		devices, others = l.run.inFleetOrder(devices[:mostRows]), devices[mostRows:]
	}
	rowOf = map[string]int{}
	for i, d := range devices {
		labels, rowOf[d] = append(labels, d+l.run.marks(d)), i
	}
	for _, d := range others {
		rowOf[d] = len(devices)
	}
	if len(others) > 0 {
		labels = append(labels, fmt.Sprintf("%d others", len(others)))
	}
	return labels, rowOf
}

func (r *Run) marks(device string) (marks string) {
	if slices.ContainsFunc(r.Operators, func(o Operator) bool { return o.At[device] > 0 }) {
		marks += " " + sensorMark
	}
	if slices.ContainsFunc(r.Operators, func(o Operator) bool { return o.Deliver == device }) {
		marks += " " + deliveryMark
	}
	return marks
}
