// Package deal gives each of an operator's keys, whole, to one of its devices.
package deal

import (
	"cmp"
	"slices"
)

// noise is the share by which rounding may overfill a room.
const noise = 1e-9

// A Hand is a device that may get keys. Its figures are shares of the operator.
type Hand struct {
	Share float64 // that was planned; a hand with none gets only keys that fit no other
	Room  float64 // the most that it can hold
}

// Fitting returns the hand of each key, or nil if it finds no deal that fits. It takes the keys'
// shares. It prefers [InOrder], under which operators with the same keys keep a key on one device.
func Fitting(keys []float64, hands []Hand) []int {
	owners := InOrder(keys, hands)
	for h, share := range Shares(keys, owners, len(hands)) {
		if share > hands[h].Room+noise {
			return largestFirst(keys, hands)
		}
	}
	return owners
}

// InOrder returns the hand of each key, whatever the rooms. Keys and hands each lie end to
// end from 0 to 1, and a key goes where its middle is. Dealing the result's shares again changes nothing.
func InOrder(keys []float64, hands []Hand) []int {
	owners := make([]int, len(keys))
	var keysEnd, handsEnd float64
	owner, next := 0, 0
	for k, share := range keys {
		for ; handsEnd <= keysEnd+share/2 && next < len(hands); next++ {
			if hands[next].Share > 0 {
				owner = next
				handsEnd += hands[next].Share
			}
		}
		owners[k] = owner
		keysEnd += share
	}
	return owners
}

// largestFirst gives each key to the hand with room that lacks most of its share.
func largestFirst(keys []float64, hands []Hand) []int {
	order := make([]int, len(keys))
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[b], keys[a]) })
	owners, held := make([]int, len(keys)), make([]float64, len(hands))
	lack := func(h int) float64 {
		if hands[h].Share == 0 {
			return -1 // less than any other's
		}
		return hands[h].Share - held[h]
	}
	for _, k := range order {
		best := -1
		for h, hand := range hands {
			if held[h]+keys[k] <= hand.Room+noise && (best < 0 || lack(h) > lack(best)) {
				best = h
			}
		}
		if best < 0 {
			return nil
		}
		owners[k] = best
		held[best] += keys[k]
	}
	return owners
}

// Shares returns what each of so many hands holds.
func Shares(keys []float64, owners []int, hands int) []float64 {
	held := make([]float64, hands)
	for k, h := range owners {
		held[h] = min(1, held[h]+keys[k])
	}
	return held
}
