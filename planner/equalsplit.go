package planner

import "context"

// equalSplit is the paper's baseline.
func equalSplit(_ context.Context, in *instance, _ Options) (*layout, error) {
	return in.placeAll(evenSplit)
}

// evenSplit spreads operator i evenly over its allowed devices. One that cannot
// hold its share takes what fits, and the rest is split evenly again.
func evenSplit(l *layout, i int) split {
	weights := l.rooms(i)
	if weights == nil {
		return nil
	}
	for k := range weights {
		weights[k].share = 1
	}
	return l.proportionalSplit(i, weights)
}
