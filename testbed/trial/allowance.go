package trial

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
)

// An allowance gives each device, in cores, what slow motion itself costs it. A polling thread that sleeps for longer
// finds the processor's caches colder, and so takes more CPU time than at full speed. The allowance is added to
// a device's cap, and taken off the cap and the use that are reported.
type allowance map[string]float64

// allowanceOf returns each device's predicted polling, multiplied by what slow motion adds to that. Without a prediction there is none.
func allowanceOf(j *job, c Calibration) allowance {
	if c.ExtraPolling == 0 {
		return nil
	}
	s := j.Scenario
	predicted, _ := placement.PredictTrial(s, j.Placement.Drawn, j.result.Trial, planner.PredictOptions{Overhead: c.Overhead})
	workUnknown := slices.ContainsFunc(s.Job.Operators, func(o model.Operator) bool { return o.Own && !o.IsSource() && o.Work == 0 })
	extra := allowance{}
	for _, d := range s.Fleet.Devices {
		cores := c.ExtraPolling * predicted.Polling[d.Name]
		if workUnknown { // The device may be full. It then polls only while it is not paused.
			cores *= min(1, d.Cap())
		}
		extra[d.Name] = math.Round(1000*cores) / 1000 // as a cap is rounded
	}
	return extra
}

// addTo returns the fleet with its caps raised.
func (a allowance) addTo(fleet model.Fleet) model.Fleet {
	fleet.Devices = slices.Clone(fleet.Devices)
	for i, d := range fleet.Devices {
		fleet.Devices[i].CPU += a[d.Name] / cmp.Or(d.Speed, 1)
	}
	return fleet
}

// takeOff returns a device's cap or use as the scenario has it.
func (a allowance) takeOff(device string, cores float64) float64 { return max(0, cores-a[device]) }

// allowanceFault says which device might not have kept up if half of its allowance were too much, or returns "".
func allowanceFault(states []model.Conditions, loads []record.DeviceLoad) string {
	for _, load := range loads {
		var limit float64
		for _, c := range states {
			limit = max(limit, c.Fleet.Devices[c.Fleet.Index(load.Device)].Cap())
		}
		if load.Allowance > 0 && load.CPU+load.Allowance/2 > limit {
			return fmt.Sprintf("%s used %.3f of its %g cores, and what slow motion itself cost it is not known so well", load.Device, load.CPU, limit)
		}
	}
	return ""
}
