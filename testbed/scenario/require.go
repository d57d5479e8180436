package scenario

import (
	"slices"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

var (
	latencyLimit  = quantity{units: timeUnits, min: "0.001ms", max: "3600s", example: "150ms"}
	recoveryLimit = quantity{units: longTimeUnits, min: "0s", max: trialDuration.max, example: "15s"}
	// A bare 1 could mean one reading, 1% or all of them.
	lostLimit = quantity{units: percentUnits, min: "0%", max: "100%", example: "0.1%"}
)

var (
	flowLimitKeys = []string{"p50", "p95", "p99", "p99.9", "lost"} // which a sink may set for itself
	jobLimitKeys  = []string{"quality", "recovery"}
)

// flowLimits reads the limits on latency and loss.
func (p *parser) flowLimits(f fields) (r model.Requirements) {
	latency := func(key string) *time.Duration {
		var limit time.Duration
		if !readRounded(f, key, latencyLimit, &limit) {
			return nil
		}
		return &limit
	}
	r.P50, r.P95, r.P99, r.P999 = latency("p50"), latency("p95"), latency("p99"), latency("p99.9")
	if limit, ok := p.number(f.get("lost"), "lost", lostLimit); ok {
		r.Lost = &limit
	}
	return r
}

// sinkRequire reads an operator's own limits. Whether it is a sink is checked with the graph.
func (p *parser) sinkRequire(n *yaml.Node) model.Requirements {
	f, _ := p.fields(n, "a sink's require", flowLimitKeys...)
	return p.flowLimits(f)
}

func (p *parser) require(n *yaml.Node, s *Scenario) model.Requirements {
	f, _ := p.fields(n, "require", slices.Concat(flowLimitKeys, jobLimitKeys)...)
	r := p.flowLimits(f)
	if least, ok := p.number(f.get("quality"), "quality", share); ok {
		r.Quality = &least
	}
	if limit := time.Duration(0); readRounded(f, "recovery", recoveryLimit, &limit) {
		if r.Recovery = &limit; len(s.actions) == 0 && len(p.mistakes) == 0 {
			p.fail(f.get("recovery"), "a recovery time is required, but the scenario has no events to recover from; add events, or remove recovery")
		}
	}
	switch quality := s.Job.Quality; {
	case r.Quality == nil || *r.Quality == 0 || len(p.mistakes) > 0: // the checks may have been faulted
	case len(quality.Checks) == 0:
		p.fail(f.get("quality"), "a share of the readings must be checked, but the scenario has no checks; add quality: {checks: [completeness]}")
	case quality.Share != nil && *quality.Share < *r.Quality:
		p.fail(f.get("quality"), "%s of the readings must be checked, but quality.share fixes %s; change one of them",
			formatPercent(*r.Quality), formatPercent(*quality.Share))
	}
	return r
}

// Limits returns the job's requirements, such as "p99: 150ms", and then its sinks', such as "p99: 20ms for stop".
func (s *Scenario) Limits() []string {
	limits := formatLimits(s.Require)
	for _, o := range s.Job.Operators {
		for _, limit := range formatLimits(o.Require) {
			limits = append(limits, limit+" for "+o.Name)
		}
	}
	return limits
}

// formatLimits returns requirements as a file would have them.
func formatLimits(r model.Requirements) (limits []string) {
	latency := func(key string, limit *time.Duration) {
		if limit != nil {
			limits = append(limits, key+": "+formatTime(*limit))
		}
	}
	latency("p50", r.P50)
	latency("p95", r.P95)
	latency("p99", r.P99)
	latency("p99.9", r.P999)
	if r.Lost != nil {
		limits = append(limits, "lost: "+formatPercent(*r.Lost))
	}
	if r.Quality != nil {
		limits = append(limits, "quality: "+formatPercent(*r.Quality))
	}
	if r.Recovery != nil {
		limits = append(limits, "recovery: "+formatTime(*r.Recovery))
	}
	return limits
}
