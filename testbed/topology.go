package testbed

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"

	"fogstorm/docker/storm"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/export"
	"fogstorm/testbed/nimbus"
	"fogstorm/testbed/wire"
)

// topologyConf holds the settings that differ between trials. All tuning is in
// the lists of the package storm.
type topologyConf struct {
	Workers    int      `json:"topology.workers"`
	MaxHeap    float64  `json:"topology.worker.max.heap.size.mb"`
	Serializer string   `json:"topology.tuple.serializer"`
	PlanFile   string   `json:"fogstorm.plan"`
	Broadcast  []string `json:"fogstorm.plan.broadcast"` // streams whose readers may be split all the same
	Job        bool     `json:"fogstorm.job,omitempty"`  // it runs a user's code
	Profile    bool     `json:"fogstorm.profile,omitempty"`

	Stretch map[string]float64 `json:"fogstorm.stretch"` // by host, as in [model.Device.Stretch]

	// These are for a drawn placement.
	PlanOff bool                `json:"fogstorm.plan.off,omitempty"`
	Stock   string              `json:"fogstorm.stock,omitempty"` // one of Storm's schedulers, or the class of a user's
	Jar     string              `json:"fogstorm.stock.jar,omitempty"`
	Draw    []supervisor        `json:"fogstorm.draw,omitempty"`
	Pinned  map[string][]string `json:"fogstorm.pinned,omitempty"`     // the host of each instance of a user's spout
	Heaps   map[string]int      `json:"fogstorm.plan.heaps,omitempty"` // in MiB, by host
	Problem string              `json:"fogstorm.problem,omitempty"`    // for a user's scheduler, what our planners are told
}

// A supervisor is a device as Storm's own schedulers see it.
type supervisor struct {
	Host   string  `json:"host"`
	Device string  `json:"device"`
	CPU    float64 `json:"cpu"`    // percent of a core
	Memory float64 `json:"memory"` // MiB
}

// instanceNeed is what one instance needs, for the Resource Aware Scheduler.
type instanceNeed struct {
	CPU    float64 `json:"topology.component.cpu.pcore.percent"`
	Memory float64 `json:"topology.component.resources.onheap.memory.mb"`
}

// weighsNeeds reports whether a scheduler decides the placement that may go by what each instance needs.
func (p placement) weighsNeeds() bool { return p.Name == resourceAware || p.scheduler != nil }

// needOfOne returns the need of each of an operator's instances.
func needOfOne(whole planner.Need, instances int) instanceNeed {
	n := float64(instances)
	return instanceNeed{CPU: stormAmount(100 * whole.Cores / n), Memory: stormAmount(whole.Memory.MiB() / n)}
}

// stormAmount rounds a need to a multiple of 1/1024. Nimbus adds up a worker's
// needs anew each second, in any order, and the worker is restarted if the last
// digit changes. The least is not zero, for which Storm would put a large default.
func stormAmount(need float64) float64 { return max(1, math.Floor(need*1024)) / 1024 }

// drawOrder returns the devices in the order in which a fresh cluster might have named their supervisors.
func drawOrder(fleet model.Fleet, seed uint64, draw int) []string {
	order := fleet.Names()
	rand.New(rand.NewPCG(seed, uint64(draw))).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	return order
}

func (t *trial) conf() string {
	s := t.scenario
	conf := topologyConf{
		Workers: 1, MaxHeap: 1 << 30, // a device has one slot, so its worker must be allowed all of its memory
		Serializer: "fogstorm.measure.Traced$Serializer", PlanFile: wire.PlanFile, Broadcast: []string{tickStream},
		Job: hasJar(s), Profile: t.profiling, Stretch: map[string]float64{},
	}
	for _, d := range t.bed.fleet.Devices {
		conf.Stretch[t.bed.hostname(d.Name)] = d.Stretch()
	}
	if t.placement.Drawn {
		t.addDraw(&conf)
	}
	all := ackingSettings(s.Job)
	if !s.Run.Stock { // then placements differ in nothing but where they put the job
		all.add(storm.ExportedToTopology.JSON())
		all.add(storm.WarmTopology.JSON())
	}
	if hasJar(s) {
		all.add(userSettings(s.Topology))
	}
	if t.placement.weighsNeeds() {
		all.add(ackerNeed)
	}
	all.add(t.bed.jvm)
	all.add(conf)
	return jsonText(all)
}

func (t *trial) addDraw(conf *topologyConf) {
	conf.PlanOff, conf.Pinned = true, map[string][]string{}
	switch own := t.placement.scheduler; {
	case own != nil:
		conf.Stock, conf.Jar, conf.Workers, conf.Problem = own.Class, t.schedulerJar, len(t.record.Draw), jsonText(t.scenario.Problem())
	case t.placement.Name == stockDefault:
		conf.Stock, conf.Workers = stockDefault, len(t.record.Draw)
	case t.placement.Name == oneWorker:
		conf.Stock = stockDefault
	default:
		conf.Stock = resourceAware
	}
	if t.placement.weighsNeeds() { // Storm would make a worker's heap of the needs alone, which leave out its own
		conf.Heaps = withKeys(export.ExtrasOf(t.scenario).HeapMiB, func(device string) string { return t.hostnames[device] })
	}
	for _, name := range t.record.Draw {
		cores, memory := planner.Capacity(t.scenario.Fleet.Devices[t.scenario.Fleet.Index(name)])
		conf.Draw = append(conf.Draw, supervisor{t.hostnames[name], name, 100 * cores, memory.MiB()})
		for _, o := range t.scenario.Job.Operators {
			if o.Stays() {
				conf.Pinned[o.Name] = append(conf.Pinned[o.Name], slices.Repeat([]string{t.hostnames[name]}, o.Instances(o.At)[name])...)
			}
		}
	}
}

// topology returns the job as Nimbus takes it. Under a plan, the plug-in then adds the instances that the plan needs.
func (t *trial) topology() (topology nimbus.Topology, err error) {
	job := t.scenario.Job
	if !hasJar(t.scenario) {
		for _, o := range job.Operators {
			topology.Components = append(topology.Components, t.component(o))
		}
	} else if topology, err = t.userTopology(); err != nil {
		return topology, err
	}
	instances, needs := parallelism(t.scenario.Fleet, job), planner.Needs(job)
	for i := range topology.Components {
		c := &topology.Components[i]
		if job.Index(c.Name) < 0 {
			continue
		}
		n, own := instances[c.Name], settings{}
		if !t.placement.Drawn && !job.Operators[job.Index(c.Name)].Imported {
			n = 1
		}
		if c.Conf != "" {
			own.add(json.RawMessage(c.Conf))
		}
		if hasJar(t.scenario) && n != c.Instances { // the scenario overrules the topology
			own.add(map[string]int{"topology.tasks": n, "topology.max.task.parallelism": n})
		}
		if t.placement.weighsNeeds() {
			own.add(needOfOne(needs[c.Name], n))
		}
		c.Instances, c.Conf = n, jsonText(own)
	}
	return topology, nil
}
