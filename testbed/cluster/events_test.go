package cluster

import (
	"testing"
)

func TestAdaptiveLeavesASlowLink(t *testing.T) {
	summary := measure(t, parse(t, `
network:
  delay: 60ms
  links: [{between: [[a, d], b], delay: 10ms}, {between: [[a, d], c], delay: 15ms}]
operators:
  - {name: in, at: a, rate: 50/s}
  - {name: out, inputs: [in], work: 0.5ms, only: [b, c], deliver: d}
events: [{after: 3s, link: {between: [a, b], delay: 100ms}}]
run: {placements: [tuned, adaptive], repeats: 1, duration: 11s}
`), nil)
	fixed, adaptive := summary.Placements[0], summary.Placements[1]
	between(t, "the fixed plan's median before", float64(fixed.Events[0].BeforeP50), 20, 28)
	between(t, "and afterwards", float64(fixed.Events[0].DuringP50), 110, 120)
	between(t, "adaptive's median afterwards", float64(adaptive.Events[0].AfterP50), 30, 38)
	between(t, "its time to recover", float64(adaptive.Events[0].Seconds), 0.2, 6)
	between(t, "lost", fixed.Lost+adaptive.Lost, 0, 0)
	if fixed.Events[0].Recovery == adaptive.Events[0].Recovery {
		t.Errorf("both placements are %q", fixed.Events[0].Recovery)
	}
	if moves := last(adaptive).Moves; len(moves) != 1 || moves[0].After < 3 {
		t.Errorf("moves = %+v, want one, after the event", moves)
	}
	for s := range last(fixed).Samples.All() { // the event is on time
		if due, slow := s.Due.Since(last(fixed).Start).Seconds(), s.End.Since(s.Due).Seconds() >= 0.11; slow != (due >= 3) && (due > 3.1 || due > 2.8 && due < 2.95) {
			t.Errorf("the reading due at %.3f s took %v", due, s.End.Since(s.Due))
		}
	}
}

func TestEventsChangeCapsLoadsRatesAndCuts(t *testing.T) {
	result := measure(t, parse(t, `
network: {delay: 5ms}
operators:
  - {name: in, at: a, rate: 20/s}
  - {name: out, inputs: [in], work: 6ms, only: b}
events:
  - {after: 2s, cap: {device: b, cpu: 0.25}}
  - {after: 2s, load: {device: c, cpu: 0.3}}
  - {after: 4s, cap: {device: b, cpu: 1}}
  - {after: 4s, load: {device: c, cpu: 0}}
  - {after: 4s, rate: {source: in, rate: 40/s}}
  - {after: 5s, partition: [a]}
  - {after: 5.5s, heal: true}
run: {placements: [equal-split], repeats: 1, duration: 8s}
`), nil).Placements[0]
	trial := last(result)
	t.Logf("the events took effect within %v ms", trial.EventLags)
	between(t, "the median before", float64(result.Events[0].BeforeP50), 11, 16)
	between(t, "the median under a quarter of a core", float64(result.Events[1].BeforeP50), 5+6+7.5, 60)
	between(t, "c's mean load, over a quarter of the time", trial.Devices[2].CPU, 0.07, 0.11)
	between(t, "readings", trial.Samples.Len(), 4*20+4*40-1, 4*20+4*40+1)
	between(t, "lost, as TCP outlasts a short cut", result.Lost, 0, 0)
	for s := range trial.Samples.All() {
		if due, end := s.Due.Since(trial.Start).Seconds(), s.End.Since(trial.Start).Seconds(); due > 5.1 && end < 5.5 {
			t.Errorf("the reading due at %.3f s crossed the partition at %.3f s", due, end)
		}
	}
}
