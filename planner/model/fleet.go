// Package model is the vocabulary that all of fogstorm shares: a fleet of
// devices, a job of operators, a plan that puts one on the other, and units.
package model

import (
	"slices"
	"time"
)

// A Device is one machine of the fleet.
type Device struct {
	Name   string
	CPU    float64 // cap, in cores
	Memory Bytes   // cap
}

// A Link is the path from one device to another, in that direction only.
// The zero Link is perfect.
type Link struct {
	Delay     time.Duration // one way
	Jitter    time.Duration // each packet's delay is uniform in Delay ± Jitter, but none overtakes another
	Loss      float64       // chance that a packet is dropped, 0 to 1
	Bandwidth BitRate       // zero is unlimited
}

// Transfer returns how long size bytes occupy the link, apart from its delay.
func (l Link) Transfer(size Bytes) time.Duration {
	if l.Bandwidth == 0 {
		return 0
	}
	return time.Duration(float64(size) * 8 / float64(l.Bandwidth) * float64(time.Second))
}

// A Fleet is a set of devices and the links between them.
type Fleet struct {
	Devices []Device
	Links   [][]Link // Links[from][to], in the order of Devices; the diagonal is zero
}

// Index returns the position of the named device in Devices, or -1.
func (f Fleet) Index(name string) int {
	return slices.IndexFunc(f.Devices, func(d Device) bool { return d.Name == name })
}

// Names returns the devices' names, in order.
func (f Fleet) Names() []string {
	names := make([]string, len(f.Devices))
	for i, d := range f.Devices {
		names[i] = d.Name
	}
	return names
}
