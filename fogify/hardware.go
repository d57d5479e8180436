package fogify

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

type processor struct {
	Cores      int
	ClockSpeed int // MHz
}

// DefaultCPUFreq is Fogify's CPU_FREQ, in MHz, where an installation sets none.
const DefaultCPUFreq = 2400

// The CPU_FREQ values, in MHz, that Render accepts. Anything lower is probably
// in GHz, and anything higher in kHz.
const (
	minCPUFreq = 100
	maxCPUFreq = 100_000
)

// CheckCPUFreq refuses a CPU_FREQ that is unlikely to be in MHz.
func CheckCPUFreq(mhz int) error {
	if mhz < minCPUFreq || mhz > maxCPUFreq {
		return fmt.Errorf("a CPU frequency of %d is out of range; give it in MHz, from %d to %d", mhz, minCPUFreq, maxCPUFreq)
	}
	return nil
}

// limit returns the cap in cores that Fogify gives the processor on a host of
// cpuFreq MHz: cores × clock speed ÷ cpuFreq, printed with one decimal.
func (p processor) limit(cpuFreq int) float64 {
	return rounded(float64(p.Cores*p.ClockSpeed)/float64(cpuFreq), 1)
}

// nearestCap returns the cap closest to cpu that Fogify can apply. It is never
// 0.0, which Docker takes as no limit.
func nearestCap(cpu float64) float64 { return max(0.1, rounded(cpu, 1)) }

// processorFor returns a processor whose limit is nearestCap(cpu).
func processorFor(cpu float64, cpuFreq int) processor {
	target := nearestCap(cpu)
	megahertz := target * float64(cpuFreq)
	cores := math.Ceil(target)
	if p := (processor{int(cores), int(math.Round(megahertz / cores))}); p.limit(cpuFreq) == target {
		return p
	}
	// Over very many cores, the rounding of each one's clock speed adds up.
	return processor{1, int(math.Round(megahertz))}
}

// thousandths rounds a cap to what survives compose-go, which keeps it in 32 bits.
func thousandths(cpu float64) float64 { return rounded(cpu, 3) }

// rounded returns x as it reads after printing with so many decimals, which is
// how Fogify rounds: 0.25 becomes 0.2, and 0.35 becomes 0.3.
func rounded(x float64, decimals int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'f', decimals, 64), 64) // It has just been formatted.
	return x
}

// formatMemory writes an amount for Fogify, whose M is a mebibyte.
func formatMemory(b model.Bytes) string { return decimal(b.MiB()) + "M" }

// readHardware sets the caps that Fogify gives a container on the node, on a host of cpuFreq MHz.
func (l *label) readHardware(w *walker, node mapping, cpuFreq int) {
	capabilities := w.capabilities(node)
	cpu := w.needMapping(capabilities, "processor", "{cores: 2, clock_speed: 1200}")
	w.ignoreOthers(node, "name", "capabilities")
	w.ignoreOthers(capabilities, "processor", "memory")
	w.ignoreOthers(cpu, "cores", "clock_speed")

	p := processor{
		Cores:      w.whole(cpu.Need("cores", "2"), "cores", "2"),
		ClockSpeed: w.whole(cpu.Need("clock_speed", "1200"), "clock_speed", "1400, in MHz"),
	}
	l.cap = p.limit(cpuFreq)
	l.clock = float64(p.ClockSpeed) / float64(cpuFreq)
	l.device.CPU = l.cap
	if l.cap == 0 && cpu.Node != nil {
		w.warn(cpu.Node, "the CPU cap of node %s, %d x %d MHz on a host of %d MHz, rounds to 0.0, which Docker takes as no limit; "+
			"raise cores or clock_speed", describe(node.Get("name")), p.Cores, p.ClockSpeed, cpuFreq)
	}
	if n := capabilities.Get("memory"); n != nil {
		number, unit, ok := amount(n)
		size := map[string]model.Bytes{"M": model.MiB, "G": model.GiB}[unit]
		if !ok || size == 0 {
			w.badMemory(n)
		} else if number == 0 {
			w.warn(n, "Docker takes a memory of %s as no limit; give it an amount", describe(n))
		}
		l.device.Memory = model.Bytes(math.Round(number * float64(size)))
	}
}

func (w *walker) capabilities(node mapping) mapping {
	return w.needMapping(node, "capabilities", "{processor: {cores: 2, clock_speed: 1200}, memory: 512M}")
}

func (w *walker) badMemory(n *yaml.Node) {
	w.Fail(n, "memory is %s, and Fogify takes only a number followed by a capital M or G; write it like 512M or 0.5G", describe(n))
}

// restore gives a label of a rendered file the true name, exact cap and speed of its device, which Render wrote into
// its service. The control service is not a device, and loses its name.
func (l *label) restore(service mapping) {
	l.clock = 0
	var written struct {
		Environment map[string]string
		Deploy      struct {
			Resources struct{ Limits struct{ CPUs string } }
		}
	}
	if service.Node == nil || service.Node.Decode(&written) != nil || written.Environment[NimbusVariable] == "" {
		return // The service was added by hand.
	}
	l.device.Name = strings.ReplaceAll(written.Environment[deviceVariable], "$$", "$")
	// Fogify overwrites the service's own limit, so that may only refine the cap.
	if exact, _ := strconv.ParseFloat(written.Deploy.Resources.Limits.CPUs, 64); exact > 0 && nearestCap(exact) == l.cap {
		l.cap = exact
		l.device.CPU = exact
	}
	if speed, _ := strconv.ParseFloat(written.Environment[speedVariable], 64); speed >= 1/largest && speed <= largest {
		l.device.CPU = thousandths(l.cap / speed)
		l.device.Speed = speed
	}
}
