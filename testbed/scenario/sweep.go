package scenario

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// A Step is a scenario with one value of a sweep.
type Step struct {
	Setting  string // such as "rate=50"
	Scenario *Scenario
}

// A knob is something that a sweep can turn.
type knob struct {
	quantity
	set func(*Scenario, float64) error
}

var knobs = map[string]knob{
	"rate":  {quantity{units: withUnit(rateUnits, ""), min: readingRate.min, max: readingRate.max, example: "50"}, (*Scenario).setRate},
	"delay": {quantity{units: withUnit(noUnit, "x"), min: "0", max: "1000", example: "2, for twice as long"}, (*Scenario).scaleDelays},
	"beta":  {beta, (*Scenario).setBeta},
}

// withUnit adds a spelling of the base unit.
func withUnit(units map[string]string, unit string) map[string]string {
	units = maps.Clone(units)
	units[unit] = "1"
	return units
}

// Sweep returns a step for each value in "KEY=a,b,c". The devices stay as they are.
func (s *Scenario) Sweep(vary string) ([]Step, error) {
	key, values, _ := strings.Cut(vary, "=")
	k, known := knobs[key]
	if !known || values == "" {
		return nil, fmt.Errorf("cannot vary %s; write rate=40,80 (readings a second, over all sources), delay=0.5,2 (times as long) or beta=0,1", quote(vary))
	}
	var steps []Step
	var errs []error
	for text := range strings.SplitSeq(values, ",") {
		value, err := k.parse(text)
		if err != nil {
			errs = append(errs, fmt.Errorf("--vary: %s %s %w", key, quote(text), err))
			continue
		}
		step := Step{fmt.Sprintf("%s=%g", key, value), s.clone()}
		if slices.ContainsFunc(steps, func(other Step) bool { return other.Setting == step.Setting }) {
			err = errors.New("it is listed twice; keep one")
		} else if err = k.set(step.Scenario, value); err == nil {
			err = step.Scenario.settle()
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--vary %s: %w", step.Setting, err))
		}
		steps = append(steps, step)
	}
	return steps, errors.Join(errs...)
}

// clone copies what a knob may change.
func (s *Scenario) clone() *Scenario {
	c := *s
	c.Job.Operators, c.Fleet.Links = slices.Clone(s.Job.Operators), slices.Clone(s.Fleet.Links)
	for i, row := range c.Fleet.Links {
		c.Fleet.Links[i] = slices.Clone(row)
	}
	return &c
}

// setRate keeps the sources in proportion.
func (s *Scenario) setRate(total float64) error {
	before := 0.0
	for _, o := range s.Job.Operators {
		before += o.Rate
	}
	for i, o := range s.Job.Operators {
		s.Job.Operators[i].Rate = o.Rate / before * total
	}
	return nil
}

// scaleDelays scales jitter too.
func (s *Scenario) scaleDelays(factor float64) error {
	longest, _ := linkDelay.parse(linkDelay.max)
	for _, row := range s.Fleet.Links {
		for i := range row {
			for _, d := range []*time.Duration{&row[i].Delay, &row[i].Jitter} {
				if *d = time.Duration(math.Round(float64(*d) * factor)); float64(*d) > longest {
					return fmt.Errorf("a delay would be %v, and the longest is %s", *d, linkDelay.max)
				}
			}
		}
	}
	return nil
}

func (s *Scenario) setBeta(beta float64) error {
	if q := s.Job.Quality; len(q.Checks) == 0 || q.Share != nil {
		return errors.New("beta changes nothing here; give the scenario quality checks with no fixed share")
	}
	s.Job.Quality.Beta = beta
	return nil
}
