package trial

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

const (
	preheatRate  = 1200 // readings a second, over all devices
	preheatTuple = 256  // bytes, with Storm's, TCP's and IP's around it

	calibrationRate    = 20 // readings a second on each device, up to calibrationDevices
	calibrationDevices = 10
	calibrationTime    = 3 * time.Second
)

// preheat starts the worker JVM of each of the devices, and has it compile the path that a tuple takes,
// on a job with no work and perfect links. If asked, the same job then calibrates the host.
func preheat(ctx context.Context, r *Runner, devices []string, calibrate bool) error {
	declared := r.Devices.Fleet()
	rate := float64(preheatRate)
	if r.Controls.Fixed() {
		rate = carriedRate(declared, devices)
	}
	if rate == 0 {
		return nil
	}
	s, plan := emptyJob(declared, devices, rate)
	if err := r.Controls.Shape(ctx, s.Fleet); err != nil {
		return err
	}
	spec := run.TrialSpec{
		Scenario: s, Placement: placement.Placement{Plan: &planner.Result{Plan: plan}}, Seconds: &record.Seconds{}, Step: func(string) {},
	}
	// Stopping the job gives the links their declared shape again.
	result, err := r.run(ctx, spec, warmUpGoal{longest: cmp.Or(r.MaxPreheat, longestWarm)}, func(ctx context.Context, j *job) (err error) {
		if calibrate {
			r.Overhead, err = measureOverhead(ctx, j, devices)
			r.Calibrated = time.Now()
		}
		return err
	})
	if err == nil && result.Status == record.Failed {
		return &run.LogError{Err: errors.New("even a job with no work cannot run: " + result.Reason), Log: result.Log}
	}
	return err
}

// emptyJob returns a job that only passes tuples among the devices, and its plan. Its fleet has whole cores and perfect links.
func emptyJob(fleet model.Fleet, devices []string, rate float64) (*scenario.Scenario, model.Plan) {
	even, all := map[string]float64{}, map[string]float64{}
	for _, device := range devices {
		even[device] = 1 / float64(len(devices))
		all[device] = 1
	}
	var ideal model.Fleet
	for _, d := range fleet.Devices {
		ideal.Devices = append(ideal.Devices, model.Device{Name: d.Name, CPU: 1, Memory: d.Memory})
		ideal.Links = append(ideal.Links, make([]model.Link, len(fleet.Devices)))
	}
	job := model.Job{
		Operators: []model.Operator{
			{Name: "spout", At: even, Rate: rate, Batch: 1, Size: 100, Selectivity: 1},
			{Name: "bolt", Inputs: []string{"spout"}, Work: 2 * time.Microsecond, Selectivity: 1},
			{Name: "sink", Inputs: []string{"bolt"}, Selectivity: 1, Deliver: devices[0]},
		},
		Quality: model.Quality{Checks: []string{"completeness"}},
	}
	plan := model.Plan{Shares: model.Shares{"spout": even, "bolt": even, "sink": even}, Checked: model.Shares{"spout": all}}
	return scenario.New(ideal, job), plan
}

// carriedRate returns the tuples a second that every link between the devices can carry, up to preheatRate.
// It is zero if one is blocked, as a job on all of them could then never start.
func carriedRate(fleet model.Fleet, devices []string) float64 {
	rate := float64(preheatRate)
	for _, from := range devices {
		for _, to := range devices {
			u, v := fleet.Index(from), fleet.Index(to)
			if fleet.Links[u][v].Blocked {
				return 0
			}
			rate = min(rate, 1/model.Link{Bandwidth: fleet.Narrowest(u, v)}.Transfer(preheatTuple).Seconds())
		}
	}
	return rate
}

// measureOverhead learns what Storm's own steps cost on this host, as a multiple of what the predictor assumes.
// It feeds the empty job at a gentle rate, and sets the CPU time that the devices use against the predicted one.
func measureOverhead(ctx context.Context, j *job, devices []string) (float64, error) {
	const rounds, least, most = 6, 0.1, 4
	hosts, err := j.Hosts.Read(ctx)
	if err != nil {
		return 0, err
	}
	opts := planner.PredictOptions{Readings: 500, Overhead: 1}
	for _, h := range hosts {
		opts.HostCores += h.Times.Cores
	}
	s, plan := emptyJob(j.Scenario.Fleet, devices, float64(calibrationRate*min(len(devices), calibrationDevices)))
	expected, err := planner.Predict(s.Fleet, s.Job, plan, opts)
	if err != nil {
		return 0, err
	}
	if err := j.Controls.Cap(ctx, s.Conditions(), expected.Cores); err != nil {
		return 0, err
	}
	start, err := feed(ctx, j, round{sensors: workloads.Sensors(s.Fleet, s.Job, j.topology.Seed), settle: watchEvery, duration: calibrationTime})
	if err != nil {
		return 0, err
	}
	if err := run.Sleep(ctx, time.Until(start)); err != nil {
		return 0, err
	}
	if err := watch(ctx, j, start.Add(calibrationTime), fixedPlan{}.observe); err != nil {
		return 0, err
	}

	used := map[string]float64{}
	for _, d := range j.result.Devices {
		used[d.Device] = d.CPU
	}
	// The median device is taken, since some JVM may still be compiling.
	median := func(cores map[string]float64) float64 {
		var all []float64
		for _, device := range devices {
			all = append(all, cores[device])
		}
		slices.Sort(all)
		return all[(len(all)-1)/2]
	}
	// Use is not quite in proportion to the overhead, so it takes a few rounds to find it.
	for range rounds {
		expected, err := planner.Predict(s.Fleet, s.Job, plan, opts)
		if err != nil {
			return 0, err
		}
		opts.Overhead = min(max(opts.Overhead*median(used)/median(expected.Cores), least), most)
	}
	return opts.Overhead, nil
}
