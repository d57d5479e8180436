package agent

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/testbed/wire"
)

// However the ways there and back differ, and the clocks drift, the truth lies within the stated error.
func TestClockErrorBoundsTheTruth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		upTo := func(most time.Duration) time.Duration {
			return time.Duration(rapid.Int64Range(0, int64(most)).Draw(t, "time"))
		}
		offset, drift := upTo(1000*time.Hour)-500*time.Hour, rapid.Float64Range(-maxDrift, maxDrift).Draw(t, "drift")
		ahead := func(at time.Duration) time.Duration { return offset + time.Duration(drift*float64(at)) }
		var echoes []wire.Echo
		least := time.Hour
		for n := range time.Duration(clockEchoes) {
			arrived := n*clockEvery + upTo(20*time.Millisecond)
			returned := arrived + upTo(time.Millisecond)
			e := wire.Echo{Sent: n * clockEvery, Arrived: arrived + ahead(arrived), Returned: returned + ahead(returned), Back: returned + upTo(20*time.Millisecond)}
			echoes, least = append(echoes, e), min(least, e.RoundTrip())
		}
		at := clockEchoes * clockEvery
		c := clockOf(echoes, at)
		if off := (c.Ahead - ahead(at)).Abs(); off > c.Error+time.Microsecond || c.Error > least/2+201*time.Microsecond {
			t.Fatalf("the clock is off by %v, with a stated error of %v and a least round trip of %v", off, c.Error, least)
		}
	})
}
