package profile

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// A usage is the body of a note, as the Java class Probe writes it. It has one of CPU, Emitted, Anchors, Memory, Held,
// Classes and State.
type usage struct {
	CPU     *time.Duration `json:"cpu_ns"`     // of one call of the operator's code
	Blocked time.Duration  `json:"blocked_ns"` // in that call
	From    string         `json:"from"`       // the input of its tuple; empty for a tick and for a spout
	Key     string         `json:"key"`
	Emitted *model.Bytes   `json:"emitted_bytes"` // of one tuple that some bolt reads
	Anchors *int           `json:"anchors"`       // the tuple trees that such a tuple is in
	Memory  *model.Bytes   `json:"memory"`        // that the instance keeps alive
	Held    *holding       `json:"held"`

	Classes map[string]string `json:"classes"` // of the values in a spout's tuple, by field
	State   *stateNote        `json:"state"`
}

// A tally sums one operator's notes and, for a source, its samples.
type tally struct {
	account
	bytes             model.Bytes
	anchored, anchors int            // tuples that it emitted, and the sum of their trees
	from              map[string]int // tuples, by input
	keys              map[string]*keyCount
	readings          map[wire.ReadingID]*account
	tasks             map[int]*instance
	held              holding // of all outputs
	heldForTicks      int     // tuples
	emitting          emitting
	classes           fieldClasses
	state             *stateNote // of all instances; nil if none was looked at

	lost     int             // readings that were not finished
	underWay time.Duration   // the sum of the others' latencies
	ends     []time.Duration // when those ended
}

// A keyCount is how many tuples had one key. A reading may bring it many times, as when that goes round a loop.
type keyCount struct {
	tuples   int
	first    wire.ReadingID
	recurred bool // another reading had it too
}

func (t *tally) countKey(key string, reading wire.ReadingID) {
	if t.keys[key] == nil {
		t.keys[key] = &keyCount{first: reading}
	}
	count := t.keys[key]
	count.tuples++
	count.recurred = count.recurred || reading != count.first
}

// An account is what an operator did for one reading, or for all.
type account struct {
	calls, in, out int
	cpu, blocked   time.Duration
}

type instance struct {
	busy    time.Duration
	emitted int           // since its last call ended
	weights []model.Bytes // the memory that it kept alive, in order of time
}

// tallies returns one for each operator, and the number of all readings that were not finished.
func tallies(t Trial) (all map[string]*tally, lost int, err error) {
	all = map[string]*tally{}
	for _, o := range t.Job.Operators {
		all[o.Name] = &tally{
			from: map[string]int{}, keys: map[string]*keyCount{}, readings: map[wire.ReadingID]*account{}, tasks: map[int]*instance{},
			classes: fieldClasses{},
		}
	}
	for _, n := range t.Notes {
		var u usage
		if err := json.Unmarshal(n.Body, &u); err != nil {
			return nil, 0, fmt.Errorf("reading what task %d used: %w", n.Task, err)
		}
		if sum := all[t.Instances[n.Task].Operator]; sum != nil {
			sum.add(n, u)
		}
	}
	for s := range t.Record.Samples.All() {
		sum := all[s.Source]
		if sum == nil { // The end of a timed window has no source.
			sum = &tally{}
		}
		if s.Outcome == record.Lost {
			lost++
			sum.lost++
		} else {
			sum.underWay += s.End.Since(s.Due)
			sum.ends = append(sum.ends, s.End.Clock)
		}
	}
	return all, lost, nil
}

// active returns the time from a source's first reading to its last. It takes their ends, as with since they may be due long before.
func (t *tally) active() time.Duration {
	if t.ends == nil {
		return 0
	}
	return slices.Max(t.ends) - slices.Min(t.ends)
}

func (t *tally) add(n wire.Note, u usage) {
	if t.readings[n.Reading] == nil {
		t.readings[n.Reading] = &account{}
	}
	if t.tasks[n.Task] == nil {
		t.tasks[n.Task] = &instance{}
	}
	t.enter(u)
	t.readings[n.Reading].enter(u)
	switch task := t.tasks[n.Task]; {
	case u.CPU != nil:
		task.busy += *u.CPU + u.Blocked
		if u.From != "" {
			t.from[u.From]++
			t.countKey(u.Key, n.Reading)
			t.emitting.add(task.emitted)
		}
		task.emitted = 0
	case u.Emitted != nil:
		t.bytes += *u.Emitted
		task.emitted++
	case u.Anchors != nil:
		t.anchored++
		t.anchors += *u.Anchors
	case u.Held != nil:
		t.held.Tuples += u.Held.Tuples
		t.held.Time += u.Held.Time
		if u.Held.OnTick {
			t.heldForTicks += u.Held.Tuples
		}
	case u.Classes != nil:
		t.classes.add(u.Classes)
	case u.State != nil:
		t.state = u.State.merged(t.state)
	case u.Memory != nil:
		task.weights = append(task.weights, *u.Memory)
	}
}

func (a *account) enter(u usage) {
	if u.CPU != nil {
		a.calls++
		a.cpu += *u.CPU
		a.blocked += u.Blocked
	}
	if u.From != "" {
		a.in++
	}
	if u.Emitted != nil {
		a.out++
	}
}

// ratio returns R = Σy / Σx over the readings, and half of its 95% interval as a share
// of R, were they independent draws: 1.96 √Σ(y − Rx)² / Σy.
func (t *tally) ratio(y, x func(*account) float64) (r, margin float64) {
	total := y(&t.account)
	if total == 0 {
		return 0, 0
	}
	r = total / x(&t.account)
	var squares float64
	for _, a := range t.readings {
		residue := y(a) - r*x(a)
		squares += residue * residue
	}
	return r, 1.96 * math.Sqrt(squares) / total
}

func cpuTime(a *account) float64     { return float64(a.cpu) }
func blockedTime(a *account) float64 { return float64(a.blocked) }
func tuplesIn(a *account) float64    { return float64(a.in) }
func tuplesOut(a *account) float64   { return float64(a.out) }

// memory returns the sums of the instances' first weights and of their greatest, and whether any was weighed.
func (t *tally) memory() (first, most model.Bytes, weighed bool) {
	for _, task := range t.tasks {
		if len(task.weights) > 0 {
			first += task.weights[0]
			most += slices.Max(task.weights)
			weighed = true
		}
	}
	return first, most, weighed
}

// emitsOutsideCalls reports whether a bolt emitted for a reading for which Storm never called it.
func (t *tally) emitsOutsideCalls() bool {
	for _, a := range t.readings {
		if a.out > 0 && a.calls == 0 {
			return true
		}
	}
	return false
}

const (
	fullyBusy = 0.9 // of an instance's time
	// manyInFlight is more readings than a job that keeps up has under way, and fewer than Storm's queues hold.
	manyInFlight = 1000
	// fastestRate is the tuples a second from one instance above which noting each takes much of its thread.
	fastestRate = 5000
)

// heldBack says why a spout might have emitted more had the job let it, or returns "".
func (t Trial) heldBack(spout model.Operator, rate float64, sums map[string]*tally) string {
	reached := t.Job.Reached(spout.Name)
	for _, o := range t.Job.Operators {
		if !reached[o.Name] && o.Name != spout.Name {
			continue
		}
		for _, task := range sums[o.Name].tasks {
			if task.busy.Seconds() > fullyBusy*t.Duration.Seconds() {
				return fmt.Sprintf("an instance of %q was never idle", o.Name)
			}
		}
	}
	sum := sums[spout.Name]
	instances := float64(len(sum.tasks))
	inFlight := sum.underWay.Seconds() / t.Duration.Seconds() // This is the mean number of readings, by Little's law.
	queued := inFlight
	if held := t.Record.Held; held != nil { // A reading in a window is in no queue.
		queued -= float64(held.Readings) * held.Wait / model.Millis(t.Duration)
	}
	switch pending := t.MaxPending[spout.Name]; {
	case t.Record.Status == record.Overloaded || sum.lost > 0 || queued > manyInFlight:
		return "its tuples queued up"
	case pending > 0 && inFlight > float64(pending)*instances/2: // Half is enough, as acknowledging takes time too.
		return fmt.Sprintf("it was near its topology.max.spout.pending of %d", pending)
	case rate > fastestRate*instances:
		return "profiling itself slows so fast a spout"
	}
	return ""
}
