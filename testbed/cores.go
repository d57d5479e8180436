package testbed

import (
	"context"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/testbed/wire"
)

// capDevices applies each device's CPU cap, and keeps it to as many of its
// host's cores as its largest cap needs. The kernel hands a quota to cores in slices
// larger than a small device's whole quota, so on several cores its threads
// would pause while it had CPU to spare. "use" is what each is expected to use.
func (b *bed) capDevices(ctx context.Context, largest []model.Device, use map[string]float64) error {
	if !b.keeper.adjustable() {
		return nil
	}
	var expected []float64
	for _, d := range b.fleet.Devices {
		expected = append(expected, use[d.Name])
	}
	b.seats = make([][]int, len(b.devices))
	err := b.eachHost(func(_ int, h *host) error {
		cores, err := h.cores(ctx)
		if err != nil {
			return err
		}
		devices := b.on(h)
		seats, _ := model.Seats(pick(largest, devices), pick(expected, devices), len(cores))
		for k, i := range devices {
			b.seats[i] = pick(cores, seats[k])
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = b.eachDevice(func(i int, d *node) error {
		return b.keeper.limit(ctx, d, b.fleet.Devices[i].Cap(), model.CapPeriod(i), b.seats[i])
	})
	if err != nil {
		return err
	}
	return b.eachHost(func(_ int, h *host) error { return b.raiseShield(ctx, h) }) // last, as systemd may reset it when a cap changes
}

// freeDevices lowers the shields, and lifts every cap.
func (b *bed) freeDevices(ctx context.Context) error {
	if !b.keeper.adjustable() {
		return nil
	}
	return b.eachHost(func(_ int, h *host) error {
		if err := h.lowerShield(ctx); err != nil {
			return err
		}
		cores, err := h.cores(ctx)
		if err != nil {
			return err
		}
		return b.eachDevice(func(i int, d *node) error {
			if d.host != h {
				return nil
			}
			return b.keeper.limit(ctx, d, 0, model.CapPeriod(i), cores)
		})
	})
}

const (
	// activeAbove is the use of a core, from 0 to 1, that tells a device with a worker from an idle one.
	activeAbove = 0.015
	// ownCoreAbove is the use at which one device accounts for a full core.
	ownCoreAbove = 0.85
)

// fullness tells whether, between two readings of a host, it had no idle core or a shared core was never
// idle, and whether the fleet itself took most of what was full. "use" is each device's, in cores. A core
// that one device fills alone does not count: in the field it would be as full.
func fullness(before, after wire.HostTimes, seats [][]int, use []float64) (saturated, crowded bool) {
	note := func(busy, fleet float64) {
		if max(busy, fleet) > saturatedAbove {
			saturated, crowded = true, crowded || fleet > analysis.FleetFills
		}
	}
	busy, _ := after.Since(before)
	note(busy, after.FleetSince(before))

	active, most, fleet := map[int]int{}, map[int]float64{}, map[int]float64{}
	for i, cores := range seats {
		for _, core := range cores {
			if each := use[i] / float64(len(cores)); each > activeAbove {
				active[core], most[core], fleet[core] = active[core]+1, max(most[core], use[i]), fleet[core]+each
			}
		}
	}
	for core, devices := range active {
		if devices > 1 || most[core] < ownCoreAbove {
			note(1-float64(after.CoreIdle[core]-before.CoreIdle[core])/float64(after.At-before.At), fleet[core])
		}
	}
	return saturated, crowded
}
