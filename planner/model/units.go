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
