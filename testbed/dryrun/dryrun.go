// Package dryrun passes a sample of readings through a job's real operators,
// without computing their results, to learn what the planners need: how many
// tuples each emits, and which keys it gets.
package dryrun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// ListedKeys is the most keys that are listed. More are spread well enough by their hash.
const ListedKeys = 200

// A Mistake is an operator that cannot work on what reaches it.
type Mistake struct {
	Operator string
	Setting  string // the scenario's key that is at fault
	Text     string // with the remedy
}

func (m *Mistake) Error() string { return fmt.Sprintf("operator %q: %s", m.Operator, m.Text) }

// Findings are what a dry run learns of each operator's keys.
type Findings struct {
	Few    planner.Keys       // the keys of each operator that has few, in a fixed order
	Counts map[string]float64 // how many there are; 1 without a key, and perhaps an estimate
}

// Run sets the Selectivity of each real operator, unless it is a filter that has one, and
// its Task.Fields if it has none. All of it holds for the whole feed, however long a trial is.
func Run(fleet model.Fleet, job model.Job) (Findings, error) {
	found := Findings{planner.Keys{}, map[string]float64{}}
	if !job.Computes() && !slices.ContainsFunc(job.Operators, func(o model.Operator) bool { return o.Key != nil }) {
		return found, nil
	}
	feed := newFeed(fleet, job)
	streams, err := feed.sample()
	if err != nil {
		return found, err
	}
	for i := range job.Operators {
		o := &job.Operators[i]
		if o.IsSource() {
			continue
		}
		s := newStep(job, o, streams)
		if err := s.run(streams); err != nil {
			return found, err
		}
		if o.Timed() {
			if selectivity, fits := feed.countWindows(i); fits {
				o.Selectivity = selectivity
			}
		}
		found.Counts[o.Name] = s.in.keyCount(o.Key)
		if few := fewKeys(s.in, o.Key); few != nil {
			found.Few[o.Name] = few
		}
	}
	return found, nil
}

// fewKeys returns the keys of a stream, or nil if the sample may have missed many.
func fewKeys(in stream, fields []string) []planner.Key {
	weights := map[string]float64{}
	for _, t := range in.tuples {
		key := t.key(fields)
		weights[key] += t.weight
		if strings.Contains(key, string(computed)) || len(weights) > ListedKeys {
			return nil
		}
	}
	const (
		leastTuples = 3   // for each key in the sample, on average
		mostMissed  = 1.1 // the estimated keys, over those in the sample
	)
	total := in.weight()
	if fields == nil || total == 0 || len(in.tuples) < leastTuples*len(weights) || in.keyCount(fields) > mostMissed*float64(len(weights)) {
		return nil
	}
	var keys []planner.Key
	inOrder := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) } // 9 before 10
	for _, text := range slices.SortedFunc(maps.Keys(weights), inOrder) {
		// Twelve decimals drop the error of summing.
		keys = append(keys, planner.Key{Text: text, Share: math.Round(weights[text]/total*1e12) / 1e12})
	}
	return keys
}

// Sizes of samples, in readings.
const (
	usualSample   = 2000   // of each synthetic source
	largestSample = 20_000 // of all synthetic sources together, and of one window over all sources
	countedSample = 60_000 // of all the stretches of recordings in which windows are counted

	mostStretches = 50 // of a recording
	fewestCycles  = 3  // of windows or bursts, in a stretch of synthetic readings
)

// A feed draws samples from a job's sources.
type feed struct {
	job     model.Job
	sensors []workloads.Sensor
	labels  []string // fields whose numbers are no measurements
	checks  *rand.Rand
}

func newFeed(fleet model.Fleet, job model.Job) *feed {
	f := &feed{job: job, labels: []string{model.SensorField}, checks: rand.New(rand.NewPCG(1, 0))}
	// A recording gets one device, since each would read through all of its rows, and it does not matter which sends a row.
	fed := model.Job{Operators: slices.Clone(job.Operators)}
	for i, o := range fed.Operators {
		f.labels = append(f.labels, o.Key...)
		if o.Feed.Trace != nil {
			fed.Operators[i].At = map[string]float64{fleet.Devices[0].Name: 1}
		}
	}
	f.sensors = workloads.Sensors(fleet, fed, 1)
	return f
}

// sample returns a sample of each source that stands for all that it ever sends.
func (f *feed) sample() (map[string]stream, error) {
	sources := 0.0
	for _, o := range f.job.Operators {
		if o.IsSource() {
			sources++
		}
	}
	streams := map[string]stream{}
	for i, sensor := range f.sensors {
		source := f.job.Operators[sensor.Source]
		sensor, rows, err := sensor.Sampled()
		if err != nil {
			return nil, err
		}
		readings := max(float64(rows), min(usualSample, largestSample/sources))
		if rows > 0 {
			readings = math.Ceil(readings/float64(rows)) * float64(rows) // whole laps
		}
		count := int(max(1, math.Round(readings*sensor.Rate/source.Rate)))
		s := streams[source.Name]
		s.origin = originOf(source, rows)
		if err := f.take(&s, sensor, strconv.Itoa(i), func(r workloads.Reading) bool { return r.N < count }); err != nil {
			return nil, err
		}
		tuples := s.tuples[len(s.tuples)-count:]
		for n := range tuples {
			tuples[n].weight = sensor.Rate / float64(count)
			if rows > 0 { // a row is the same reading in every lap
				tuples[n].row = fmt.Sprint(i, "/", n%rows)
			}
		}
		streams[source.Name] = s
	}
	return streams, nil
}

// countWindows returns the selectivity of the timed aggregate at a position, as counted in whole windows
// of the feed. It reports false if they are too large for that. The operators before it have had their dry run.
func (f *feed) countWindows(position int) (selectivity float64, fits bool) {
	job := model.Job{Operators: slices.Clone(f.job.Operators[:position+1])} // A step writes to its operator.
	streams := f.stretches(job)
	if streams == nil {
		return 0, false
	}
	for i := range job.Operators {
		o := f.job.Operators[i]
		if o.IsSource() {
			continue
		}
		s := newStep(job, &o, streams)
		s.counting = true
		if s.run(streams) != nil { // Too little of these stretches reaches the operator.
			return 0, false
		}
		if i == position && len(s.in.tuples) > 0 && !s.in.partial {
			return rounded(float64(len(streams[o.Name].tuples)) / float64(len(s.in.tuples))), true
		}
	}
	return 0, false
}

// stretches returns all that the sources send in some whole windows of a job's last operator, or nil if that is too much.
// The stretches lie all over any recording, and follow each other in the sample.
func (f *feed) stretches(job model.Job) map[string]stream {
	window := job.Operators[len(job.Operators)-1].Task.Window.Time
	rate := 0.0
	cycle := window // the longest window or period of bursts
	for _, o := range job.Operators {
		rate += o.Rate
		cycle = max(cycle, o.Feed.Burst.Every)
		if o.Timed() {
			cycle = max(cycle, o.Task.Window.Time)
		}
	}
	perCycle := rate * cycle.Seconds()
	if perCycle > largestSample {
		return nil
	}
	cycles := min(max(fewestCycles, math.Ceil(usualSample/perCycle)), math.Floor(largestSample/perCycle)) // in each stretch
	count := 1
	if slices.ContainsFunc(job.Operators, func(o model.Operator) bool { return o.Feed.Trace != nil }) {
		cycles = math.Ceil(largestSample / mostStretches / perCycle)
		count = int(min(mostStretches, countedSample/(cycles*perCycle)))
	}
	span := time.Duration(cycles*float64(cycle) + float64(window-1)).Truncate(window)

	streams := map[string]stream{}
	for i, sensor := range f.sensors {
		source := f.job.Operators[sensor.Source]
		s := streams[source.Name]
		for n := 0; n < count && sensor.Source < len(job.Operators); n++ {
			before := len(s.tuples)
			within := func(r workloads.Reading) bool { return r.Due < span && r.N < countedSample }
			if f.take(&s, sensor.From(offsetOf(source, n)), fmt.Sprint(i, "/", n), within) != nil {
				return nil // A row that cannot be read is reported when it is replayed.
			}
			for k := before; k < len(s.tuples); k++ {
				s.tuples[k].due += time.Duration(n) * span
			}
		}
		streams[source.Name] = s
	}
	return streams
}

// offsetOf returns where the n-th stretch of a recording starts. Multiples of the golden ratio spread any number of them evenly.
func offsetOf(source model.Operator, n int) time.Duration {
	if source.Feed.Trace == nil {
		return 0
	}
	_, share := math.Modf(float64(n) * math.Phi)
	return time.Duration(share * float64(source.Feed.Trace.Rows) / source.Rate * float64(time.Second))
}

// take adds a sensor's readings to a stream for as long as they are wanted. Their names start with the prefix.
func (f *feed) take(s *stream, sensor workloads.Sensor, prefix string, wanted func(workloads.Reading) bool) error {
	quality := f.job.Quality
	known := map[string]value{} // the last number in each field
	renumber := spreadSensors(f.job.Operators[sensor.Source].Feed)
	for r, err := range sensor.Readings() {
		if err != nil {
			return err
		}
		if !wanted(r) {
			break
		}
		t := tuple{reading: fmt.Sprint(prefix, "/", r.N), due: r.Due, weight: 1}
		if err := json.Unmarshal(r.Body, &t.values); err != nil {
			return err
		}
		renumber(t)
		imputes := quality.Runs("imputation") && (quality.Share == nil || f.checks.Float64() < *quality.Share)
		for field, v := range t.values {
			_, isNumber := v.number()
			if isNumber {
				known[field] = v
			} else if imputes && v == null && known[field] != "" {
				t.values[field] = known[field]
			}
			if isNumber && !slices.Contains(f.labels, field) && !slices.Contains(s.measures, field) {
				s.measures = append(s.measures, field)
			}
		}
		s.tuples = append(s.tuples, t)
	}
	slices.Sort(s.measures)
	return nil
}

// spreadSensors returns a function that renumbers a reading's synthetic sensor. They take turns, so a sample
// of many would see only the lowest numbers. A stride without a common divisor gives each a number of its own.
func spreadSensors(feed model.Feed) func(tuple) {
	if feed.Trace != nil || feed.Keys <= ListedKeys {
		return func(tuple) {}
	}
	keys := int64(feed.Keys)
	stride := int64(float64(keys) / math.Phi)
	for model.GCD(stride, keys) != 1 {
		stride++
	}
	return func(t tuple) {
		number, _ := t.values[model.SensorField].number() // Injected faults leave this field alone.
		t.values[model.SensorField] = value(strconv.FormatInt(int64(number)*stride%keys, 10))
	}
}
