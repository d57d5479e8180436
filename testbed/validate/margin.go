package validate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"fogstorm/planner"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

// A predictor predicts the placement that a trial had, in a scenario that may differ from the trial's.
type predictor func(s *scenario.Scenario, drawn bool, t record.Trial) (planner.Prediction, error)

// disagreement is how far a prediction may be from the measurement before the margins are called rough.
const disagreement = 0.2

// A knob is something that may get worse in the field. Factors are counted in hundredths.
type knob struct {
	name string
	end  int // the factor at which the search gives up
	set  func(b *baseline, factor float64) scenario.Overrides
}

// turn returns the baseline's scenario at a factor. Its sources stay where they were measured, and it need not fit.
func (k knob) turn(b *baseline, factor float64) (*scenario.Scenario, error) {
	o := k.set(b, factor)
	o.KeepSources = true
	return b.scenario.With(o)
}

const unchanged = 100

var knobs = []knob{
	{"rate", 100 * unchanged, func(_ *baseline, f float64) scenario.Overrides { return scenario.Overrides{RateFactor: &f} }},
	{"delay", 100 * unchanged, func(_ *baseline, f float64) scenario.Overrides { return scenario.Overrides{DelayFactor: &f} }},
	{"cpu", 1, func(b *baseline, f float64) scenario.Overrides {
		return scenario.Overrides{CPUFactor: &f, CPUDevices: b.devices()}
	}},
}

// A baseline is a placement that passed, with the predictor tied to what was measured of it.
type baseline struct {
	scenario *scenario.Scenario
	predict  predictor
	drawn    bool
	layouts  []layout // a plan has one, and each of Storm's draws is one
}

// A layout is where the job ran in a trial.
type layout struct {
	trial   record.Trial
	anchors []anchor
}

// An anchor ties the prediction of one required latency to its measurement, in ms.
type anchor struct {
	record.Finding
	predicted, measured float64
	top                 float64 // of the measurement's interval
}

func (v *Validation) baseline(summary *analysis.Summary) (*baseline, error) {
	result := summary.Placements[0]
	b := &baseline{scenario: v.Scenario, predict: v.predict, drawn: result.Drawn}
	for _, t := range result.Trials {
		if t.Status != record.OK || !b.drawn && len(b.layouts) > 0 {
			continue
		}
		p, err := b.predict(b.scenario, b.drawn, t.Trial)
		if err != nil {
			return nil, err
		} else if len(p.Saturated) > 0 {
			return nil, fmt.Errorf("the placement kept up, but the predictor has it that %s; it is likely close to that limit", p.Saturated[0])
		}
		l := layout{trial: t.Trial}
		for _, f := range summary.Findings() {
			if !f.OnLatency() || f.Interval == nil || f.Flow == (record.Flow{}) && len(summary.Run.Gate.Sinks) > 0 { // then its flows stand for it
				continue
			}
			a := anchor{f, pick(f, p), float64(f.Measured), float64(f.Interval[1])}
			if b.drawn {
				a.measured = float64(t.Quantile(summary.Run, f.Flow, f.Share()))
			}
			if !(a.predicted > 0 && a.measured > 0) {
				return nil, errors.New("too few readings give a result to predict their latency")
			}
			l.anchors = append(l.anchors, a)
		}
		b.layouts = append(b.layouts, l)
	}
	return b, nil
}

// pick returns the prediction of a finding's figure.
func pick(f record.Finding, p planner.Prediction) float64 {
	for _, flow := range p.Flows {
		if flow.Source == f.Source && flow.Sink == f.Sink {
			return flow.Percentile(f.Share())
		}
	}
	switch f.Name {
	case record.RequireP50:
		return p.P50
	case record.RequireP99:
		return p.P99
	}
	return p.Percentile(f.Share())
}

// devices returns those that run some of the job. The others' CPU does not matter.
func (b *baseline) devices() []string {
	return slices.DeleteFunc(b.scenario.Fleet.Names(), func(device string) bool {
		for _, l := range b.layouts {
			for _, shares := range l.trial.Plan.Shares {
				if shares[device] > 0 {
					return false
				}
			}
		}
		return true
	})
}

// disagreements says where the predictor is far from the measurement with nothing changed.
func (b *baseline) disagreements() (notes []string) {
	for i := range b.layouts[0].anchors {
		worst := b.layouts[0].anchors[i]
		for _, l := range b.layouts {
			if l.anchors[i].miss() > worst.miss() {
				worst = l.anchors[i]
			}
		}
		if worst.miss() > disagreement {
			notes = append(notes, fmt.Sprintf("The margins are rough: with nothing changed, the predictor gives a %s of %.1f ms where %.1f ms was measured.",
				worst.Title(), worst.predicted, worst.measured))
		}
	}
	return notes
}

func (a anchor) miss() float64 { return math.Abs(a.predicted/a.measured - 1) }

// expect moves a figure as the prediction has moved: by the same amount or the
// same factor, whichever is worse, since it is not known which kind the predictor's error is.
func (a anchor) expect(from float64, p planner.Prediction) float64 {
	now := pick(a.Finding, p)
	return max(from+(now-a.predicted), from*(now/a.predicted))
}

// A stop is what ends a search.
type stop struct {
	breaks string // as in a Margin; "" if the scenario can go no further
	reason string
}

// try returns nil if every requirement is predicted to hold at the factor, in every layout.
func (b *baseline) try(k knob, factor int, from func(anchor) float64) (*stop, error) {
	s, beyond := k.turn(b, float64(factor)/unchanged)
	if beyond != nil {
		return &stop{reason: beyond.Error()}, nil //nolint:nilerr // the end of the range is an answer
	}
	var worst *stop
	most := 1.0 // of a limit
	for _, l := range b.layouts {
		p, err := b.predict(s, b.drawn, l.trial)
		if err != nil {
			return nil, err
		} else if len(p.Saturated) > 0 {
			return &stop{record.Saturation, p.Saturated[0]}, nil
		}
		for _, a := range l.anchors {
			if used := a.expect(from(a), p) / a.Limit; used > most {
				worst, most = &stop{a.Name, fmt.Sprintf("%s exceeds %.10g ms", a.Title(), a.Limit)}, used
			}
		}
	}
	return worst, nil
}

// search returns the last factor that holds, and what stops the next; nil if
// the knob's end holds. It doubles or halves the factor until something breaks, and then bisects.
func (b *baseline) search(ctx context.Context, k knob, from func(anchor) float64) (holds int, first *stop, err error) {
	holds = unchanged
	for broken := 0; holds != k.end && (first == nil || max(holds-broken, broken-holds) > 1); {
		next := (holds + broken) / 2
		if first == nil && k.end > unchanged {
			next = min(2*holds, k.end)
		}
		at, err := b.try(k, next, from)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, nil, err
		}
		if at == nil {
			holds = next
		} else {
			broken, first = next, at
		}
	}
	return holds, first, nil
}

func (b *baseline) margins(ctx context.Context) ([]record.Margin, error) {
	var margins []record.Margin
	for _, k := range knobs {
		holds, first, err := b.search(ctx, k, func(a anchor) float64 { return a.measured })
		if err != nil {
			return nil, err
		}
		factor := float64(holds) / unchanged
		m := record.Margin{Of: k.name, Factor: record.Unknown, Cautious: record.Unknown, SearchedTo: factor}
		m.Reason = fmt.Sprintf("no limit found as far as %g×", factor)
		if first != nil && first.breaks != "" {
			m.Factor, m.Breaks, m.Reason = record.Figure(factor), first.breaks, first.reason
		} else if first != nil {
			m.Reason += "; beyond, " + first.reason
		}

		if holds, first, err = b.search(ctx, k, func(a anchor) float64 { return a.top }); err != nil {
			return nil, err
		} else if first != nil && first.breaks != "" {
			m.Cautious = record.Figure(holds) / unchanged
		}
		margins = append(margins, m)
	}
	return margins, nil
}
