package trial

import (
	"context"
	"fmt"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/testbed/wire"
)

// A service's work is not stretched in slow motion. A trial is not valid if what a reading saves by that exceeds both of these.
const (
	mostSavedShare = 0.05 // of the median
	mostSaved      = 500 * time.Microsecond
)

// mostServiceCores is the use, in the scenario's time, from which requests would queue at a service that has one thread.
const mostServiceCores = 0.5

// inspectServices returns the services' states, if slow motion can get them wrong. Stand-ins never call a service itself.
func inspectServices(ctx context.Context, j *job) ([]wire.Service, error) {
	if j.Slowdown <= 1 || !j.Scenario.Job.RunsOwnCode() {
		return nil, nil
	}
	return j.Devices.Services(ctx)
}

// judgeServices notes in the trial's record if a service has kept too much of its full speed. It takes their states from before measuring.
func judgeServices(ctx context.Context, j *job, before []wire.Service) error {
	after, err := inspectServices(ctx, j)
	if len(after) == 0 {
		return err
	}
	readings := max(1, j.Samples.Len())
	median := analysis.MedianLatency(j.result.Trial)
	for i, service := range after {
		name := j.Scenario.Fleet.Services[i].Name
		used := service.CPU - before[i].CPU
		work, cores := used/time.Duration(readings), used.Seconds()/j.Scenario.Run.Duration.Seconds()
		saved := work - j.Slowdown.Scenario(work)
		switch {
		case !service.Slowed:
			j.result.SlowFault = fmt.Sprintf("the service %s keeps its own clock, which libfaketime cannot slow", name)
		case saved > mostSaved && model.Millis(saved) > mostSavedShare*float64(median):
			j.result.SlowFault = fmt.Sprintf("the service %s works for %.1f ms a reading, which is not stretched", name, model.Millis(work))
		case cores > mostServiceCores:
			j.result.SlowFault = fmt.Sprintf("the service %s needs %.1f cores, so requests might queue there at full speed", name, cores)
		}
	}
	return err
}
