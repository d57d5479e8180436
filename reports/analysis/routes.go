package analysis

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
)

// chanceErrors is how many standard errors of a share are put down to chance. A large fleet has thousands of shares.
const chanceErrors = 4

// widestRouteGap describes the sender whose tuples were furthest from its planned route in a trial, or returns "" if all kept to theirs.
func widestRouteGap(operators []record.Operator, r Result) (text string) {
	widest := 0.0
	for _, t := range r.Counted() {
		for _, o := range operators {
			if _, routed := t.Plan.Routes[o.Name]; !routed {
				continue
			}
			for _, sender := range slices.Sorted(maps.Keys(t.Routes[o.Name])) {
				if gap, about := routeGap(t.Plan, o, sender, t.Routes[o.Name][sender]); gap > widest {
					widest, text = gap, about
				}
			}
		}
	}
	return text
}

// routeGap returns the widest gap that chance does not explain between a sender's route and its tuples, which are counted by device.
// Keys may fall on the devices of a route in any proportion, and those that the plan lists go to their device from every sender.
func routeGap(plan model.Plan, o record.Operator, sender string, tuples map[string]int) (widest float64, text string) {
	route := plan.RouteFrom(model.Operator{Name: o.Name, Inputs: o.Inputs, At: o.At}, sender)
	listed := slices.Collect(maps.Values(plan.Keys[o.Name]))
	total := 0.0
	for _, n := range tuples {
		total += float64(n)
	}
	for _, device := range slices.Concat(slices.Sorted(maps.Keys(tuples)), slices.Sorted(maps.Keys(route))) {
		planned, observed := route[device], float64(tuples[device])/total
		allowed := shareTolerance + chanceErrors*math.Sqrt(planned*(1-planned)/total) + 1/total
		switch {
		case slices.Contains(listed, device), planned > 0 && o.Keyed:
			continue
		case planned == 0:
			allowed = 0
		}
		if gap := math.Abs(observed - planned); gap > max(allowed, widest) {
			widest = gap
			text = fmt.Sprintf("%s got %d of the %.0f tuples that %s sent to %s, where its route has %s",
				device, tuples[device], total, sender, o.Name, percent(planned))
		}
	}
	return widest, text
}
