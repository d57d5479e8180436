package flux

import (
	"cmp"
	"maps"
	"math"
	"strconv"

	"fogstorm/workloads/input/yamlnode"
)

// The settings that can leave a component with fewer executors than its parallelism.
const (
	tasksSetting    = "topology.tasks"
	maxTasksSetting = "topology.max.task.parallelism"
)

// The settings that say what one executor needs.
const (
	cpuSetting     = "topology.component.cpu.pcore.percent"
	onHeapSetting  = "topology.component.resources.onheap.memory.mb"
	offHeapSetting = "topology.component.resources.offheap.memory.mb"
)

// mostLoad is far above any real load, in percent of a core or in MiB.
const mostLoad = 1 << 24

// settings are the numbers of a config that bear on the graph. One that is null has 0.
type settings map[string]float64

// over returns the settings, with those of base that they leave out.
func (s settings) over(base settings) settings {
	all := settings{}
	maps.Copy(all, base)
	maps.Copy(all, s)
	return all
}

// settings reads the config of a topology or of a component.
func (p *parser) settings(config yamlnode.Map) settings {
	all := settings{}
	for _, name := range []string{tasksSetting, maxTasksSetting} {
		if config.Has(name) {
			all[name] = float64(p.count(config, name, 1, math.MaxInt32))
		}
	}
	for _, name := range []string{cpuSetting, onHeapSetting, offHeapSetting} {
		if load, given := p.load(config, name); given {
			all[name] = load
		}
	}
	return all
}

// ownSettings reads those of a spout or a bolt. As in Flux, its config overrules its other keys.
func (p *parser) ownSettings(m yamlnode.Map) settings {
	keys := settings{}
	if tasks := m.Get("numTasks"); tasks != nil && tasks.Value != "-1" { // -1 is Flux's default.
		keys[tasksSetting] = float64(p.count(m, "numTasks", 1, math.MaxInt32))
	}
	if load, given := p.load(m, "cpuLoad"); given {
		keys[cpuSetting] = load
	}
	offHeap, hasOffHeap := p.load(m, "offHeapMemoryLoad")
	if load, given := p.load(m, "onHeapMemoryLoad"); given {
		keys[onHeapSetting] = load
		if hasOffHeap { // Flux ignores it without the other.
			keys[offHeapSetting] = offHeap
		}
	}
	return p.settings(p.object(m.Get("config"), "config")).over(keys)
}

// load reads a CPU or memory load, and reports whether there is one. A placeholder without a value has had its warning.
func (p *parser) load(m yamlnode.Map, key string) (load float64, given bool) {
	n := m.Get(key)
	if n == nil || n.Value == "-1" || p.isUnfilled(n) { // -1 is Flux's default.
		return 0, false
	}
	text, ok := p.Scalar(n, key)
	load, err := strconv.ParseFloat(text, 64)
	if ok && (err != nil || !(load >= 0 && load <= mostLoad)) {
		p.Fail(n, "%s %.80q is not a number from 0 to %d; write one, like 50", key, text, mostLoad)
		return 0, false
	}
	return load, ok
}

// executors returns how many a component with that parallelism gets. Nimbus starts no more executors than tasks.
func (s settings) executors(parallelism int) int {
	hint := cmp.Or(parallelism, 1)
	return min(hint, cmp.Or(int(s[tasksSetting]), hint), cmp.Or(int(s[maxTasksSetting]), hint))
}
