package reports

import (
	"fmt"
	"slices"
)

// Attached describes a stack that someone else started, and whose caps and links were theirs.
type Attached struct {
	Address  string     `json:"address"`
	Caps     []FoundCap `json:"caps"`               // in the order of the run's devices
	Leak     string     `json:"leak,omitempty"`     // a blocked pair that could talk, in words
	Services bool       `json:"services,omitempty"` // whether the job used any

	// Its owner can change it during the trials, so it is checked again after them.
	LinksAfter []Link `json:"links_after,omitempty"`
	Changed    string `json:"changed,omitempty"` // in words, such as a pair that was blocked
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
	if off := r.capsOff(exactCap); off != "" && len(r.attachedFaults())+len(r.capFaults()) == 0 {
		doubts = append(doubts, "the stack has rounded the caps: "+off)
	}
	if r.Attached.Services {
		doubts = append(doubts, "the services were not started afresh, so each trial met what earlier ones had left in them")
	}
	return doubts
}
