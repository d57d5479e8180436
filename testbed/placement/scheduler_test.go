package placement

import (
	"maps"
	"math"
	"testing"
	"time"

	"fogstorm/planner/model"
)

func TestParallelismFitsTheSmallestDevice(t *testing.T) {
	s := parse(t, smallJob)
	// The smallest device has 0.104 core and 96 MiB to give.
	want := map[string]int{"in": 1, "busy": 3, "large": 3, "told": 4}
	if got := Parallelism(s.Fleet, s.Job); !maps.Equal(got, want) {
		t.Errorf("parallelism = %v, want %v", got, want)
	}
}

func TestParallelismGivesEnoughThreads(t *testing.T) {
	fleet := model.Fleet{Devices: []model.Device{{CPU: 8, Memory: model.GiB}, {CPU: 8, Memory: model.GiB, Speed: 0.25}}}
	job := model.Job{Operators: []model.Operator{
		{Name: "in", Rate: 100, Selectivity: 1},
		{Name: "slow", Inputs: []string{"in"}, Work: 3 * time.Millisecond},     // 1.2 threads on the slow device
		{Name: "blocked", Inputs: []string{"in"}, Wait: 40 * time.Millisecond}, // 4 threads anywhere
	}}
	want := map[string]int{"in": 1, "slow": 2, "blocked": 5}
	if got := Parallelism(fleet, job); !maps.Equal(got, want) {
		t.Errorf("parallelism = %v, want %v", got, want)
	}
}

func TestNeedsAddUpAlikeInAnyOrder(t *testing.T) {
	a, b, c := exactAmount(0.1), exactAmount(0.2), exactAmount(0.3)
	if (a+b)+c != a+(b+c) || exactAmount(0) == 0 || math.Abs(a-0.1) > 0.001 {
		t.Errorf("amounts = %v, %v, %v and, for nothing, %v", a, b, c, exactAmount(0))
	}
}
