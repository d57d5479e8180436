package reports

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A FoundCap is what a device read in its own cgroups. Zero is no limit.
type FoundCap struct {
	CPU       float64 `json:"cpu"` // cores
	Period    float64 `json:"period_ms"`
	MemoryMiB float64 `json:"memory_mib"`
}

// A CapReading is a device's caps as the scenario declared them at some time, and as they were then.
type CapReading struct {
	Device    string   `json:"device"`
	CPU       float64  `json:"cpu"` // cores of the host
	MemoryMiB float64  `json:"memory_mib"`
	Found     FoundCap `json:"found"`
}

// capSlack is the cores by which a cap may be off, as the compose file holds it to a thousandth.
const capSlack = 0.001

func exactCap(float64) float64 { return capSlack }

// fogifyCap allows for Fogify, which rounds a cap to a tenth of a core, and never to zero.
func fogifyCap(want float64) float64 { return max(0.05, 0.1-want) + capSlack }

// capFaults returns why the devices' caps did not stand for the scenario's.
func (r *Run) capFaults() []string {
	allowed, fault := exactCap, "the devices' caps were not the scenario's: %s; see that nothing else changes the containers, and that the engine runs as root"
	if r.Attached != nil {
		allowed, fault = fogifyCap, "the stack's caps are not the scenario's: %s; render the file again, with the --cpu-freq of that Fogify, and start the stack from it"
	}
	if off := r.capsOff(allowed); off != "" {
		return []string{fmt.Sprintf(fault, off)}
	}
	return nil
}

// capReadings returns those that were taken on attaching, and those of the trials.
func (r *Run) capReadings() (all []CapReading) {
	if r.Attached != nil && len(r.Attached.Caps) == len(r.Devices) {
		for i, d := range r.Devices {
			all = append(all, CapReading{d.Name, d.CPU, d.MemoryMiB, r.Attached.Caps[i]})
		}
	}
	for _, t := range r.Trials {
		all = append(all, t.Caps...)
	}
	return all
}

// capsOff describes the devices whose memory was over 1 MiB off, or whose CPU was further off than allowed, or returns "".
func (r *Run) capsOff(allowed func(want float64) float64) string {
	var off []string
	note := func(device string, found, want float64, format, unit string) {
		had := "no limit"
		if found != 0 {
			had = fmt.Sprintf(format, found)
		}
		text := fmt.Sprintf("%s has %s in place of "+format+" %s", device, had, want, unit)
		if !slices.Contains(off, text) {
			off = append(off, text)
		}
	}
	for _, c := range r.capReadings() {
		if c.Found.CPU == 0 || math.Abs(c.Found.CPU-c.CPU) > allowed(c.CPU) {
			note(c.Device, math.Round(c.Found.CPU*1000)/1000, c.CPU, "%.5g", "cores")
		}
		if math.Abs(c.Found.MemoryMiB-c.MemoryMiB) > 1 {
			note(c.Device, c.Found.MemoryMiB, c.MemoryMiB, "%.0f", "MiB")
		}
	}
	const most = 4
	if len(off) > most {
		off = append(off[:most], fmt.Sprintf("%d more differ", len(off)-most))
	}
	return strings.Join(off, ", ")
}
