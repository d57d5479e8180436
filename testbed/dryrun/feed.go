package dryrun

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// Sizes of samples, in readings.
const (
	usualSample   = 2000   // of each synthetic source
	largestSample = 20_000 // of all synthetic sources together, and of one window over all sources
	countedSample = 60_000 // of all the stretches of recordings in which windows are counted
	mostStretches = 50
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
	// Which device sends a recording's row plays no part here, and each would read through them all.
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

// scattered returns a sample of each source that stands for all that it ever sends.
func (f *feed) scattered() (map[string]stream, error) {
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
	job := model.Job{Operators: slices.Clone(f.job.Operators[:position+1])} // steps write to their operators
	streams, err := f.stretches(job)
	if streams == nil || err != nil { // the replay tells of a row that cannot be read
		return 0, false
	}
	for i := range job.Operators {
		o := f.job.Operators[i]
		if o.IsSource() {
			continue
		}
		s := newStep(job, &o, streams)
		s.counting = true
		if streams[o.Name], err = s.run(); err != nil { // too little of these stretches reaches it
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
func (f *feed) stretches(job model.Job) (map[string]stream, error) {
	window := job.Operators[len(job.Operators)-1].Task.Window.Time
	rate, cycle, recorded := 0.0, window, false
	for _, o := range job.Operators {
		rate, cycle, recorded = rate+o.Rate, max(cycle, o.Feed.Burst.Every), recorded || o.Feed.Trace != nil
		if o.Timed() {
			cycle = max(cycle, o.Task.Window.Time)
		}
	}
	perCycle := rate * cycle.Seconds()
	if perCycle > largestSample {
		return nil, nil
	}
	cycles, count := min(max(3, math.Ceil(usualSample/perCycle)), math.Floor(largestSample/perCycle)), 1
	if recorded {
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
			if err := f.take(&s, sensor.From(offsetOf(source, n)), fmt.Sprint(i, "/", n), within); err != nil {
				return nil, err
			}
			for k := before; k < len(s.tuples); k++ {
				s.tuples[k].due += time.Duration(n) * span
			}
		}
		streams[source.Name] = s
	}
	return streams, nil
}

// offsetOf returns where in a source's recording its n-th stretch starts. Multiples of the golden ratio spread any number of them evenly.
func offsetOf(source model.Operator, n int) time.Duration {
	if source.Feed.Trace == nil {
		return 0
	}
	_, share := math.Modf(float64(n) * math.Phi)
	return time.Duration(share * float64(source.Feed.Trace.Rows) / source.Rate * float64(time.Second))
}

// take adds a sensor's readings to a stream for as long as they are wanted. Their names start with the prefix.
func (f *feed) take(s *stream, sensor workloads.Sensor, prefix string, wanted func(workloads.Reading) bool) error {
	quality, known := f.job.Quality, map[string]value{}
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
	if feed.Trace != nil || feed.Keys <= listedKeys {
		return func(tuple) {}
	}
	keys := int64(feed.Keys)
	stride := int64(float64(keys) / math.Phi)
	for new(big.Int).GCD(nil, nil, big.NewInt(stride), big.NewInt(keys)).Int64() != 1 {
		stride++
	}
	return func(t tuple) {
		number, _ := t.values[model.SensorField].number() // no fault spoils it
		t.values[model.SensorField] = value(strconv.FormatInt(int64(number)*stride%keys, 10))
	}
}
