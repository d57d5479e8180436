package export

import (
	"fmt"
	"strings"

	"fogstorm/planner/model"
)

// takersShown is how many of an operator's takers the instructions name. The plan's file has all.
const takersShown = 8

// failover says what happens when a device dies.
func (e *Export) failover() []string {
	lines := []string{"When Nimbus gives a worker up for dead (after 30 s, by Storm's defaults), its instances restart on other devices, " +
		"at the time when Storm's own scheduler would move them. They return once their device has been up for 30 s, or longer if it keeps failing."}
	if e.plan.Reassign == nil {
		lines = append(lines, "This plan does not say where they may go, so any supervisor may take them.")
	} else {
		lines = append(lines, "They go to the first of the devices below that has room and reaches their peers, or else to the least overloaded. "+
			"If none of an operator's devices is up, its instances wait.")
		lines = append(lines, takers(e.plan.Reassign.Operators, "may restart on")...)
		lines = append(lines, `Spouts move too. If one works only on its own device, give it "takers": [] and "anywhere": false under "reassign" in `+e.planFile()+".")
	}
	lines = append(lines, "On a device without a free slot they join the running worker, which restarts. So give each supervisor a spare slot.",
		"A moved instance starts without its state. Tuples on their way are lost, unless the job acks and replays them.")
	if e.plan.Failover == nil || len(e.devices()) < 2 {
		return append(lines, "To have standbys take over within seconds, set run.failover: true in the scenario, and measure again.")
	}
	lines = append(lines, "Before that, workers ping each other. After 2 s without an answer (the topology setting fogstorm.failover.timeout.secs), "+
		"a device's shares go to the instances below that answer, as far as they have room. Storm's ackers run on the devices of the spouts.")
	return append(lines, takers(e.plan.Failover.Operators, "may go to")...)
}

func takers(operators []model.Movable, verb string) (lines []string) {
	for _, o := range operators {
		if len(o.Takers) == 0 {
			continue
		}
		line := fmt.Sprintf("%s %s: %s", o.Name, verb, strings.Join(o.Takers[:min(len(o.Takers), takersShown)], ", "))
		if len(o.Takers) > takersShown {
			line += fmt.Sprintf(" and %d more", len(o.Takers)-takersShown)
		}
		if o.Anywhere {
			line += ", or a supervisor outside the scenario"
		}
		lines = append(lines, line)
	}
	return lines
}
