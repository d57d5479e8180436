package reports

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
	"time"

	"fogstorm/planner/model"
)

// Harm voids a trial if it raised the median, or the p99, by more than both a share and an amount.
const (
	maxMedianHarm   = 0.10
	maxMedianHarmMs = 1.0
	maxP99Harm      = 0.25
	maxP99HarmMs    = 3.0
)

const (
	// leastJudged is the number of results from which a flow is judged on its own, and not only among all.
	leastJudged = 20
	// leastTail is how many readings a tail must have. Of under 300, the p99 is judged by the third slowest.
	leastTail = 3
	// catchUp is the share of its time in which a device is taken to work off what a stall has held up, as at a load of 80%.
	catchUp = 0.2
	// keptStalls is how many of the longest a trial's record lists.
	keptStalls = 10
)

// A Stall is a time in which a device's thread could not have run on one of the hosts' cores.
type Stall struct {
	Start  time.Duration `json:"start_ns"` // on the clock of the trial's stamps, as is End
	End    time.Duration `json:"end_ns"`
	Waited time.Duration `json:"waited_ns"` // of that time, for the core, which another program had
	Late   time.Duration `json:"late_ns"`   // of that time, to be woken, as when a hypervisor had the core
}

func (s Stall) lost() time.Duration { return min(s.Waited+s.Late, s.End-s.Start) }

// Harm is what the host's stalls did to a trial, from the start of its measuring to the end of its drain.
type Harm struct {
	Unshielded string  `json:"unshielded,omitempty"` // why the devices had no shield from other programs, if so
	Waited     float64 `json:"waited_ms"`            // as in a Stall, summed over the cores, as is Late
	Late       float64 `json:"late_ms"`
	Longest    []Stall `json:"longest,omitempty"` // in order of time

	// Each of these is of all readings, or of the flow that came nearest to the limit.
	P50 Shift `json:"p50"`
	P99 Shift `json:"p99"`
}

// A Shift is how far stalls may have raised a percentile.
type Shift struct {
	Source string  `json:"source,omitempty"` // of the flow; "" for all readings, or for windows
	From   float64 `json:"from_ms"`          // with the stalls taken off each reading that they met
	To     float64 `json:"to_ms"`            // as measured
}

// Rise returns the shift in ms.
func (s Shift) Rise() float64 { return max(0, s.To-s.From) }

// ofLimit returns the rise as a multiple of what is allowed: a share of the percentile or an amount, whichever is more.
func (s Shift) ofLimit(share, ms float64) float64 { return s.Rise() / max(share*s.From, ms) }

// AssessHarm weighs stalls by the samples whose way they met. It takes the stalled time off each
// sample, and compares the percentiles with and without. A sample that is slow but met no stall stays as slow.
func AssessHarm(samples iter.Seq[Sample], stalls []Stall, start time.Duration) *Harm {
	line := newStallLine(stalls)
	type flow struct {
		source string
		sink   int // 0 in a job with one
	}
	all, flows := &harmTally{}, map[flow]*harmTally{}
	of := func(f flow) *harmTally {
		if flows[f] == nil {
			flows[f] = &harmTally{}
		}
		return flows[f]
	}
	for s := range samples {
		if s.Outcome == Done {
			all.add(line, s.Due.Clock, s.End.Clock)
		}
		if s.Outcome == Done && len(s.Sinks) == 0 {
			of(flow{source: s.Source}).add(line, s.Due.Clock, s.End.Clock)
		}
		for _, at := range s.Sinks {
			if !at.Lost {
				of(flow{s.Source, at.Sink}).add(line, s.Due.Clock, at.End)
			}
		}
	}

	h := summarizeStalls(stalls, start)
	h.P50, h.P99 = all.shifts("")
	inOrder := func(a, b flow) int { return cmp.Or(cmp.Compare(a.source, b.source), a.sink-b.sink) }
	for _, f := range slices.SortedFunc(maps.Keys(flows), inOrder) {
		if flows[f].measured.Count() >= leastJudged {
			h.keepWorst(flows[f].shifts(f.source))
		}
	}
	return h
}

func summarizeStalls(stalls []Stall, start time.Duration) *Harm {
	stalls = slices.DeleteFunc(slices.Clone(stalls), func(s Stall) bool { return s.End < start })
	h := &Harm{}
	for _, s := range stalls {
		h.Waited += model.Millis(s.Waited)
		h.Late += model.Millis(s.Late)
	}
	slices.SortFunc(stalls, func(a, b Stall) int { return cmp.Compare(b.lost(), a.lost()) })
	h.Longest = slices.SortedFunc(slices.Values(stalls[:min(len(stalls), keptStalls)]), byStart)
	return h
}

func byStart(a, b Stall) int { return cmp.Compare(a.Start, b.Start) }

// keepWorst keeps each shift if it is nearer to its limit than any so far.
func (h *Harm) keepWorst(p50, p99 Shift) {
	if p50.ofLimit(maxMedianHarm, maxMedianHarmMs) > h.P50.ofLimit(maxMedianHarm, maxMedianHarmMs) {
		h.P50 = p50
	}
	if p99.ofLimit(maxP99Harm, maxP99HarmMs) > h.P99.ofLimit(maxP99Harm, maxP99HarmMs) {
		h.P99 = p99
	}
}

// A harmTally holds some samples' latencies.
type harmTally struct {
	measured  Distribution
	unstalled Distribution // less the stalls that each met
	unqueued  Distribution // less also the backlog that earlier stalls may have left, which is a bound, and only fit for the tail
}

func (t *harmTally) add(line stallLine, due, end time.Duration) {
	unstalled := end - due - (line.lostUntil(end) - line.lostUntil(due))
	t.measured.Add(model.Millis(end - due))
	t.unstalled.Add(model.Millis(max(0, unstalled)))
	t.unqueued.Add(model.Millis(max(0, unstalled-line.backlogAt(due))))
}

// shifts returns those of the median and the p99. They are zero if there are too few samples.
func (t *harmTally) shifts(source string) (p50, p99 Shift) {
	n := t.measured.Count()
	if n < leastTail {
		return Shift{}, Shift{}
	}
	tail := min(0.99, 1-(leastTail-0.5)/float64(n))
	p50 = Shift{source, float64(t.unstalled.Quantile(0.5)), float64(t.measured.Quantile(0.5))}
	p99 = Shift{source, float64(t.unqueued.Quantile(tail)), float64(t.measured.Quantile(tail))}
	return p50, p99
}

// shielded reports whether the host was watched, and its devices won its cores against other programs.
func (h *Harm) shielded() bool { return h != nil && h.Unshielded == "" }

// fault says why the harm makes its trial void, or returns "".
func (h *Harm) fault() string {
	if h == nil {
		return ""
	}
	cause := "other programs kept the devices waiting for the host's cores"
	if h.Late > h.Waited {
		cause = "the host woke the devices late, as when a hypervisor takes its cores"
	}
	if h.Waited >= h.Late && h.Unshielded != "" {
		cause += ", with no shield against them"
	}
	say := func(name string, s Shift, share, ms float64) string {
		if s.Source != "" {
			name += " of a flow from " + s.Source
		}
		return fmt.Sprintf("%s, which may have raised the %s from %.1f to %.1f ms (the limit is %s and %g ms)", cause, name, s.From, s.To, Figure(share).percent(), ms)
	}
	switch {
	case h.P50.ofLimit(maxMedianHarm, maxMedianHarmMs) > 1:
		return say("median", h.P50, maxMedianHarm, maxMedianHarmMs)
	case h.P99.ofLimit(maxP99Harm, maxP99HarmMs) > 1:
		return say("p99", h.P99, maxP99Harm, maxP99HarmMs)
	}
	return ""
}

// rises returns how far the median and the p99 may have been raised, in a table's words.
func (h *Harm) rises() string {
	if h == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f, %.1f ms", h.P50.Rise(), h.P99.Rise())
}

// harmSentence says, after a space, how far stalls may have raised the trials that count. It is "" unless all were watched.
func (s *Summary) harmSentence() string {
	var median, p99 float64
	watched := false
	for _, p := range s.Placements {
		for _, t := range p.counted() {
			if t.Harm == nil && t.Status == OK {
				return ""
			} else if t.Status == OK {
				median, p99, watched = max(median, t.Harm.P50.Rise()), max(p99, t.Harm.P99.Rise()), true
			}
		}
	}
	if !watched {
		return ""
	}
	return fmt.Sprintf(" The host's stalls added about %.1f ms to a median at worst, and %.1f ms to a p99.", median, p99)
}

// A stallLine is the stalls of all cores, joined where they overlap, in order of time.
// A reading's way leads over several cores, so each is taken to hold up all readings.
type stallLine []stretch

// A stretch is a time of which a part is lost, evenly.
type stretch struct {
	start, end, lost time.Duration
	lostBefore       time.Duration // in all earlier stretches
	backlogBefore    time.Duration // at its start
}

func newStallLine(stalls []Stall) (line stallLine) {
	for _, s := range slices.SortedFunc(slices.Values(stalls), byStart) {
		switch n := len(line); {
		case s.lost() <= 0:
		case n > 0 && s.Start < line[n-1].end:
			last := &line[n-1]
			last.end = max(last.end, s.End)
			last.lost = min(last.lost+s.lost(), last.end-last.start)
		default:
			line = append(line, stretch{s.Start, s.End, s.lost(), line.lostUntil(s.Start), line.backlogAt(s.Start)})
		}
	}
	return line
}

// latest returns the last stretch to start before a time, and how much of it is lost by then.
func (l stallLine) latest(at time.Duration) (s stretch, lost time.Duration) {
	i := sort.Search(len(l), func(i int) bool { return l[i].start >= at })
	if i == 0 {
		return stretch{}, 0
	}
	s = l[i-1]
	return s, time.Duration(float64(s.lost) * min(1, float64(at-s.start)/float64(s.end-s.start)))
}

// lostUntil returns all the time that is lost before a time.
func (l stallLine) lostUntil(at time.Duration) time.Duration {
	s, lost := l.latest(at)
	return s.lostBefore + lost
}

// backlogAt returns the wait that stalls may have left for a reading that is due at a time.
// It grows with the time lost, and shrinks by catchUp of all other time.
func (l stallLine) backlogAt(at time.Duration) time.Duration {
	s, lost := l.latest(at)
	return max(0, s.backlogBefore+lost-time.Duration(catchUp*float64(at-s.start-lost)))
}
