package reports

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Attached describes a stack that someone else started, and whose caps and links were theirs.
type Attached struct {
	Address  string     `json:"address"`
	Caps     []FoundCap `json:"caps"`               // in the order of the run's devices
	Leak     string     `json:"leak,omitempty"`     // a blocked pair that could talk, in words
	Services bool       `json:"services,omitempty"` // whether the job used any

	// Its owner can change it during the trials, so it is checked again after them.
	LinksAfter []Link `json:"links_after,omitempty"`
	Changed    string `json:"changed,omitempty"` // a cap, or a pair that was blocked, in words
}

// A FoundCap is what a device read in its own cgroups. Zero is no limit.
type FoundCap struct {
	CPU       float64 `json:"cpu"` // cores
	Period    float64 `json:"period_ms"`
	MemoryMiB float64 `json:"memory_mib"`
}

const (
	// notValid opens a caveat that must say so wherever it is quoted.
	notValid = "not valid: "
	// valid opens the sentence on a run that can be trusted.
	valid = "Valid: "
)

// Unshaped returns the caveat of an attached run whose links are far faster than declared, or "".
func (r *Run) Unshaped() string {
	if r.Attached == nil {
		return ""
	}
	evidence := r.Attached.Leak
	if evidence == "" {
		evidence = worstLink(r.Links, func(l Link) bool { return l.Exact() || !(float64(l.Measured) < l.Declared/2) })
	}
	if evidence == "" {
		return ""
	}
	return notValid + "links are not shaped, so no trial was run: " + evidence +
		"; start the stack from this scenario's file with Fogify or 'fogstorm up', as Compose alone ignores x-fogify"
}

// attachedFaults returns why the stack did not stand for the scenario's fleet.
func (r *Run) attachedFaults() []string {
	faults := []string{r.Unshaped()}
	// Fogify rounds a cap to a tenth of a core, and takes memory in whole MiB.
	if off := r.capsOff(func(want float64) float64 { return max(0.05, 0.1-want) + capSlack }); off != "" {
		faults = append(faults, "the stack's caps are not the scenario's: "+off+"; render the file again, with the --cpu-freq of that Fogify, and start the stack from it")
	}
	if a := r.Attached; a != nil {
		change := a.Changed
		if change == "" && worstLink(r.Links, Link.usable) == "" {
			change = worstLink(a.LinksAfter, Link.usable)
		}
		if change != "" {
			faults = append(faults, "the stack was not the same after the trials: "+change+"; play no scenario on it during a run, and see that its host has no other work")
		}
	}
	return slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })
}

// capSlack is the cores by which a cap may be off, as the compose file holds it to a thousandth.
const capSlack = 0.001

// capsOff describes the devices whose memory is not the scenario's, or whose CPU is further off than allowed, or returns "".
func (r *Run) capsOff(allowed func(want float64) float64) string {
	if r.Attached == nil || len(r.Attached.Caps) != len(r.Devices) {
		return ""
	}
	limit := func(amount float64, format string) string {
		if amount == 0 {
			return "no limit"
		}
		return fmt.Sprintf(format, amount)
	}
	var off []string
	for i, d := range r.Devices {
		found := r.Attached.Caps[i]
		if found.CPU == 0 || math.Abs(found.CPU-d.CPU) > allowed(d.CPU) {
			off = append(off, fmt.Sprintf("%s has %s in place of %.3g cores", d.Name, limit(found.CPU, "%.3g"), d.CPU))
		}
		if math.Abs(found.MemoryMiB-d.MemoryMiB) > 1 {
			off = append(off, fmt.Sprintf("%s has %s in place of %.0f MiB", d.Name, limit(found.MemoryMiB, "%.0f"), d.MemoryMiB))
		}
	}
	const most = 4
	if len(off) > most {
		off = append(off[:most], fmt.Sprintf("%d more differ", len(off)-most))
	}
	return strings.Join(off, ", ")
}

// attachedDoubts says what could not be done from outside.
func (r *Run) attachedDoubts() []string {
	if r.Attached == nil || len(r.Attached.Caps) == 0 || r.Unshaped() != "" {
		return nil
	}
	var period float64
	for _, found := range r.Attached.Caps {
		period = max(period, found.Period)
	}
	doubts := []string{
		fmt.Sprintf("the caps are the stack's own and fixed, with a period of %g ms where fogstorm and its predictions have 10 ms, so a device that uses up "+
			"its quota pauses for longer; they held during start-up and warm-up too, and links could not be made perfect for preheating, so a JVM may still have been compiling", period),
		"the host's load is known only as a whole, not for the cores that devices share, and predictions do not allow for its speed; " +
			"neither the shaper's lateness nor any log is known; a device's traffic may include that with Nimbus",
		"the link check covers each round trip, before and after the trials; bandwidth, loss, jitter and each direction's part of the delay are taken on trust",
	}
	if off := r.capsOff(func(float64) float64 { return capSlack }); off != "" && len(r.attachedFaults()) == 0 {
		doubts = append(doubts, "the stack has rounded the caps: "+off)
	}
	if r.Attached.Services {
		doubts = append(doubts, "the services were not started afresh, so each trial met what earlier ones had left in them")
	}
	return doubts
}
