package testbed

import (
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/reports/record"
)

func castFor(t *testing.T, placements string) (cast, fogify.Stack) {
	t.Helper()
	s := parseWhole(t, `
devices: [{name: n, count: 40, cpu: 0.5, memory: 512MiB}]
network: {delay: 5ms, links: [{from: n-10, to: n-2, delay: 7ms}]}
operators:
  - {name: in, at: n-1, rate: 50/s}
  - {name: heavy, inputs: [in], work: 4ms, memory: 100MiB, only: n-10, deliver: n-2}
run: {repeats: 2, placements: `+placements+`}`)
	e, err := Prepare(t.Context(), s, "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := castOf(e)
	compose, err := c.render(s, "image")
	if err != nil {
		t.Fatal(err)
	}
	stack, err := fogify.ReadStack(t.Context(), compose)
	if err != nil {
		t.Fatal(err)
	}
	for i, d := range stack.Devices {
		if want := fogify.Hostnames(s.Fleet)[s.Fleet.Index(stack.Fleet.Devices[i].Name)]; d.Hostname != want {
			t.Errorf("a host name is %s, and %s in the whole fleet", d.Hostname, want)
		}
	}
	return c, stack
}

func TestOnlyDevicesInUseAreStarted(t *testing.T) {
	c, stack := castFor(t, `["on:n-10"]`)
	if got := stack.Fleet.Names(); !slices.Equal(got, []string{"n-1", "n-2", "n-10"}) {
		t.Fatalf("started %v, want the sensor's, the receiver and the worker's", got)
	}
	if !stack.Devices[0].Idle || !stack.Devices[1].Idle || stack.Devices[2].Idle {
		t.Errorf("idle are %v, want all but n-10", slices.Sorted(maps.Keys(c.idle)))
	}
	if there, back := stack.Fleet.Links[2][1].Delay, stack.Fleet.Links[1][2].Delay; there != 7*time.Millisecond || back != 5*time.Millisecond {
		t.Errorf("n-10 to n-2 takes %v and %v back, want 7ms and 5ms", there, back)
	}
	between(t, "the worker's load", c.load["n-10"].cores, 0.2, 0.3)
	between(t, "its memory", c.load["n-10"].memory, 100*model.MiB, 100*model.MiB)

	// Each of two draws gives two instances a device each.
	c, _ = castFor(t, "[default]")
	between(t, "devices with a Supervisor", 40-len(c.absent)-len(c.idle), 3, 4)
}

func TestSpreadFollowsLoadAndSize(t *testing.T) {
	var stack fogify.Stack
	for _, name := range []string{"light-1", "heavy", "light-2", "light-3", "light-4"} {
		stack.Devices, stack.Fleet.Devices = append(stack.Devices, fogify.Service{}), append(stack.Fleet.Devices, model.Device{Name: name, CPU: 1, Memory: 4 * model.GiB})
	}
	light := load{cores: 0.2}
	loads := map[string]load{"heavy": {0.9, 3 * model.GiB}, "light-1": light, "light-2": light, "light-3": light, "light-4": light}
	for _, c := range []struct {
		name   string
		second docker.Host
		near   map[string]bool
		want   []int
	}{
		{"equal hosts", docker.Host{Cores: 2, Memory: 16 << 30}, nil, []int{0, 1, 0, 0, 0}},
		{"more cores", docker.Host{Cores: 32, Memory: 64 << 30}, nil, []int{1, 1, 1, 1, 1}},
		{"too little memory for the heavy one", docker.Host{Cores: 32, Memory: 2 << 30}, nil, []int{1, 0, 1, 1, 1}},
		{"two that share a wall clock", docker.Host{Cores: 32, Memory: 64 << 30}, map[string]bool{"light-1": true, "light-4": true}, []int{0, 1, 1, 1, 0}},
	} {
		if got := spread(stack, cast{load: loads, near: c.near}, []docker.Host{{Cores: 2, Memory: 16 << 30}, c.second}); !slices.Equal(got, c.want) {
			t.Errorf("%s: hosts = %v, want %v", c.name, got, c.want)
		}
	}
}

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
		if len(checked) != len(idle) || len(pairs) > 2*mostChecks || len(idle) <= 30 && len(pairs) != all {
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
	got := tooFast(conditions(s), func(u, v int) time.Duration { // a has a host of its own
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
