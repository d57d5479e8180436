package testbed

import (
	"fmt"
	"strings"

	"fogstorm/docker"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

// What the emulation itself takes of a host, beside what the predictor finds for the devices.
const (
	coresPerDevice  = 0.03  // an idle Supervisor, worker and agent
	secondsPerWrite = 60e-6 // of CPU time in the shaper, for what a device writes to a link and for its acknowledgement
	memoryPerDevice = 200 * model.MiB
	controlMemory   = 512 * model.MiB

	// comfortableLoad is the share of a host's cores above which devices begin to wait for each other.
	comfortableLoad = 0.7
)

// minBatches is the fewest batches from a sensor with which a trial can tell whether a backlog grows.
const minBatches = 8

// overloads warns of the placements that are predicted not to keep up. They are run all the same.
func (e *Experiment) overloads() []string {
	var warnings []string
	for _, p := range e.placements {
		name := strings.TrimSpace(e.Record.Setting + " " + p.Name)
		if p.Prediction != nil && len(p.Prediction.Saturated) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s is predicted not to keep up: %s", name, p.Prediction.Saturated[0]))
		} else if p.Draws != nil && p.Draws.Saturated > 0 {
			warnings = append(warnings, fmt.Sprintf("%s is predicted not to keep up in %d of %d draws", name, p.Draws.Saturated, p.Draws.Of))
		}
	}
	return warnings
}

// forecastReadings are enough for the use of the CPUs, which evens out sooner than a latency.
const forecastReadings = 300

// sample predicts a plan or, for a placement that is drawn, one draw. A user's scheduler is taken to do as Storm's default does.
func (p placement) sample(s *scenario.Scenario) (planner.Prediction, error) {
	opts := planner.PredictOptions{Readings: forecastReadings}
	if !p.Drawn {
		return planner.Predict(s.Fleet, s.Job, p.plan.Plan, opts)
	}
	assignment, err := stockScheduler(s, p.Name)(drawOrder(s.Fleet, s.Run.Seed, 1))
	if err != nil {
		return planner.Prediction{}, err
	}
	scored, err := s.Problem().Score(record.SharesOf(assignment.Instances)) // for its checks
	if err != nil {
		return planner.Prediction{}, err
	}
	assignment.Checked = scored.Checked
	return planner.PredictAssignment(s.Fleet, s.Job, assignment, opts)
}

// jobCores returns what the job takes of the hosts under the placement, beyond idle devices.
// If it cannot be predicted, as for a draw that needs a blocked link, that is the operators' work alone.
func (p placement) jobCores(s *scenario.Scenario) (cores float64) {
	prediction, err := p.sample(s)
	if err != nil {
		needs := planner.Needs(s.Job)
		for _, o := range s.Job.Operators {
			cores += needs[o.Name].Cores
		}
		return cores
	}
	for _, d := range s.Fleet.Devices {
		cores += max(0, min(prediction.Cores[d.Name], d.Cap())-coresPerDevice)
	}
	return cores + secondsPerWrite*prediction.Writes
}

// hostCores returns what a run takes of the hosts during the heaviest of its placements.
func hostCores(s *scenario.Scenario, placements []placement) float64 {
	var heaviest float64
	for _, p := range placements {
		heaviest = max(heaviest, p.jobCores(s))
	}
	return controlCores + coresPerDevice*float64(len(devicesInUse(s, placements...))) + heaviest
}

// forecast warns of what is likely to spoil a run of the placements on this host.
func forecast(s *scenario.Scenario, placements []placement, host docker.Host) []string {
	cores := hostCores(s, placements)
	memory := controlMemory + memoryPerDevice*model.Bytes(len(devicesInUse(s, placements...)))
	for _, o := range s.Job.Operators {
		memory += o.Memory
	}
	var warnings []string
	if cores > comfortableLoad*float64(host.Cores) {
		warnings = append(warnings, fmt.Sprintf("the scenario may need %.1f cores, and this host has %d, so trials may be void; "+
			"lower the rate, the work or the number of devices, or use more cores, as with --swarm", cores, host.Cores))
	}
	if total := model.Bytes(host.Memory); memory > total*9/10 {
		warnings = append(warnings, fmt.Sprintf("the scenario may need %.0f MiB of memory, and this host has %.0f; "+
			"lower the operators' memory or the number of devices, or use more memory, as with --swarm", memory.MiB(), total.MiB()))
	}
	if transit := longestTransit(s); transit > drainTime/2 {
		warnings = append(warnings, fmt.Sprintf("the links may delay a reading by up to %v, and one that is not through %v after a trial counts as lost", transit, drainTime))
	}
	for _, sensor := range workloads.Sensors(s.Fleet, s.Job, 0) {
		if batches := sensor.Rate * s.Run.Duration.Seconds() / float64(sensor.Batch); batches < minBatches {
			return append(warnings, fmt.Sprintf("the sensor of %s on %s sends only %.1f times in a trial, too seldom to tell whether the job keeps up; raise the duration",
				s.Job.Operators[sensor.Source].Name, sensor.Device, batches))
		}
	}
	return warnings
}
