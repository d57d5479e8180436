package run

import (
	"fmt"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/workloads"
)

const (
	// ComfortableLoad is the share of a host's cores above which devices begin to wait for each other.
	ComfortableLoad = 0.7
	// UsableMemory is the share of a host's memory that a fleet can count on.
	UsableMemory = 0.9
	// minBatches is the fewest batches from a sensor with which a trial can tell whether a backlog grows.
	minBatches = 8
)

// overloads warns of the placements that are predicted not to keep up. They are run all the same.
func (e *Experiment) overloads() (warnings []string) {
	for _, p := range e.Placements {
		name := strings.TrimSpace(e.Record.Setting + " " + p.Name)
		if p.Prediction != nil && len(p.Prediction.Saturated) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s is predicted not to keep up: %s", name, p.Prediction.Saturated[0]))
		} else if p.Draws != nil && p.Draws.Saturated > 0 {
			warnings = append(warnings, fmt.Sprintf("%s is predicted not to keep up in %d of %d draws", name, p.Draws.Saturated, p.Draws.Of))
		}
	}
	return warnings
}

// hostLoad returns what a run takes of the hosts during the heaviest of its placements.
func hostLoad(e *Experiment) placement.Load {
	s, load := e.Scenario, placement.ControlLoad
	var heaviest float64
	for _, p := range e.Placements {
		heaviest = max(heaviest, p.JobCores(s))
	}
	devices := len(placement.DevicesInUse(s, e.Placements...))
	load.Cores += placement.WorkerLoad.Cores*float64(devices) + heaviest
	load.Memory += placement.WorkerLoad.Memory * model.Bytes(devices)
	for _, o := range s.Job.Operators {
		load.Memory += o.Memory
	}
	return load
}

// forecast warns of what is likely to spoil the experiment on this host.
func forecast(e *Experiment, host record.Machine) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	s, load := e.Scenario, hostLoad(e)
	if load.Cores > ComfortableLoad*float64(host.Cores) {
		warn("the scenario may need %.1f cores, and this host has %d, so trials may be void; "+
			"lower the rate, the work or the number of devices, or use more cores, as with --swarm", load.Cores, host.Cores)
	}
	if load.Memory.MiB() > UsableMemory*host.MemoryMiB {
		warn("the scenario may need %.0f MiB of memory, and this host has %.0f; "+
			"lower the operators' memory or the number of devices, or use more memory, as with --swarm", load.Memory.MiB(), host.MemoryMiB)
	}
	if transit := s.WorstTransit(); transit > DrainTime/2 {
		warn("the links may delay a reading by up to %v, and one that is not through %v after a trial counts as lost", transit, DrainTime)
	}
	for _, sensor := range workloads.Sensors(s.Fleet, s.Job, 0) {
		if batches := sensor.Rate * s.Run.Duration.Seconds() / float64(sensor.Batch); batches < minBatches {
			warn("the sensor of %s on %s sends only %.1f times in a trial, too seldom to tell whether the job keeps up; raise the duration",
				s.Job.Operators[sensor.Source].Name, sensor.Device, batches)
			break
		}
	}
	return warnings
}
