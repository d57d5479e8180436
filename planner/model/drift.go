package model

import "math"

const (
	// shortestSweep, in seconds, lets a trial of the usual length see every phase twice.
	shortestSweep = 5
	// steepestDrift is the most by which a drifting sensor is off its rate.
	steepestDrift = 0.025
	// farthestDrift is the most gaps by which it is off its schedule.
	farthestDrift = 2
)

// A Drift moves a steady sensor's batches off their even schedule and back, over
// and over. Real sensors' clocks drift too, so that over hours they send in every
// phase to each other. Without it, a whole trial would have readings that always
// collide or never do. The zero Drift moves nothing.
type Drift struct {
	gaps  float64 // by which it is late at the end of a sweep; below zero, it is early
	sweep float64 // in batches
}

// At returns by how many gaps a batch is late that is due after so many gaps.
func (d Drift) At(batches float64) float64 {
	if d.gaps == 0 {
		return 0
	}
	return d.gaps * math.Abs(math.Remainder(batches/d.sweep, 2))
}

// InStep reports whether a source's sensors share one clock, which keeps the order of their recording.
func (f Feed) InStep() bool { return f.Trace != nil && f.Arrivals != PoissonArrivals }

// Drifts returns those of the steady sensors, by source and device. In a sweep,
// any two of up to five sensors pass each other a whole number of times, so each
// phase counts alike. What some send early, others send late. A lone sensor does not drift.
func (j Job) Drifts(fleet Fleet) map[string]map[string]Drift {
	type clock struct {
		source  string
		devices []string
		rate    float64 // gaps a second
	}
	var clocks []clock
	drifts := map[string]map[string]Drift{}
	for _, o := range j.Operators {
		if !o.IsSource() || o.Stays() || o.Feed.Arrivals != SteadyArrivals {
			continue
		}
		drifts[o.Name] = map[string]Drift{}
		shared := clock{source: o.Name, rate: o.Rate}
		for _, d := range fleet.Devices {
			switch share := o.At[d.Name]; {
			case share > 0 && o.Feed.InStep():
				shared.devices = append(shared.devices, d.Name)
			case share > 0:
				clocks = append(clocks, clock{o.Name, []string{d.Name}, share * o.Rate / float64(max(1, o.Batch))})
			}
		}
		if shared.devices != nil {
			clocks = append(clocks, shared)
		}
	}
	if len(clocks) < 2 {
		return nil
	}
	middle := float64(len(clocks)-1) / 2
	farthest := min(middle, farthestDrift)
	for k, c := range clocks {
		for _, device := range c.devices {
			drifts[c.source][device] = Drift{farthest * (float64(k)/middle - 1), max(shortestSweep*c.rate, farthest/steepestDrift)}
		}
	}
	return drifts
}
