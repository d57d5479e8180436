package testbed

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"fogstorm/planner/model"
)

// capDevices applies each device's CPU cap, and keeps it to as many of the
// host's cores as the cap needs. The kernel hands a quota to cores in slices
// larger than a small device's whole quota, so on several cores its threads
// would pause while it had CPU to spare. "use" is what each is expected to use.
func (b *bed) capDevices(ctx context.Context, use map[string]float64) error {
	cores, err := b.hostCores(ctx)
	if err != nil {
		return err
	}
	seats := seat(b.fleet.Devices, use, cores)
	return b.eachDevice(func(i int, d *node) error { return d.Cap(ctx, b.fleet.Devices[i].Cap(), seats[i]) })
}

// freeDevices lifts every cap.
func (b *bed) freeDevices(ctx context.Context) error {
	cores, err := b.hostCores(ctx)
	if err != nil {
		return err
	}
	return b.eachDevice(func(_ int, d *node) error { return d.Cap(ctx, 0, cores) })
}

// hostCores returns the numbers of the cores on which containers may run.
func (b *bed) hostCores(ctx context.Context) ([]int, error) {
	host, err := b.hostTimes(ctx)
	return slices.Sorted(maps.Keys(host.CoreIdle)), err
}

// idleCores is what a device without a worker uses.
const idleCores = 0.005

// seat returns the cores of each device. The busiest chooses first, and each takes those with least on them.
func seat(devices []model.Device, use map[string]float64, cores []int) [][]int {
	expected := func(i int) float64 { return min(max(use[devices[i].Name], idleCores), devices[i].Cap()) }
	order := make([]int, len(devices))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(expected(b), expected(a)) })

	seats, load := make([][]int, len(devices)), map[int]float64{}
	for _, i := range order {
		// Of equals, the last: the first core takes most of a host's interrupts.
		emptiest := slices.SortedFunc(slices.Values(cores), func(a, b int) int { return cmp.Or(cmp.Compare(load[a], load[b]), b-a) })
		seats[i] = emptiest[:min(int(math.Ceil(devices[i].Cap())), len(cores))]
		for _, core := range seats[i] {
			load[core] += expected(i) / float64(len(seats[i]))
		}
	}
	return seats
}
