package fogify

import (
	"fmt"
	"math"
	"strconv"

	"fogstorm/planner/model"
)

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
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'f', decimals, 64), 64) // what was just printed parses
	return x
}

// formatMemory writes an amount for Fogify, whose M is a mebibyte.
func formatMemory(b model.Bytes) string { return decimal(b.MiB()) + "M" }

func parseMemory(s string) (model.Bytes, error) {
	number, unit := splitUnit(s)
	size, known := map[string]model.Bytes{"M": model.MiB, "G": model.GiB}[unit]
	if !known || number <= 0 {
		return 0, fmt.Errorf("memory %q is not a number above zero followed by M or G", s)
	}
	return model.Bytes(math.Round(number * float64(size))), nil
}
