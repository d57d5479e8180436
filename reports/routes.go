package reports

import (
	"fmt"
	"maps"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/reports/internal/document"
	"fogstorm/reports/internal/lists"
	"fogstorm/reports/internal/words"
	"fogstorm/reports/record"
)

// mostRoutes is how many rows of routes a table has for one operator.
const mostRoutes = 12

// plannedRoute returns the share of a sender's tuples that the plan gives to each of an operator's devices.
func (l layout) plannedRoute(o record.Operator, sender string) map[string]float64 {
	return l.plan.RouteFrom(model.Operator{Name: o.Name, Inputs: o.Inputs, At: o.At}, sender)
}

// route returns the shares of a sender's tuples as they were seen, or else as near to that as the record has them.
func (l layout) route(o record.Operator, sender string) map[string]float64 {
	_, routed := l.plan.Routes[o.Name]
	if seen := record.SharesOf(l.routes[o.Name])[sender]; len(seen) > 0 {
		return seen
	} else if !routed && len(o.Inputs) > 0 && len(l.observed[o.Name]) > 0 {
		return l.observed[o.Name]
	}
	return l.plannedRoute(o, sender)
}

// readsAway reports whether a source's spouts are known to read sensors of other devices.
func (l layout) readsAway(o record.Operator) bool {
	_, routed := l.plan.Routes[o.Name]
	known := routed || l.routes[o.Name] != nil
	return known && slices.ContainsFunc(slices.Collect(maps.Keys(o.At)), func(d string) bool { return l.route(o, d)[d] < 1 })
}

// sendersOf returns the devices that send an operator tuples, or that would if there were any.
func (l layout) sendersOf(o record.Operator) []string {
	senders := slices.AppendSeq(lists.FlatMap(slices.Concat(o.Inputs, o.Back), l.devicesOf), maps.Keys(o.At))
	slices.Sort(senders)
	return l.inFleetOrder(slices.Compact(senders))
}

// routeBlock lists the routes of the operators that the plan gives one. Senders that are treated alike share their rows.
func (l layout) routeBlock() document.Block {
	const own = "" // stands for the sender's own device
	b := document.Block{Table: document.NewTable(3, "route to", "from", "to", "planned", "observed"), TextOnly: true}
	for _, o := range l.operators() {
		if _, routed := l.plan.Routes[o.Name]; !routed {
			continue
		}
		alike := func(sender string) string {
			if row := l.plannedRoute(o, sender); row[sender] < 1 {
				return fmt.Sprint(row)
			}
			return own
		}
		var rows [][]document.Cell
		for _, senders := range lists.Group(l.sendersOf(o), alike) {
			stay := alike(senders[0]) == own
			planned, counts := l.plannedRoute(o, senders[0]), map[string]int{}
			if stay {
				planned = map[string]float64{own: 1}
			}
			for _, sender := range senders {
				for device, n := range l.routes[o.Name][sender] {
					counts[words.If(!stay || device != sender, device)] += n
				}
			}
			seen := record.SharesOf(map[string]map[string]int{o.Name: counts})[o.Name]
			for _, device := range l.inFleetOrder(keysOfBoth(planned, seen)) {
				to := device + words.If(device == own, "the same device")
				rows = append(rows, document.Cells(o.Name, someOf(senders), to, record.Figure(planned[device]).Percent(), shareIn(seen, device).Percent()))
			}
		}
		if len(rows) > mostRoutes {
			rows = rows[:mostRoutes]
			b.Note = fmt.Sprintf("These are the first %d of an operator's routes; %s has them all.", mostRoutes, record.SummaryFile)
		}
		b.Table.Rows = append(b.Table.Rows, rows...)
	}
	return b
}

// reachTable says how far each operator's tuples were seen to come. It is empty unless the fleet has sites or the plan has routes.
func (l layout) reachTable() *document.Table {
	hasSites := len(l.run.Sites) > 0
	table := document.NewTable(1, "tuples for", "from the same device", "from another")
	if hasSites {
		table.Heading = []string{"tuples for", "from the same device", "from its site", "from another site"}
	}
	sites := l.sites()
	for _, o := range l.operators() {
		var same, near, far record.Figure
		for sender, devices := range l.routes[o.Name] {
			for device, n := range devices {
				switch {
				case device == sender:
					same += record.Figure(n)
				case sites[device] != "" && sites[device] == sites[sender]:
					near += record.Figure(n)
				default:
					far += record.Figure(n)
				}
			}
		}
		if all := same + near + far; all > 0 && (hasSites || len(l.plan.Routes) > 0) {
			table.Add(lists.NonEmpty(o.Name, (same / all).Percent(), words.If(hasSites, (near/all).Percent()), (far / all).Percent())...)
		}
	}
	return table
}

// someOf names a few devices, or the first of many.
func someOf(devices []string) string {
	if len(devices) <= 2 {
		return words.List(devices)
	}
	return fmt.Sprintf("%s and %d more", devices[0], len(devices)-1)
}
