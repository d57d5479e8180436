package fogify

import (
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// hardware returns the caps that Fogify gives a container on the node, and the node's clock speed over the host's.
func (r *reader) hardware(node mapping) (d model.Device, clock float64) {
	capabilities := r.needMapping(node, "a node", "capabilities", "{processor: {cores: 2, clock_speed: 1200}, memory: 512M}")
	cpu := r.needMapping(capabilities, "capabilities", "processor", "{cores: 2, clock_speed: 1200}")
	r.ignoreOthers(node, "a node", "name", "capabilities")
	r.ignoreOthers(capabilities, "capabilities", "processor", "memory")
	r.ignoreOthers(cpu, "processor", "cores", "clock_speed")

	p := processor{
		Cores:      r.whole(r.need(cpu, "processor", "cores", "2"), "cores", "2"),
		ClockSpeed: r.whole(r.need(cpu, "processor", "clock_speed", "1200"), "clock_speed", "1400, in MHz"),
	}
	if d.CPU = p.limit(r.CPUFreq); d.CPU == 0 && cpu.node != nil {
		r.warn(cpu.node, "the CPU cap of node %s, %d x %d MHz on a host of %d MHz, rounds to 0.0, which Docker takes as no limit; raise cores or clock_speed",
			describe(node.values["name"]), p.Cores, p.ClockSpeed, r.CPUFreq)
	}
	if n := capabilities.values["memory"]; n != nil {
		var err error
		if number, unit, ok := amount(n); ok && number == 0 && (unit == "M" || unit == "G") {
			r.warn(n, "Docker takes a memory of %s as no limit; give it an amount", describe(n))
		} else if d.Memory, err = parseMemory(decimal(number) + unit); err != nil {
			r.badMemory(n)
		}
	}
	return d, float64(p.ClockSpeed) / float64(r.CPUFreq)
}

func (r *reader) badMemory(n *yaml.Node) {
	r.fail(n, "memory is %s, and Fogify takes only a number followed by a capital M or G; write it like 512M or 0.5G", describe(n))
}

// restored returns the device that Render wrote a service for, with its true
// name, exact cap and speed. The control service is no device, and loses its name.
func restored(d model.Device, service mapping) model.Device {
	var written struct {
		Environment map[string]string
		Deploy      struct {
			Resources struct{ Limits struct{ CPUs string } }
		}
	}
	if service.node == nil || service.node.Decode(&written) != nil || written.Environment[NimbusVariable] == "" {
		return d // a service that was added by hand
	}
	d.Name = strings.ReplaceAll(written.Environment[deviceVariable], "$$", "$")
	// Fogify overwrites the service's own limit, so that may only refine the cap.
	if exact, _ := strconv.ParseFloat(written.Deploy.Resources.Limits.CPUs, 64); exact > 0 && nearestCap(exact) == d.CPU {
		d.CPU = exact
	}
	if speed, _ := strconv.ParseFloat(written.Environment[speedVariable], 64); speed >= 1/largest && speed <= largest {
		d.CPU, d.Speed = thousandths(d.CPU/speed), speed
	}
	return d
}
