package trial

import (
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

func TestSlowMotionChangesNothingButTheWallTime(t *testing.T) {
	spec := specOf(t, chain+"events: [{after: 4s, link: {between: [a, b], delay: 50ms}}]", "on:b")
	results := map[wire.Slowdown]Result{}
	for _, slowdown := range []wire.Slowdown{1, 8} {
		spec.Seconds = &record.Seconds{}
		onFake(t, spec, func(t *testing.T, f *fake, r *Runner) {
			f.slowdown, r.Slowdown = slowdown, slowdown
			results[slowdown] = mustRun(t, r, spec)
		})
		if got, want := spec.Seconds.Measuring, 10*slowdown.Factor(); math.Abs(got-want) > 0.01 {
			t.Errorf("at a slowdown of %d, measuring took %v s, want %v", slowdown, got, want)
		}
	}
	full, slow := results[1], results[8]
	if got, want := latencies(slow), latencies(full); slow.Status != record.OK || !maps.Equal(got, want) {
		t.Errorf("the slowed trial is %s with the latencies %v, want %v", slow.Status, got, want)
	}
	if got, want := slow.Devices[0].CPU, full.Devices[0].CPU; math.Abs(got-want) > 1e-6 {
		t.Errorf("a slowed device uses %v cores, want the scenario's %v", got, want)
	}
	if got, want := slow.Host.Fleet, full.Host.Fleet/8; math.Abs(got-want) > 1e-6 {
		t.Errorf("the slowed fleet takes %v of the host, want %v", got, want)
	}
}

func TestATrialThatMayBeSlowedEndsWhenTheFleetFillsTheHost(t *testing.T) {
	spec := specOf(t, chain, "on:b")
	for maySlow, seconds := range map[bool]float64{true: fullFor.Seconds(), false: 10} {
		spec.MaySlow, spec.Seconds = maySlow, &record.Seconds{}
		onFake(t, spec, func(t *testing.T, f *fake, r *Runner) {
			f.fleetShare = 0.97
			if result := mustRun(t, r, spec); result.Status != record.Void || math.Abs(spec.Seconds.Measuring-seconds) > 0.01 {
				t.Errorf("the trial is %s after %v s, want it void after %v s", result.Status, spec.Seconds.Measuring, seconds)
			}
		})
	}
}

func TestAServiceThatKeepsItsSpeedIsAFault(t *testing.T) {
	for fault, service := range map[string]wire.Service{
		"":                     {Slowed: true, CPU: 10 * time.Millisecond},
		"keeps its own clock":  {},
		"for 5.0 ms a reading": {Slowed: true, CPU: 100 * time.Millisecond},
	} {
		spec := specOf(t, chain, "on:b")
		spec.Scenario.Job.Operators[1].Own = true
		spec.Scenario.Fleet.Services = []model.Service{{Name: "db", At: "b"}}
		onFake(t, spec, func(t *testing.T, f *fake, r *Runner) {
			f.slowdown, r.Slowdown, f.services = 4, 4, []wire.Service{service}
			if got := mustRun(t, r, spec).SlowFault; !strings.Contains(got, fault) || fault == "" && got != "" {
				t.Errorf("with %+v the fault is %q, want %q", service, got, fault)
			}
		})
	}
}

func TestACapIsRaisedByWhatSlowMotionCosts(t *testing.T) {
	spec := specOf(t, chain, "equality")
	onFake(t, spec, func(t *testing.T, f *fake, r *Runner) {
		f.slowdown, r.Slowdown, r.Calibration = 4, 4, Calibration{Overhead: 1, ExtraPolling: 1}
		result := mustRun(t, r, spec)
		sender, receiver, idle := result.Devices[0], result.Devices[1], result.Devices[2]
		if sender.Allowance <= receiver.Allowance || receiver.Allowance <= 0 || idle.Allowance != 0 {
			t.Errorf("the allowances are %v, %v and %v", sender.Allowance, receiver.Allowance, idle.Allowance)
		}
		if got := f.capped.Devices[0].Cap(); math.Abs(got-1-sender.Allowance) > 1e-9 {
			t.Errorf("the cap is %v, with an allowance of %v", got, sender.Allowance)
		}
		if math.Abs(result.Caps[0].CPU-1) > 1e-9 || math.Abs(sender.CPU+sender.Allowance-idle.CPU) > 1e-9 {
			t.Errorf("the record has the allowance in the cap %v, or in the use %v", result.Caps[0].CPU, sender.CPU)
		}
	})
}

func TestADeviceThatKeptUpOnlyByItsAllowanceIsAFault(t *testing.T) {
	states := specOf(t, chain, "on:b").Scenario.Conditions()
	for load, faulty := range map[record.DeviceLoad]bool{
		{Device: "b", CPU: 0.99, Allowance: 0.04}: true,
		{Device: "b", CPU: 0.97, Allowance: 0.04}: false,
		{Device: "b", CPU: 1.001}:                 false,
	} {
		if fault := allowanceFault(states, []record.DeviceLoad{load}); (fault != "") != faulty {
			t.Errorf("%+v has the fault %q", load, fault)
		}
	}
}
