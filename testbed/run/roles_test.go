package run

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/fogify"
	"fogstorm/planner/model"
)

func rolesFor(t *testing.T, placements string) (Roles, fogify.Stack) {
	t.Helper()
	s := parseWhole(t, `
devices: [{name: n, count: 40, cpu: 0.5, memory: 512MiB}]
network: {delay: 5ms, links: [{from: n-10, to: n-2, delay: 7ms}]}
operators:
  - {name: in, at: n-1, rate: 50/s}
  - {name: heavy, inputs: [in], work: 4ms, memory: 100MiB, only: n-10, deliver: n-2}
run: {repeats: 2, placements: `+placements+`}`)
	e, err := Prepare(t.Context(), s, Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	c := RolesOf(e)
	compose, err := c.Compose(s, "image")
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
	c, stack := rolesFor(t, `["on:n-10"]`)
	if got := stack.Fleet.Names(); !slices.Equal(got, []string{"n-1", "n-2", "n-10"}) {
		t.Fatalf("started %v, want the sensor's, the receiver and the worker's", got)
	}
	if !stack.Devices[0].Idle || !stack.Devices[1].Idle || stack.Devices[2].Idle {
		t.Errorf("idle are %v, want all but n-10", slices.Sorted(maps.Keys(c.Idle)))
	}
	if there, back := stack.Fleet.Links[2][1].Delay, stack.Fleet.Links[1][2].Delay; there != 7*time.Millisecond || back != 5*time.Millisecond {
		t.Errorf("n-10 to n-2 takes %v and %v back, want 7ms and 5ms", there, back)
	}
	between(t, "the worker's load", c.Loads["n-10"].Cores, 0.2, 0.3)
	between(t, "its memory", c.Loads["n-10"].Memory, 100*model.MiB, 100*model.MiB)

	// Each of two draws gives two instances a device each.
	c, _ = rolesFor(t, "[default]")
	between(t, "devices with a Supervisor", 40-len(c.Absent)-len(c.Idle), 3, 4)
}

func TestOnlyAnOutageThatNimbusWouldNoticeMakesAStockRun(t *testing.T) {
	for events, want := range map[string]bool{
		"[{after: 5s, stop: b}, {after: 20s, start: b}]": false,
		"[{after: 5s, stop: b}, {after: 50s, start: b}]": true,
		"[{after: 5s, stop: b}]":                         true,
		"[{after: 45s, stop: b}]":                        false, // the trial ends first
	} {
		s := parse(t, `
network: {delay: 5ms}
operators: [{name: source, at: a, rate: 10/s}, {name: sink, inputs: [source], work: 1ms}]
run: {placements: [default], duration: 60s}
events: `+events)
		e, err := Prepare(t.Context(), s, Options{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		compose, err := RolesOf(e).Compose(e.Scenario, "image")
		if told := strings.Contains(string(compose), "FOGSTORM_STOCK"); err != nil || e.Record.Stock != want || told != want {
			t.Errorf("%s: the record says stock %t and the compose file %t (%v), want %t", events, e.Record.Stock, told, err, want)
		}
	}
}
