package analysis

import (
	"flag"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/reports/record"
	"fogstorm/testbed/slowtest"
)

func TestCoverage(t *testing.T) {
	c := record.Cycle{What: "the trace", Length: 20}
	for name, test := range map[string]struct {
		starts              []float64
		length              float64
		least, most, uneven float64
	}{
		"whole laps":            {[]float64{0, 7}, 40, 1, 1, 0},
		"two halves":            {[]float64{0, 10}, 10, 1, 1, 0},
		"one half twice":        {[]float64{0, 0}, 10, 0, 2, 0.5},
		"a lap and a half":      {[]float64{0, 10, 20}, 10, 2.0 / 3, 4.0 / 3, 1.0 / 6},
		"round the cycle's end": {[]float64{15, 5}, 10, 1, 1, 0},
	} {
		got := cover(c, test.starts, test.length)
		if math.Abs(got.least-test.least)+math.Abs(got.most-test.most)+math.Abs(got.uneven-test.uneven) > 1e-9 || (got.missed != "") != (test.least == 0) {
			t.Errorf("%s: coverage = %+v, want %+v", name, got, test)
		}
	}
}

func TestFitSeesEveryCycleEvenly(t *testing.T) {
	slowtest.SkipUnderRace(t)
	seeded(t)
	rapid.Check(t, func(t *rapid.T) {
		var cycles record.Cycles
		for _, ms := range rapid.SliceOfN(rapid.IntRange(100, 3_000_000), 1, 3).Draw(t, "cycles") {
			cycles = append(cycles, record.Cycle{Length: float64(ms) / 1000})
		}
		repeats, least := rapid.IntRange(1, 7).Draw(t, "repeats"), time.Duration(rapid.IntRange(2, 100).Draw(t, "seconds"))*time.Second
		length := FitCycles(cycles, repeats, least)
		if length < least || FitCycles(cycles, repeats, length) != length {
			t.Fatalf("trials of %v, and of %v when fitted again", length, FitCycles(cycles, repeats, length))
		}
		for _, c := range cycles { // by counting instants, and not as cover does
			const parts, instants = 10, 20_000
			var seen [parts]float64
			for repeat := range repeats {
				for i := range instants {
					at := float64(repeat)*cycles.Longest()/float64(repeats) + length.Seconds()*math.Mod(float64(i)*math.Phi, 1)
					seen[int(parts*math.Mod(at, c.Length)/c.Length)] += 1.0 / instants / float64(repeats)
				}
			}
			uneven := 0.0
			for _, share := range seen {
				uneven += max(0, share-1.0/parts)
			}
			if uneven > 2*evenWithin {
				t.Fatalf("%d × %v see the tenths of %v s as %v", repeats, length, c.Length, seen)
			}
		}
	})
}

// seeded makes a property test try the same cases each time, unless -rapid.seed is given.
func seeded(t *testing.T) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	must(t, flag.Set("rapid.nofailfile", "true"))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
