package model

import "time"

// Bytes is an amount of memory or data.
type Bytes int64

// Binary multiples of a byte.
const (
	KiB Bytes = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// MiB returns the amount in mebibytes.
func (b Bytes) MiB() float64 { return float64(b) / float64(MiB) }

// BitRate is a bandwidth in bits a second.
type BitRate float64

// Millis returns d in milliseconds, the unit of every latency that fogstorm reports.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// GCD returns the greatest common divisor of two numbers that are not negative. Two periods a and b
// have the common period a / GCD(a, b) × b, and two counts whose GCD is 1 meet in every phase.
func GCD[N ~int | ~int64](a, b N) N {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// The bytes that go over a link with each tuple, beside its body. The predictor counts packets, and uses the first two.
// The others are for estimates that count only tuples.
const (
	StormFraming      = 62  // around each tuple between two workers
	PacketFraming     = 52  // of TCP and IP, around each packet
	MeanTupleOverhead = 100 // both together, where some tuples share a packet
	MaxTupleOverhead  = 128 // both together, rounded up, for a rate that must not fill a link
)

// HopMillis is about what Storm adds to a link's delay, for a tuple between two workers. It is a round
// figure for the predictor's costs of polling, handing over and waking, and should follow their calibration.
const HopMillis = 1.2
