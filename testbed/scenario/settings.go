package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// defaultThreshold is spelt out, so that a resolved scenario records it.
const defaultThreshold = 0.9

// The limits of a Run.
const (
	maxRepeats  = 1000
	minDuration = 2 * time.Second
	maxDuration = 24 * time.Hour
)

var (
	beta          = quantity{units: noUnit, min: "0", max: "1000000", example: "1"}
	threshold     = quantity{units: fractionUnits, min: "1%", max: "100%", example: "90%"}
	trialDuration = quantity{units: longTimeUnits, min: minDuration.String(), max: fmt.Sprint(maxDuration.Hours(), "h"), example: "10s"}
)

func (p *parser) planner(n *yaml.Node) planner.Params {
	f, _ := p.fields(n, "planner", "alpha", "threshold")
	params := planner.Params{Threshold: defaultThreshold}
	if alpha := time.Duration(0); readRounded(f, "alpha", linkDelay, &alpha) {
		params.Alpha = new(model.Millis(alpha))
	}
	read(f, "threshold", threshold, &params.Threshold)
	return params
}

// run needs the folder, the fleet and the events of s.
func (p *parser) run(n *yaml.Node, s *Scenario) Run {
	run := Run{Placements: []string{"equal-split", "default", "equality", planner.Tuned}, Repeats: 3, Duration: 10 * time.Second, Seed: 1}
	f, _ := p.fields(n, "run", "placements", "repeats", "duration", "seed", "failover", "stock")
	if n := len(s.actions); n > 0 {
		run.Duration = min(s.actions[n-1].after+afterLastEvent, maxDuration)
	}
	if run.Failover = slices.ContainsFunc(s.Events, breaksSomething); f.has("failover") {
		run.Failover = p.flag(f.get("failover"), "failover")
	}
	if f.has("stock") {
		run.Stock = p.flag(f.get("stock"), "stock")
	}
	if f.has("placements") {
		run.Placements = p.placements(f.get("placements"), s)
	}
	readRounded(f, "repeats", count(maxRepeats), &run.Repeats)
	readRounded(f, "duration", trialDuration, &run.Duration)
	if text, ok := p.scalar(f.get("seed"), "seed"); ok {
		var err error
		if run.Seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			p.fail(f.get("seed"), "seed %s is not a whole number from 0 to 2^64-1; write it like 1", quote(text))
		}
	}
	return run
}

// SetDuration changes how long trials measure, and gives the scenario the warnings of a file
// with that duration. Nothing else depends on it. It refuses a duration that would miss an event.
func (s *Scenario) SetDuration(d time.Duration) error {
	if err := s.checkDuration(d); err != nil {
		return err
	}
	s.Run.Duration = d
	s.Warnings = slices.Concat(s.fileWarnings, s.surprises())
	return nil
}

// Check holds a Run that flags have changed to the limits of a scenario file.
func (r Run) Check() error {
	var errs []error
	if len(r.Placements) == 0 {
		errs = append(errs, errors.New("--placements is empty; name at least one"))
	}
	if r.Repeats < 1 || r.Repeats > maxRepeats {
		errs = append(errs, fmt.Errorf("--repeats is %d; give 1 to %d", r.Repeats, maxRepeats))
	}
	if r.Duration < minDuration || r.Duration > maxDuration {
		errs = append(errs, fmt.Errorf("--duration is %v; give %v to %gh", r.Duration, minDuration, maxDuration.Hours()))
	}
	return errors.Join(errs...)
}
