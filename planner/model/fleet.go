// Package model is the vocabulary that all of fogstorm shares: a fleet of
// devices, a job of operators, a plan that puts one on the other, and units.
package model

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"time"
)

// A Device is one machine of the fleet.
type Device struct {
	Name   string
	CPU    float64 // its own cores
	Memory Bytes   // cap
	Speed  float64 // one of its cores against one of the host's; zero means 1

	// All of its links to other devices share Uplink, and all from them Downlink. Zero is unlimited.
	Uplink, Downlink BitRate
}

// Cap returns the device's CPU in cores of the host, to a thousandth.
func (d Device) Cap() float64 {
	if d.Speed == 0 {
		return d.CPU
	}
	return math.Round(d.CPU*d.Speed*1000) / 1000
}

// Stretch returns how many times its CPU time a tuple takes on the device. It
// is never below 1, as no host can emulate a core that is faster than its own.
func (d Device) Stretch() float64 {
	if d.Speed == 0 {
		return 1
	}
	return max(1, 1/d.Speed)
}

// A Link is the path from one device to another, in that direction only.
// The zero Link is perfect.
type Link struct {
	Delay     time.Duration // one way
	Jitter    time.Duration // each packet's delay is uniform in Delay ± Jitter, but none overtakes another
	Loss      float64       // chance that a packet is dropped, 0 to 1
	Bandwidth BitRate       // zero is unlimited
	Blocked   bool          // nothing gets through; as TCP needs both directions, the reverse is blocked too
	Trace     *DelayTrace   // replayed in place of Delay, which is then its median
}

// A DelayTrace is a link's recorded delays. They repeat, and each of a run's repeats starts at another phase of them.
type DelayTrace struct {
	Samples []DelaySample // in order of time, the first at zero
	Period  time.Duration // after which it repeats
}

// A DelaySample is the delay of a packet that sets out from At until the next sample.
type DelaySample struct{ At, Delay time.Duration }

// Delay returns the one-way delay at a time, which may be before the start.
func (t *DelayTrace) Delay(at time.Duration) time.Duration {
	at = (at%t.Period + t.Period) % t.Period
	next := sort.Search(len(t.Samples), func(i int) bool { return t.Samples[i].At > at })
	return t.Samples[next-1].Delay
}

// Range returns the least and the greatest of the delays.
func (t *DelayTrace) Range() (least, most time.Duration) {
	byDelay := func(a, b DelaySample) int { return cmp.Compare(a.Delay, b.Delay) }
	return slices.MinFunc(t.Samples, byDelay).Delay, slices.MaxFunc(t.Samples, byDelay).Delay
}

// held returns for how long in each period the trace has each delay.
func (t *DelayTrace) held() map[time.Duration]time.Duration {
	held, end := map[time.Duration]time.Duration{}, t.Period
	for _, s := range slices.Backward(t.Samples) {
		if s.At < end {
			held[s.Delay] += end - s.At
		}
		end = s.At
	}
	return held
}

// Quantile returns the delay that the trace is at or below for a share of its time, from 0 to 1.
// Where exactly that share is below a step, it is the middle of the step.
func (t *DelayTrace) Quantile(share float64) (delay time.Duration) {
	held := t.held()
	delays, left := slices.Sorted(maps.Keys(held)), share*float64(t.Period)
	for i := 0; i < len(delays) && left >= 0; i++ {
		if i > 0 && left == 0 {
			return (delay + delays[i]) / 2
		}
		delay = delays[i]
		left -= float64(held[delay])
	}
	return delay
}

// Mean returns the mean delay over time.
func (t *DelayTrace) Mean() (mean time.Duration) {
	for delay, length := range t.held() {
		mean += time.Duration(float64(delay) * (float64(length) / float64(t.Period)))
	}
	return mean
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

	Services []Service
}

// Index returns the position of the named device in Devices, or -1.
func (f Fleet) Index(name string) int {
	return slices.IndexFunc(f.Devices, func(d Device) bool { return d.Name == name })
}

// Talks reports whether neither direction between two devices is blocked. A link that is missing is not.
func (f Fleet) Talks(u, v int) bool {
	blocked := func(from, to int) bool {
		return from < len(f.Links) && to < len(f.Links[from]) && f.Links[from][to].Blocked
	}
	return u == v || !blocked(u, v) && !blocked(v, u)
}

// Narrowest returns the least bandwidth on the way between two devices: of the link,
// the sender's uplink and the receiver's downlink. Zero is unlimited.
func (f Fleet) Narrowest(from, to int) BitRate {
	least := f.Links[from][to].Bandwidth
	if from == to || max(from, to) >= len(f.Devices) {
		return least
	}
	for _, shared := range [...]BitRate{f.Devices[from].Uplink, f.Devices[to].Downlink} {
		if shared > 0 && (least == 0 || shared < least) {
			least = shared
		}
	}
	return least
}

// Names returns the devices' names, in order.
func (f Fleet) Names() []string {
	names := make([]string, len(f.Devices))
	for i, d := range f.Devices {
		names[i] = d.Name
	}
	return names
}

// Without returns the fleet less some devices, with the links between the others. None of them may have a service.
func (f Fleet) Without(devices map[string]bool) Fleet {
	rest := Fleet{Services: f.Services}
	for u, d := range f.Devices {
		if devices[d.Name] {
			continue
		}
		var row []Link
		for v, peer := range f.Devices {
			if !devices[peer.Name] {
				row = append(row, f.Links[u][v])
			}
		}
		rest.Devices, rest.Links = append(rest.Devices, d), append(rest.Links, row)
	}
	return rest
}
