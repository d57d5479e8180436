package estimate

import "slices"

// quotaPeriod is the time, in ms, for which a CPU cap grants its quota.
const quotaPeriod = 10

func (f *flow) countLoads() {
	f.cores = make([]float64, len(f.fleet.Devices))
	for range f.fleet.Devices {
		f.linkLoad = append(f.linkLoad, make([]float64, len(f.fleet.Devices)))
	}
	for _, s := range f.steps {
		for _, in := range s.instances {
			f.cores[in.device] += in.rate * in.work
		}
		for _, input := range s.inputs {
			for _, r := range f.routes(input, s) {
				f.linkLoad[r.from][r.to] += r.rate * r.transfer
			}
		}
	}
}

// execution returns the time that an instance takes for a tuple when it has the device to itself.
func (f *flow) execution(in instance) float64 {
	return f.executionWith(in, f.fleet.Devices[in.device].Cap())
}

// executionWith is execution with only so many cores of the host. Short work runs
// at the speed of the device's core, as a cap slows only what outlasts its quota.
func (f *flow) executionWith(in instance, cores float64) float64 {
	if in.work == 0 {
		return in.wait
	}
	return max(in.work*f.fleet.Devices[in.device].Stretch(), in.work/cores-quotaPeriod) + in.wait
}

// cpuLoad returns the highest use of any device's cap, 1 being all.
func (f *flow) cpuLoad() float64 {
	load := 0.0
	for u, cores := range f.cores {
		if cores > 0 {
			load = max(load, cores/f.fleet.Devices[u].Cap())
		}
	}
	return load
}

// load returns the highest use of any device's cap, link's bandwidth or instance's thread.
func (f *flow) load() float64 {
	load := f.cpuLoad()
	for _, links := range f.linkLoad {
		load = max(load, slices.Max(links))
	}
	for _, s := range f.steps {
		for _, in := range s.instances {
			load = max(load, in.rate*f.execution(in))
		}
	}
	return load
}
