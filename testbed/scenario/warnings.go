package scenario

import (
	"fmt"
	"slices"
	"strings"

	"fogstorm/planner/model"
)

// heavyLoss is the packet loss from which TCP's retransmissions, of 200 ms or
// more each, reach the median and not just the tail.
const heavyLoss = 0.1

// surprises lists what is legal but probably not meant. It looks at the
// scenario and not at its file, so the resolved form has the same warnings.
func (s *Scenario) surprises() []string {
	return slices.Concat(s.deviceSurprises(), s.linkSurprises(), s.jobSurprises(), s.taskSurprises(), s.edgeSurprises(), s.guessSurprises(), s.eventSurprises())
}

func (s *Scenario) deviceSurprises() (warnings []string) {
	var decimal, fast []model.Device
	for _, d := range s.Fleet.Devices {
		if d.Memory%1e6 == 0 && d.Memory%model.MiB != 0 {
			decimal = append(decimal, d)
		}
		if d.Speed > 1 {
			fast = append(fast, d)
		}
	}
	if len(fast) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s%s has a speed above 1: its cap is raised, but no tuple is processed faster than on the host, so latency is overstated",
			quote(fast[0].Name), andMore(len(fast)-1, "device")))
	}
	if len(decimal) > 0 {
		d := decimal[0]
		warnings = append(warnings, fmt.Sprintf("the memory of %s%s is in powers of 1000: %dMB is %.1fMiB; write MiB or GiB for powers of 1024",
			quote(d.Name), andMore(len(decimal)-1, "device"), d.Memory/1e6, d.Memory.MiB()))
	}
	return warnings
}

func (s *Scenario) linkSurprises() (warnings []string) {
	_, open := s.linksWhere(func(model.Link) bool { return true })
	switch where, count := s.linksWhere(func(l model.Link) bool { return l.Delay == 0 && l.Trace == nil }); count {
	case 0:
	case open:
		warnings = append(warnings, "no link has a delay, so distance plays no part; set network.delay")
	default:
		warnings = append(warnings, "there is no delay "+where+", though other links have one; set network.delay, or add a link")
	}
	if where, count := s.linksWhere(func(l model.Link) bool { return l.Jitter > l.Delay }); count > 0 {
		warnings = append(warnings, "jitter is above the delay "+where+"; no packet can arrive early, so the mean delay will be higher than declared")
	}
	if where, count := s.linksWhere(func(l model.Link) bool { return l.Loss >= heavyLoss }); count > 0 {
		warnings = append(warnings, fmt.Sprintf("loss is %v%% or more %s; expect retransmissions to decide the latency", heavyLoss*100, where))
	}
	if where, count := s.linksWhere(func(l model.Link) bool { return l.Trace != nil && l.Jitter > 0 }); count > 0 {
		warnings = append(warnings, "jitter is added to the trace "+where+", which varies already; set jitter: 0ms there to replay it as it was recorded")
	}
	for a, row := range s.Fleet.Links {
		if cutOff := len(row) > 1 && len(slices.DeleteFunc(slices.Clone(row), func(l model.Link) bool { return l.Blocked })) == 1; cutOff {
			return append(warnings, quote(s.Fleet.Devices[a].Name)+" can talk to no other device; leave it out, or give it a link with a delay and blocked: false")
		}
	}
	return warnings
}

// linksWhere counts the unblocked links that match, and says in a few words which they are.
func (s *Scenario) linksWhere(match func(model.Link) bool) (where string, count int) {
	for a, from := range s.Fleet.Devices {
		for b, to := range s.Fleet.Devices {
			if a == b || s.Fleet.Links[a][b].Blocked || !match(s.Fleet.Links[a][b]) {
				continue
			}
			if count++; count == 1 {
				where = fmt.Sprintf("from %s to %s", quote(from.Name), quote(to.Name))
			}
		}
	}
	return where + andMore(count-1, "link"), count
}

func (s *Scenario) jobSurprises() (warnings []string) {
	for _, o := range s.Job.Operators {
		if batches := o.Rate * s.Run.Duration.Seconds() / float64(o.Batch); o.IsSource() && !o.Own && batches < float64(len(o.At)) {
			warnings = append(warnings, fmt.Sprintf("some sensors of %s may send nothing in a trial of %v; raise its rate or run.duration, or lower its batch",
				quote(o.Name), s.Run.Duration))
		}
		for _, placement := range s.Run.Placements {
			if device, found := strings.CutPrefix(placement, onDevice); found && !o.Allows(device) {
				warnings = append(warnings, fmt.Sprintf("placement %s puts %s where its only or forbid does not allow it", quote(placement), quote(o.Name)))
			}
		}
	}
	return warnings
}

func andMore(n int, noun string) string {
	switch {
	case n < 1:
		return ""
	case n == 1:
		return " (and 1 more " + noun + ")"
	}
	return fmt.Sprintf(" (and %d more %ss)", n, noun)
}
