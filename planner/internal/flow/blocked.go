package flow

import "fmt"

// Blocked names the first pair of devices that must talk and cannot, or returns "".
func Blocked(l Layout) string { return newGraph(l).blocked() }

// blocked is Blocked for a graph. A worker connects to every instance of a successor and to every acker, whether or not it sends there.
func (g *graph) blocked() (text string) {
	need := func(from, to int, sender, receiver string) {
		if text == "" && !g.Fleet.Talks(from, to) {
			text = fmt.Sprintf("%s on %s cannot reach %s on %s", sender, g.Fleet.Devices[from].Name, receiver, g.Fleet.Devices[to].Name)
		}
	}
	for _, s := range g.sensors {
		for _, k := range s.spouts {
			need(s.device, g.Instances[s.source][k].Device, "the sensor", g.operators[s.source].Name)
		}
	}
	for i := range g.operators {
		op := &g.operators[i]
		for _, in := range g.Instances[i] {
			for _, child := range op.children {
				for _, to := range g.Instances[child] {
					need(in.Device, to.Device, op.Name, g.operators[child].Name)
				}
			}
			if op.deliver >= 0 {
				need(in.Device, op.deliver, op.Name, "the receiver of its results")
			}
		}
	}
	if text != "" {
		return text
	}
	for i, instances := range g.Instances {
		for _, in := range instances {
			for _, u := range g.Ackers {
				need(in.Device, u, g.operators[i].Name, "the acker")
			}
		}
	}
	if text != "" {
		text += ", and in a job that acks every worker needs every acker"
	}
	return text
}
