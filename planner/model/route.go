package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Route says where an operator's tuples go, by the device of their sender. All of the operator's inputs follow it.
// For a source, the senders are its sensors, and the route leads to the device of the spout that reads them.
// In JSON it is "local", or the table From.
type Route struct {
	// Local keeps each tuple on its sender's device. A sender whose device has no share of the operator follows the shares.
	Local bool
	// From gives From[sender][device], the share of a sender's tuples that a device gets. Each row sums to 1, and a source's
	// rows have one device each. A sender without a row follows the shares.
	From map[string]map[string]float64
}

const localRoute = `"local"`

// MarshalJSON writes "local" or the table.
func (r Route) MarshalJSON() ([]byte, error) {
	if r.Local {
		return []byte(localRoute), nil
	}
	return json.Marshal(r.From)
}

// UnmarshalJSON reads "local" or a table.
func (r *Route) UnmarshalJSON(text []byte) error {
	*r = Route{Local: string(text) == localRoute}
	if !r.Local && json.Unmarshal(text, &r.From) != nil {
		return errors.New(`a route must be "local", or a table such as {"gw-1": {"fog-1": 0.7, "fog-2": 0.3}}`)
	}
	return nil
}

// RouteFrom returns the share of a sender's tuples that each of an operator's devices gets. The caller must not change it.
func (p Plan) RouteFrom(o Operator, sender string) map[string]float64 {
	route, routed := p.Routes[o.Name]
	shares := p.Shares[o.Name]
	if row := route.From[sender]; row != nil {
		return row
	}
	if shares[sender] > 0 && (route.Local || !routed && o.IsSource() && o.PinnedBy(shares)) {
		return map[string]float64{sender: 1}
	}
	return shares
}

// Senders returns the share of an operator's tuples that each device sends under a plan. A source's come from its sensors.
// Those that come back round a loop do not count. If no tuple is expected, as before a job is profiled, all inputs count alike.
// The rates are those of [Job.InputRates].
func (j Job) Senders(o Operator, shares Shares, rates map[string]float64) map[string]float64 {
	if o.IsSource() {
		return o.At
	}
	senders := map[string]float64{}
	for _, input := range o.Inputs {
		weight := 1 / float64(len(o.Inputs))
		if rates[o.Name] > 0 {
			weight = j.EdgeRate(input, o, rates) / j.ForwardRate(o, rates)
		}
		for device, share := range shares[input] {
			if share > 0 {
				senders[device] += weight * share
			}
		}
	}
	return senders
}

// Totals returns the shares that result from a plan's routes. An operator with a local route and no shares stays with its senders.
func (j Job) Totals(p Plan) Shares {
	p.Shares = maps.Clone(p.Shares)
	rates := j.InputRates()
	for _, o := range j.Operators {
		route, routed := p.Routes[o.Name]
		if !routed {
			continue
		}
		senders, totals := j.Senders(o, p.Shares, rates), map[string]float64{}
		if route.Local && p.Shares[o.Name] == nil {
			p.Shares[o.Name] = senders
		}
		for _, sender := range slices.Sorted(maps.Keys(senders)) { // A fixed order gives the same sums to the last bit.
			for device, share := range p.RouteFrom(o, sender) {
				totals[device] = min(1, totals[device]+senders[sender]*share)
			}
		}
		p.Shares[o.Name] = totals
	}
	return p.Shares
}

// A KeyScope says where the readings arise whose tuples have one value of an operator's key.
type KeyScope string

// The scopes. The zero KeyScope means FleetScope.
const (
	DeviceScope KeyScope = "device" // on one device
	SiteScope   KeyScope = "site"   // at one site
	FleetScope  KeyScope = "fleet"  // anywhere
)

// Scope returns where one of the operator's keys can arise, or "" if it has no key and any instance may take any tuple.
// A join of a reading's parts and a timed window have a key even if none is given. So has an operator with a KeyScope.
func (o Operator) Scope() KeyScope {
	switch {
	case slices.Contains(o.Key, ReadingField) || len(o.Key) == 0 && o.Joins() == Gather:
		return cmp.Or(o.KeyScope, DeviceScope)
	case len(o.Key) == 0 && !o.Timed() && o.KeyScope == "":
		return ""
	}
	return cmp.Or(o.KeyScope, FleetScope)
}

// ErrSplitKey says that a plan's routes would let one key reach two instances.
var ErrSplitKey = errors.New("the routes would split a key")

// CheckKeys returns [ErrSplitKey] unless every two senders that can have the same key have the same route for it.
// A standby may come to send any key. A key that the plan deals out by name goes there from every sender.
func (j Job) CheckKeys(fleet Fleet, p Plan) error {
	for _, o := range j.Operators {
		if _, routed := p.Routes[o.Name]; !routed || o.Scope() == "" {
			continue
		}
		senders := j.sendersByHome(fleet, p, o)
		for _, home := range slices.Sorted(maps.Keys(senders)) {
			devices := slices.Sorted(maps.Keys(senders[home]))
			for _, other := range devices {
				if !maps.Equal(p.RouteFrom(o, devices[0]), p.RouteFrom(o, other)) {
					return fmt.Errorf("%w: a key of %s, whose key_scope is %s, can come from both %s and %s, and their routes differ",
						ErrSplitKey, o.Name, o.Scope(), devices[0], other)
				}
			}
		}
	}
	return nil
}

// sendersByHome returns, for each device or site at which a keyed operator's keys arise, the devices that can send them to it.
func (j Job) sendersByHome(fleet Fleet, p Plan, keyed Operator) map[string]map[string]bool {
	homes := map[string][]string{}
	for _, d := range fleet.Devices {
		home := map[KeyScope]string{DeviceScope: d.Name, SiteScope: d.SiteName()}[keyed.Scope()]
		homes[home] = append(homes[home], d.Name)
	}
	before, senders := j.upTo(keyed.Name).Operators, map[string]map[string]bool{}
	p.Routes = maps.Clone(p.Routes)
	for _, o := range before {
		if _, routed := p.Routes[o.Name]; !routed && o.IsSource() && o.PinnedBy(p.Shares[o.Name]) {
			p.Routes[o.Name] = Route{Local: true} // It is the same route, but need not be worked out for each sensor.
		}
	}
	for home, devices := range homes {
		reached := map[string]map[string]bool{} // by operator: its devices that the home's tuples can reach
		for _, o := range before {
			from := map[string]bool{}
			for _, device := range devices {
				if o.At[device] > 0 {
					from[device] = true
				}
			}
			for _, input := range o.Inputs {
				maps.Copy(from, reached[input])
			}
			for _, input := range o.Back { // Any of its instances may send any key back.
				for _, device := range slices.Concat(holders(p.Shares[input]), p.Standby[input]) {
					from[device] = true
				}
			}
			senders[home], reached[o.Name] = from, p.reached(o, from) // The keyed operator comes last.
		}
	}
	return senders
}

// reached returns the devices of an operator that can get a tuple from any of the senders.
func (p Plan) reached(o Operator, senders map[string]bool) map[string]bool {
	devices := map[string]bool{}
	for sender := range senders {
		for _, device := range slices.Concat(holders(p.RouteFrom(o, sender)), p.Standby[o.Name]) {
			devices[device] = true
		}
	}
	return devices
}
