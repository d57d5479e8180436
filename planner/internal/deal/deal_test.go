package deal

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestKeysInOrderComeNearTheShares(t *testing.T) {
	keys := slices.Repeat([]float64{1.0 / 30}, 30)
	rapid.Check(t, func(t *rapid.T) {
		bins, left := make([]Bin, 4), 1.0
		for _, h := range []int{2, 0, 3} {
			bins[h].Share = left * rapid.Float64Range(0, 1).Draw(t, "share")
			left -= bins[h].Share
		}
		bins[1].Share = left
		owners := InOrder(keys, bins)
		for h, got := range Shares(keys, owners, len(bins)) {
			if want := bins[h].Share; math.Abs(got-want) > 1.001/30 || want == 0 && got > 0 {
				t.Fatalf("bin %d has %v of the keys, where %v was planned", h, got, want)
			}
			bins[h].Share = got
		}
		if again := InOrder(keys, bins); !slices.Equal(again, owners) {
			t.Fatalf("dealing again turns %v into %v", owners, again)
		}
	})
}

func TestFitting(t *testing.T) {
	for name, c := range map[string]struct {
		keys []float64
		bins []Bin
		want []int
	}{
		"in order":       {[]float64{0.25, 0.5, 0.25}, []Bin{{0.3, 1}, {0.7, 1}}, []int{0, 1, 1}},
		"out of order":   {[]float64{0.25, 0.5, 0.25}, []Bin{{0.5, 0.5}, {0.5, 0.5}}, []int{1, 0, 1}},
		"one spills":     {[]float64{0.4, 0.3, 0.3}, []Bin{{0.5, 0.5}, {0.5, 0.5}, {0, 0.1}, {0, 1}, {0, 1}}, []int{0, 1, 3}},
		"one has no way": {[]float64{0.4, 0.3, 0.3}, []Bin{{0.5, 0.5}, {0.5, 0.5}}, nil},
	} {
		if got := Fitting(c.keys, c.bins); !slices.Equal(got, c.want) {
			t.Errorf("%s: the bins are %v, want %v", name, got, c.want)
		}
	}
}

// Instances skips ahead. It must end where dealing one by one does, also in ties and for shares that do not sum to 1.
func TestInstancesAreDealtOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		total, shares := random.IntN(40), make([]float64, 1+random.IntN(6))
		for k := range shares {
			shares[k] = []float64{random.Float64(), float64(1+random.IntN(4)) / 10}[random.IntN(2)]
		}
		want := slices.Repeat([]int{1}, len(shares))
		for range total - len(shares) {
			each := make([]float64, len(shares))
			for k, share := range shares {
				each[k] = share / float64(want[k])
			}
			want[slices.Index(each, slices.Max(each))]++
		}
		if got := Instances(total, shares); !slices.Equal(got, want) {
			t.Fatalf("%d instances for %v are %v, want %v", total, shares, got, want)
		}
	}
}
