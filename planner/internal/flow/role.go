package flow

import "math"

// A role is what a thread does with a tuple.
type role uint8

const (
	executor role = iota // runs an operator
	feeder               // a sensor's: sends it to a spout
	transfer             // Storm's: sends it to another worker
	courier              // a sink's: sends it to the device that gets the results
	receiver             // takes it off a socket, for an instance
	acker                // Storm's: counts the acks of a tree
)

func (r role) cost() cost {
	switch r {
	case executor:
		return executing
	case feeder:
		return sensing
	case transfer:
		return sending
	case courier:
		return delivering
	case acker:
		return acking
	default:
		return receiving
	}
}

// framing returns the bytes around a tuple that it sends.
func (r role) framing() float64 {
	if r == transfer {
		return stormFraming
	}
	return socketFraming
}

// handover returns the mean time that a tuple which it sends takes beyond CPU time and its link.
func (r role) handover() float64 {
	if r == transfer {
		return stormHandover
	}
	return socketHandover
}

// mostWrites returns how often it can write to a link in a millisecond. Tuples that come more often share a write.
func (r role) mostWrites() float64 {
	switch r {
	case transfer:
		return 1 / pollTime
	case feeder:
		return 1 / writeGap
	default:
		return math.Inf(1)
	}
}
