// Package deal divides what cannot be split, an operator's keys and its instances, among its devices.
package deal

import (
	"cmp"
	"math"

	"fogstorm/planner/internal/slicex"
)

// noise is the share by which rounding may overfill a bin.
const noise = 1e-9

// A Bin is a device that may get keys. Its figures are shares of the operator.
type Bin struct {
	Share    float64 // that the plan gives it; a bin with none gets only keys that fit no other
	Capacity float64 // the most that it can hold
}

// Fitting takes the keys' shares, and returns the bin of each key, or nil if it finds no deal that fits.
// It prefers [InOrder], under which operators with the same keys keep a key on one device.
func Fitting(keys []float64, bins []Bin) []int {
	owners := InOrder(keys, bins)
	for b, share := range Shares(keys, owners, len(bins)) {
		if share > bins[b].Capacity+noise {
			return largestFirst(keys, bins)
		}
	}
	return owners
}

// InOrder returns the bin of each key, whatever the capacities. Keys and bins are each laid end to end from 0 to 1,
// and a key goes to the bin that holds its middle. Dealing the result's shares again changes nothing.
func InOrder(keys []float64, bins []Bin) []int {
	owners := make([]int, len(keys))
	var keysEnd, binsEnd float64
	owner, next := 0, 0
	for k, share := range keys {
		for ; binsEnd <= keysEnd+share/2 && next < len(bins); next++ {
			if bins[next].Share > 0 {
				owner = next
				binsEnd += bins[next].Share
			}
		}
		owners[k] = owner
		keysEnd += share
	}
	return owners
}

// largestFirst gives each key, the largest first, to the bin that can hold it and is furthest below its share.
func largestFirst(keys []float64, bins []Bin) []int {
	owners, held := make([]int, len(keys)), make([]float64, len(bins))
	lack := func(b int) float64 {
		if bins[b].Share == 0 {
			return -1 // less than any other's
		}
		return bins[b].Share - held[b]
	}
	for _, k := range slicex.Order(len(keys), func(a, b int) int { return cmp.Compare(keys[b], keys[a]) }) {
		best := -1
		for b, bin := range bins {
			if held[b]+keys[k] <= bin.Capacity+noise && (best < 0 || lack(b) > lack(best)) {
				best = b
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

// Shares returns the share of the operator that each bin holds, given the bin of each key.
func Shares(keys []float64, owners []int, bins int) []float64 {
	held := make([]float64, bins)
	for k, b := range owners {
		held[b] = min(1, held[b]+keys[k])
	}
	return held
}

// Instances returns the number of instances for each share. Each share has one. The rest of the total
// go one by one to the share that is largest for each of its instances, and in a tie to the first.
func Instances(total int, shares []float64) []int {
	spare, sum := float64(max(0, total-len(shares))), slicex.Sum(shares, math.Abs)
	counts := make([]int, len(shares))
	for k, share := range shares {
		counts[k] = max(1, int(share/sum*spare)) // no share ends with fewer, so starting here only saves steps
		total -= counts[k]
	}
	for ; total > 0 && len(shares) > 0; total-- {
		busiest := 0
		for k, share := range shares {
			if share/float64(counts[k]) > shares[busiest]/float64(counts[busiest]) {
				busiest = k
			}
		}
		counts[busiest]++
	}
	return counts
}
