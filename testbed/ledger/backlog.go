package ledger

import (
	"fmt"
	"time"

	"fogstorm/reports/record"
)

// One trial shows an overload when a wait grows by this share of the time that passes, which is a load
// of 1% over capacity, and by at least minGrowth. Threads' loads and the test over the repeats find slighter ones.
const (
	minSlope  = 0.01
	minGrowth = 50 * time.Millisecond
)

// fullAbove is the share of its periods in which a device with no CPU to spare is paused.
const fullAbove = 0.98

// A station is a place where tuples wait: the link from one device to another,
// or an operator's queue on a device.
type station struct{ device, from, operator string }

func (s station) String() string {
	switch {
	case s.operator != "":
		return fmt.Sprintf("device %s cannot keep up with %s", s.device, s.operator)
	case s.from == s.device:
		return fmt.Sprintf("device %s cannot keep up", s.device)
	}
	return fmt.Sprintf("the link from %s to %s cannot keep up", s.from, s.device)
}

// quarters holds the least wait in each quarter of the measuring. A station
// that keeps up empties now and then, however bursty its load, so its least
// wait stays level.
type quarters [4]struct {
	least  time.Duration
	tuples int
}

// A backlog follows the waits at each station, and the readings that are overdue, through the quarters of the measuring.
type backlog struct {
	round Round
	// Each wait is sorted into a quarter twice: by when it began, which sees slow streams whose tuples
	// get through only in the drain, and by when it ended, which sees those whose later tuples never do.
	least map[station]*[2]quarters

	samples, unended int
	overdue          [4]int // at the end of each quarter
}

func newBacklog(r Round) backlog { return backlog{round: r, least: map[station]*[2]quarters{}} }

func (b *backlog) wait(s station, began, ended time.Duration) {
	waits := b.least[s]
	if waits == nil {
		waits = &[2]quarters{}
		b.least[s] = waits
	}
	for i, at := range []time.Duration{began - b.round.from(), ended - b.round.from()} {
		if at < 0 || at >= b.round.Duration {
			continue
		}
		q := &waits[i][4*at/b.round.Duration]
		if q.tuples == 0 || ended-began < q.least {
			q.least = ended - began
		}
		q.tuples++
	}
}

// add takes a sample, and whether all of its tuples were handled.
func (b *backlog) add(s record.Sample, ended bool) {
	b.samples++
	if !ended && s.Outcome == record.Lost {
		b.unended++
	}
	for quarter := range time.Duration(4) {
		t := b.round.from() + b.round.Duration*(quarter+1)/4
		if s.Due.Clock+b.round.Transit <= t && (s.Outcome == record.Lost || s.End.Clock > t) {
			b.overdue[quarter]++
		}
	}
}

// growth returns how much the least wait rose, if it rose in every quarter; else zero.
func (q quarters) growth() time.Duration {
	total := q[3].least - q[0].least
	for i := range q {
		if q[i].tuples < 2 || i > 0 && q[i].least-q[i-1].least <= total/10 {
			return 0
		}
	}
	return total
}

// overload says where a backlog grew through the measuring, if one did. A wait may also rise for
// much of a cycle and then fall, so if the backlog cleared, this takes a whole cycle in each quarter.
// A wait that grew by no more than chance is that of a queue which wanders.
func (b *backlog) overload(busiest record.DeviceLoad, chance time.Duration) Overload {
	if b.unended == 0 && b.round.Duration < 4*b.round.Cycle {
		return Overload{}
	}
	span := b.round.Duration * 3 / 4 // from the first quarter to the last
	var worst station
	var most time.Duration
	for s, q := range b.least {
		if growth := max(q[0].growth(), q[1].growth()); growth > most {
			worst, most = s, growth
		}
	}
	if most > max(minGrowth, time.Duration(minSlope*float64(span))) && most > chance {
		return Overload{fmt.Sprintf("%v: the wait there grew by %v in %v", worst, most.Round(time.Millisecond), span), worst.String()}
	}
	if (b.unended > 0 && !b.round.Cut || busiest.Throttled > fullAbove) && b.overdueGrew() {
		return Overload{Reason: fmt.Sprintf("the job cannot keep up: its backlog grew throughout, and the busiest device was %s", busiest.Device)}
	}
	return Overload{}
}

// overdueGrew reports whether the readings that were overdue rose in every quarter, to a tenth of them all.
func (b *backlog) overdueGrew() bool {
	before := 0
	for _, overdue := range b.overdue {
		if overdue <= before {
			return false
		}
		before = overdue
	}
	return before*10 >= b.samples
}
