package workloads

import (
	"math"
	"time"

	"fogstorm/planner/model"
)

// never is later than any trial ends, and far from overflowing.
const never = 100 * 365 * 24 * time.Hour

// schedule returns a function that says, call by call, when the next batch is due.
func (s Sensor) schedule() func() time.Duration {
	random := s.random(arrivalStream)
	gap := float64(s.Batch) / s.Rate // seconds
	batches := s.phase - 1           // the clock, in mean gaps
	if s.feed.Arrivals == model.PoissonArrivals {
		batches = 0
	}
	return func() time.Duration {
		if s.feed.Arrivals == model.PoissonArrivals {
			batches += random.ExpFloat64()
		} else {
			batches++
		}
		due := seconds((batches + s.drift.At(batches)) * gap)
		if burst := s.feed.Burst; s.feed.Arrivals == model.BurstArrivals {
			into := due % burst.Every
			due += time.Duration(float64(into)*float64(burst.Lasts)/float64(burst.Every)) - into
		}
		return due
	}
}

func seconds(s float64) time.Duration {
	return time.Duration(math.Round(min(s, never.Seconds()) * float64(time.Second)))
}
