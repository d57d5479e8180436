package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// sureErrors is by how many standard errors a load must be above 100% to count as an overload: chance does that once in a thousand.
const sureErrors = 3.1

// Loads find the work that comes to each task's thread in the long run. They multiply what a reading was seen to cost
// by its source's declared rate, so a trial that happened to get few readings does not hide an overload.
type loads struct {
	round   Round
	free    map[int]time.Duration // when each task last ended a span
	origins map[stream]*origin
	windows []time.Duration // the lengths of the timed ones, the longest first
}

// A stream is the readings of one source, or the ticks at which a timed window of some length is the longest that ends.
type stream struct {
	source string
	window time.Duration
}

// An origin sums the seconds for which its finished readings kept each task busy, and their squares.
type origin struct {
	readings      float64
	sums, squares map[int]float64
}

func newLoads(r Round) loads {
	l := loads{round: r, free: map[int]time.Duration{}, origins: map[stream]*origin{}}
	for _, o := range r.Job.Operators {
		if o.Timed() && !slices.Contains(l.windows, o.Task.Window.Time) {
			l.windows = append(l.windows, o.Task.Window.Time)
		}
	}
	slices.Sort(l.windows)
	slices.Reverse(l.windows)
	return l
}

// busy returns how long a span kept its thread from other tuples. If its tuple was waiting
// already, that includes Storm's own time since the last span. A task's spans must come in order.
func (l loads) busy(s wire.Span) time.Duration {
	task, from := s.ID.Task(), s.Started
	if free, seen := l.free[task]; seen && s.Arrived < free && free < from {
		from = free
	}
	l.free[task] = max(l.free[task], s.Ended)
	return s.Ended - from
}

func (l loads) add(s record.Sample, t *tree) {
	from := stream{source: s.Source}
	if s.Source == "" {
		if i := slices.IndexFunc(l.windows, func(length time.Duration) bool { return l.round.Ticks[s.N]%length == 0 }); i >= 0 {
			from.window = l.windows[i]
		}
	}
	o := l.origins[from]
	if o == nil {
		o = &origin{sums: map[int]float64{}, squares: map[int]float64{}}
		l.origins[from] = o
	}
	o.readings++
	for _, w := range t.work {
		o.sums[w.task] += w.busy.Seconds()
		o.squares[w.task] += w.busy.Seconds() * w.busy.Seconds()
	}
}

// pace returns an origin's readings a second, and the variance of their number in a second against its mean.
// That is zero on a schedule, and the size of a batch for random arrivals. A user's own code sets its own pace.
func (l loads) pace(from stream, o *origin) (rate, dispersion float64) {
	if from.window > 0 {
		return l.tickRate(from.window), 0
	}
	seen := o.readings / l.round.Duration.Seconds()
	i := l.round.Job.Index(from.source)
	if i < 0 || !l.round.Job.Operators[i].IsSource() {
		return seen, 0
	}
	switch operator := l.round.Job.Operators[i]; {
	case operator.Own:
		return seen, 1
	case operator.Feed.Arrivals == model.PoissonArrivals:
		return operator.Rate, float64(operator.Batch)
	default:
		return operator.Rate, 0
	}
}

// tickRate returns how often in a second a window of that length ends, and no longer one with it.
func (l loads) tickRate(window time.Duration) float64 {
	const ends = 1000
	alone := 0.0
	for n := range time.Duration(ends) {
		if !slices.ContainsFunc(l.windows, func(other time.Duration) bool { return other > window && (n+1)*window%other == 0 }) {
			alone++
		}
	}
	return alone / ends / window.Seconds()
}

// threads returns the busiest instance of each operator on each device, the busiest of all first.
// There are none with events, or in a part of a cycle, as the round then does not stand for the long run.
func (l loads) threads() []record.ThreadLoad {
	if l.round.Eventful || l.round.Duration < l.round.JobCycle {
		return nil
	}
	busiest := map[Instance]record.ThreadLoad{}
	for task, in := range l.round.Instances {
		t := record.ThreadLoad{Operator: in.Operator, Device: in.Device}
		for from, o := range l.origins {
			rate, dispersion := l.pace(from, o)
			mean := o.sums[task] / o.readings
			variance := max(0, o.squares[task]/o.readings-mean*mean)
			t.Load += rate * mean
			t.Error = math.Hypot(t.Error, rate*math.Sqrt(variance/o.readings))
			t.Variance += rate * (variance + dispersion*mean*mean)
		}
		if t.Load > busiest[in].Load {
			busiest[in] = t
		}
	}
	return slices.SortedFunc(maps.Values(busiest), func(a, b record.ThreadLoad) int { return cmp.Compare(b.Load, a.Load) })
}

func (l loads) overload() string {
	for _, t := range l.threads() {
		if t.Load-sureErrors*t.Error >= 1 {
			return fmt.Sprintf("%v: it needs %.1f%% of its one thread", station{device: t.Device, operator: t.Operator}, 100*t.Load)
		}
	}
	return ""
}

// wander returns how much the wait at a thread that keeps up may grow within the round by chance alone.
// The work that has arrived gains its variance in each second.
func (l loads) wander() time.Duration {
	variance := 0.0
	for _, t := range l.threads() {
		variance = max(variance, t.Variance)
	}
	return time.Duration(sureErrors * math.Sqrt(variance*l.round.Duration.Seconds()) * float64(time.Second))
}
