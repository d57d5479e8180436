package reports

import (
	"fmt"
	"slices"
)

// ruleRecovery holds every event of every repeat to the limit. Falling behind for a
// while is what an event is expected to cause, so an overloaded trial is judged like any other.
func (j judge) ruleRecovery(f *Finding) (Ruling, string) {
	p, limit := j.result, f.Limit/1000
	if len(p.Events) == 0 {
		return CannotTell, "the scenario has no events to recover from; add some, or drop the requirement"
	}
	var late, open []EventCost // one of each trial that has any
	trials, unsettled := p.counted(), p.unsettled(j.Run).text
	for _, t := range trials {
		if i := slices.IndexFunc(t.Events, func(c EventCost) bool { return c.disturbed > limit }); i >= 0 {
			late = append(late, t.Events[i])
		}
		if i := slices.IndexFunc(t.Events, func(c EventCost) bool { return !c.Seconds.Finite() }); i >= 0 {
			open = append(open, t.Events[i])
		}
	}
	switch {
	case len(trials) < 2:
		f.repeats = FewestRepeats
		return CannotTell, "one repeat does not show how recovery varies"
	case len(late) > 0:
		why := fmt.Sprintf("in %d of %d repeats it had not recovered within the limit of %s; in one it was still disturbed %.1f s after the event at %g s (%s)",
			len(late), len(trials), f.limitText(), late[0].disturbed, late[0].After, late[0].Text)
		if 2*len(late) >= len(trials) {
			return Fail, why
		}
		f.repeats = 2 * len(trials)
		return CannotTell, why
	case len(open) > 0 && open[0].Recovery == NotRecovered:
		return CannotTell, fmt.Sprintf("it was not seen to recover from the event at %g s (%s), but the next event or the end came too soon to judge the limit of %s; leave over %g s after it",
			open[0].After, open[0].Text, f.limitText(), limit+showSeconds)
	case len(open) > 0:
		return CannotTell, fmt.Sprintf("its recovery from the event at %g s (%s) is unknown; %s", open[0].After, open[0].Text, unknownRecovery)
	case j.notTheJob() != "":
		return CannotTell, j.notTheJob()
	case unsettled != "":
		return CannotTell, j.unsettled(f)
	case p.Drawn:
		return CannotTell, "these draws of Storm's recovered in time, but an event may hit another draw harder, and that is not predicted; validate a plan"
	}
	return Pass, fmt.Sprintf("the slowest recovery in %d repeats took %s, within the limit of %s", len(trials), f.text(f.Measured), f.limitText())
}
