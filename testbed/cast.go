package testbed

import (
	"cmp"
	"maps"
	"slices"

	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// A cast says what a run needs of each device. The zero cast starts them all, each with a Supervisor.
type cast struct {
	absent map[string]bool // nothing touches them, so they get no container
	idle   map[string]bool // they have sensors or a service, or take results, but never a worker
	load   map[string]load // the most that each is expected to have
	stock  bool            // the daemons take no shortcuts
	near   map[string]bool // they share a wall clock, and so a host: a spout counts latency from a time that a service may have stamped
}

// A load is what a device takes of its host.
type load struct {
	cores  float64
	memory model.Bytes
}

// castOf returns what the experiments, which have the same devices, need together.
func castOf(experiments ...*Experiment) cast {
	c := cast{absent: map[string]bool{}, idle: map[string]bool{}, load: map[string]load{}, near: map[string]bool{}}
	c.stock = experiments[0].scenario.Run.Stock
	working, touched := map[string]bool{}, map[string]bool{}
	for _, e := range experiments {
		for _, device := range devicesInUse(e.scenario, e.placements...) {
			working[device] = true
		}
		var since map[string]string
		if e.scenario.Topology != nil {
			since = e.scenario.Topology.Since
		}
		for _, o := range e.scenario.Job.Operators {
			touched[o.Deliver] = true
			for device := range o.At {
				touched[device], c.near[device] = true, c.near[device] || since[o.Name] != ""
			}
		}
		for _, s := range e.scenario.Fleet.Services {
			touched[s.At], c.near[s.At] = true, len(since) > 0
		}
		for _, p := range e.placements {
			for device, l := range p.expectedLoad(e.scenario) {
				c.load[device] = load{max(c.load[device].cores, l.cores), max(c.load[device].memory, l.memory)}
			}
		}
	}
	for _, device := range experiments[0].scenario.Fleet.Names() {
		if touched[device] && !working[device] {
			c.idle[device] = true
		} else if !working[device] {
			c.absent[device] = true
		}
	}
	return c
}

// render returns the compose file of the devices that are started.
func (c cast) render(s *scenario.Scenario, image string) ([]byte, error) {
	compose, _, err := fogify.Render(s.Name, s.Fleet, fogify.Options{Image: image, Absent: c.absent, Idle: c.idle, Stock: c.stock}) // it warns only of real Fogify
	return compose, err
}

// devicesInUse returns the devices on which any of the placements may run a worker.
func devicesInUse(s *scenario.Scenario, placements ...placement) []string {
	used := map[string]bool{}
	for _, p := range placements {
		devices, known := p.workers(s)
		if !known {
			return s.Fleet.Names()
		}
		maps.Copy(used, devices)
	}
	return slices.DeleteFunc(s.Fleet.Names(), func(device string) bool { return !used[device] })
}

// workers returns the devices that get a worker in some repeat. That is not known
// for a user's scheduler, nor for Storm's if a jar may add metrics consumers and the like to the job,
// nor once a device is given up for dead.
func (p placement) workers(s *scenario.Scenario) (devices map[string]bool, known bool) {
	switch {
	case reassigns(s):
		return nil, false
	case !p.Drawn:
		return p.devices(), true
	case !isModelled(p.Name) || hasJar(s):
		return nil, false
	}
	devices, schedule := map[string]bool{}, stockScheduler(s, p.Name)
	for repeat := 1; repeat <= s.Run.Repeats; repeat++ {
		assignment, err := schedule(drawOrder(s.Fleet, s.Run.Seed, p.DrawOf(repeat)))
		if err != nil { // Nimbus has the last word
			return nil, false
		}
		for _, counts := range append(slices.Collect(maps.Values(assignment.Instances)), assignment.Ackers) {
			for device := range counts {
				devices[device] = true
			}
		}
	}
	return devices, true
}

// expectedLoad returns what the job should take on the placement's devices. If that
// is drawn, it is taken to fall evenly on those that may get a worker.
func (p placement) expectedLoad(s *scenario.Scenario) map[string]load {
	var cores map[string]float64
	var shared float64
	if p.Drawn {
		shared = p.jobCores(s)
	} else {
		prediction, _ := PredictPlan(s, p.plan.Plan) // then it has no cores
		cores = prediction.Cores
	}
	loads, devices := map[string]load{}, devicesInUse(s, p)
	for _, device := range devices {
		even := 1 / float64(len(devices))
		l := load{cores: cmp.Or(cores[device], coresPerDevice+even*shared)}
		for _, o := range s.Job.Operators {
			share := even
			if !p.Drawn {
				share = p.plan.Shares[o.Name][device]
			}
			l.memory += model.Bytes(share * float64(o.Memory))
		}
		loads[device] = l
	}
	return loads
}
