package tune

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/planner/internal/deal"
)

// dealKeys rounds the shares of each operator with few keys to whole keys, and reports whether those fit.
func (m *mover) dealKeys() bool {
	for _, i := range m.movable {
		if m.Operators[i].KeyShares != nil && !m.deal(i) {
			return false
		}
	}
	return true
}

func (m *mover) deal(i int) bool {
	op, parts := &m.Operators[i], m.plan[i]
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Compare(m.Devices[a.Device].Rank, m.Devices[b.Device].Rank) })
	hands, easy := make([]deal.Hand, len(parts)), make([]deal.Hand, len(parts))
	for h, p := range parts {
		m.take(i, p.Device, -p.Share)
		hands[h] = deal.Hand{Share: p.Share, Room: m.capacity(i, p.Device)}
		thread := op.Rate * op.busy(&m.Devices[p.Device]) / float64(max(1, op.Threads))
		easy[h] = deal.Hand{Share: p.Share, Room: min(hands[h].Room, brink/thread)}
	}
	// A deal that saturates a thread is still a plan, but the last resort.
	owners := deal.Fitting(op.KeyShares, easy)
	if owners == nil {
		owners = deal.Fitting(op.KeyShares, hands)
	}
	if owners == nil {
		return false
	}
	for h, share := range deal.Shares(op.KeyShares, owners, len(parts)) {
		parts[h].Share = share
		m.take(i, parts[h].Device, share)
	}
	for k, h := range owners {
		owners[k] = parts[h].Device
	}
	m.owners[i] = owners
	m.plan[i] = slices.DeleteFunc(parts, func(p Part) bool { return p.Share == 0 })
	return true
}

// inWholeKeys returns about how much of a room the operator's keys can fill. It is exact if they are equal.
func (o *Operator) inWholeKeys(room float64) float64 {
	if o.KeyShares == nil || room >= 1 {
		return room
	}
	// Unequal keys fill more than the mean key suggests, so the smallest is the unit.
	unit := max(slices.Min(o.KeyShares), noise)
	mean := 1 / float64(len(o.KeyShares))
	if unit > 0.9*mean {
		unit = mean
	}
	return min(room, unit*math.Floor(room/unit+1e-6))
}
