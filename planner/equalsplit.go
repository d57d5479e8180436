package planner

import (
	"cmp"
	"context"
	"slices"
)

// equalSplit is the paper's baseline.
func equalSplit(_ context.Context, in *instance, _ Options) (*layout, error) {
	return in.placeAll(evenSplit)
}

// evenSplit spreads operator i evenly over its allowed devices. One that cannot
// hold its share takes what fits, and the rest is split evenly again.
func evenSplit(l *layout, i int) split {
	s := l.rooms(i)
	slices.SortStableFunc(s, func(a, b part) int { return cmp.Compare(a.share, b.share) })
	rest, even := 1.0, 0.0
	for k := range s {
		if even == 0 && s[k].share*float64(len(s)-k) >= rest {
			even = rest / float64(len(s)-k) // this device and all after it have room for that
		}
		if even > 0 {
			s[k].share = even
		}
		rest -= s[k].share
	}
	return s.sorted()
}
