package cluster

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/reports/record"
)

func TestEveryDeviceHasLinksChecked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		idle := make([]bool, rapid.IntRange(2, 300).Draw(t, "devices"))
		workers := rapid.IntRange(1, len(idle)).Draw(t, "workers")
		for i := range idle {
			idle[i] = i >= workers
		}
		pairs, checked := pairsToCheck(idle, rapid.Uint64().Draw(t, "seed")), map[int]bool{}
		for _, p := range pairs {
			if checked[p[0]], checked[p[1]] = true, true; idle[p[0]] && idle[p[1]] {
				t.Fatalf("%v never talk", p)
			}
		}
		if between := slices.DeleteFunc(slices.Clone(pairs), func(p [2]int) bool { return idle[p[1]] }); workers <= 30 && len(between) != workers*(workers-1)/2 {
			t.Fatalf("only %d pairs of the %d workers are checked", len(between), workers)
		}
		all := workers*(workers-1)/2 + workers*(len(idle)-workers)
		if len(checked) != len(idle) || len(pairs) > 2*maxChecks || len(idle) <= 30 && len(pairs) != all {
			t.Fatalf("%d of %d pairs cover %d of %d devices", len(pairs), all, len(checked), len(idle))
		}
	})
}

func TestLinksFasterThanTheirHosts(t *testing.T) {
	s := parse(t, `
network:
  delay: 10ms
  links: [{from: a, to: b, delay: 1ms}, {from: c, to: a, jitter: 8ms}, {between: [a, d], delay: 0ms, blocked: true}, {between: [b, c], delay: 0ms}]
operators: [{name: in, at: a, rate: 1/s}, {name: out, inputs: [in]}]
events: [{after: 3s, link: {from: b, to: a, delay: 2500us}}]`)
	got := tooFast(s.Conditions(), func(u, v int) time.Duration { // a has a host of its own
		if (u == 0) == (v == 0) {
			return 0
		}
		return 3 * time.Millisecond
	})
	want := []record.FastLink{{From: "a", To: "b", Declared: 1, Real: 3}, {From: "b", To: "a", Declared: 2.5, Real: 3}, {From: "c", To: "a", Declared: 2, Real: 3}}
	if !slices.Equal(got, want) {
		t.Errorf("too fast = %v, want %v", got, want)
	}
}
