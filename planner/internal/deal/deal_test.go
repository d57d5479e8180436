package deal

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestKeysInOrderComeNearTheShares(t *testing.T) {
	keys := slices.Repeat([]float64{1.0 / 30}, 30)
	rapid.Check(t, func(t *rapid.T) {
		hands, left := make([]Hand, 4), 1.0
		for _, h := range []int{2, 0, 3} {
			hands[h].Share = left * rapid.Float64Range(0, 1).Draw(t, "share")
			left -= hands[h].Share
		}
		hands[1].Share = left
		owners := InOrder(keys, hands)
		for h, got := range Shares(keys, owners, len(hands)) {
			if want := hands[h].Share; math.Abs(got-want) > 1.001/30 || want == 0 && got > 0 {
				t.Fatalf("hand %d has %v of the keys, where %v was planned", h, got, want)
			}
			hands[h].Share = got
		}
		if again := InOrder(keys, hands); !slices.Equal(again, owners) {
			t.Fatalf("dealing again turns %v into %v", owners, again)
		}
	})
}

func TestFitting(t *testing.T) {
	for name, c := range map[string]struct {
		keys  []float64
		hands []Hand
		want  []int
	}{
		"in order":       {[]float64{0.25, 0.5, 0.25}, []Hand{{0.3, 1}, {0.7, 1}}, []int{0, 1, 1}},
		"out of order":   {[]float64{0.25, 0.5, 0.25}, []Hand{{0.5, 0.5}, {0.5, 0.5}}, []int{1, 0, 1}},
		"one spills":     {[]float64{0.4, 0.3, 0.3}, []Hand{{0.5, 0.5}, {0.5, 0.5}, {0, 0.1}, {0, 1}, {0, 1}}, []int{0, 1, 3}},
		"one has no way": {[]float64{0.4, 0.3, 0.3}, []Hand{{0.5, 0.5}, {0.5, 0.5}}, nil},
	} {
		if got := Fitting(c.keys, c.hands); !slices.Equal(got, c.want) {
			t.Errorf("%s: the hands are %v, want %v", name, got, c.want)
		}
	}
}
