package workloads

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"

	"fogstorm/planner/model"
	"fogstorm/workloads/trace"
)

const (
	// maxGaps is about how many stand for a recorded pace. A prediction can follow all of them.
	maxGaps = 20_000
	// keptOutlines bounds the memory that outlines take.
	keptOutlines = 16
)

// A recording is an opened trace, and how its keys are dealt.
type recording struct {
	*trace.File
	outline *trace.Outline
	shares  []float64      // by device
	devices map[string]int // of the outline's keys; nil without a key

	// These are recorded seconds, and zero without a time.
	wrapGap float64 // from the last row back to the first
	length  float64 // of one lap
}

func openRecording(spec model.Trace, shares []float64) (*recording, error) {
	file, err := trace.Open(spec)
	if err != nil {
		return nil, err
	}
	outline, err := outlineOf(file, spec)
	if err != nil {
		return nil, err
	}
	r := &recording{File: file, outline: outline, shares: shares}
	if spec.Time != nil {
		if outline.Seconds == 0 {
			return nil, fmt.Errorf("%s: its rows all have one time, so there is no pace; remove time, and give a rate", spec.File)
		}
		r.wrapGap = outline.Seconds / max(1, outline.Steps)
		r.length = outline.Seconds + r.wrapGap
	}
	if spec.Key != "" {
		if len(outline.Keys) < len(shares) {
			return nil, fmt.Errorf("%s: the key %q has only %d values, and the source is at %d devices; name fewer devices, or remove key",
				spec.File, spec.Key, len(outline.Keys), len(shares))
		}
		r.devices = dealRecordedKeys(outline.Keys, shares)
	}
	return r, nil
}

// outlines is a cache. An outline takes up to seconds to make, and every dry run and trial opens its recordings anew.
var outlines = struct {
	sync.Mutex
	bySpec map[string]*trace.Outline
}{bySpec: map[string]*trace.Outline{}}

func outlineOf(file *trace.File, spec model.Trace) (*trace.Outline, error) {
	spec.Fingerprint = file.Fingerprint
	spec.Rows, spec.Speedup, spec.Gaps = 0, 0, nil // The outline does not depend on these.
	key := fmt.Sprintf("%#v", spec)
	outlines.Lock()
	defer outlines.Unlock()
	if outline, kept := outlines.bySpec[key]; kept {
		return outline, nil
	}
	outline, err := file.Outline()
	if err != nil {
		return nil, err
	}
	if len(outlines.bySpec) == keptOutlines {
		clear(outlines.bySpec)
	}
	outlines.bySpec[key] = outline
	return outline, nil
}

// dealRecordedKeys gives each key, the busiest first, to the device that is furthest behind its share of the rows.
// Every device gets at least one key.
func dealRecordedKeys(rows map[string]int, shares []float64) map[string]int {
	total := 0
	for _, count := range rows {
		total += count
	}
	keys := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(rows[b]-rows[a], cmp.Compare(a, b)) })
	devices := map[string]int{}
	dealt := make([]int, len(shares)) // rows
	without := len(shares)            // devices that have no key yet
	for i, key := range keys {
		d := furthestBehind(shares, dealt, total)
		if dealt[d] > 0 && len(keys)-i <= without {
			d = slices.Index(dealt, 0)
		}
		if dealt[d] == 0 {
			without--
		}
		devices[key] = d
		dealt[d] += rows[key]
	}
	return devices
}

// gaps returns the recorded seconds after each row, or nil without a time. Of a long file, it keeps
// the same share of each part's rows and of its time, so that the mean is the whole file's.
func (r *recording) gaps() (gaps []float64) {
	if r.length == 0 {
		return nil
	}
	share := min(1, maxGaps/float64(r.outline.Rows))
	kept := func(rows int) int { return int(math.Round(float64(rows) * share)) }
	parts := append(slices.Clip(r.outline.Parts), trace.Part{Row: r.outline.Rows, At: r.length})
	owed := 0.0 // seconds, of parts too small to keep a row
	for i, part := range r.outline.Parts {
		next := parts[i+1]
		owed += (next.At - part.At) * float64(kept(r.outline.Rows)) / float64(r.outline.Rows)
		if count := kept(next.Row) - kept(part.Row); count > 0 {
			gaps = append(gaps, fitGaps(part.Gaps, count, owed)...)
			owed = 0
		}
	}
	gaps[len(gaps)-1] += owed
	return gaps
}

// fitGaps returns count gaps that start like the given ones, and sum to so many seconds.
// Time that is left over is a pause at the end, as spreading it would thin out bursts.
func fitGaps(first []float64, count int, seconds float64) []float64 {
	gaps, sum := make([]float64, count), 0.0
	for i := 0; i < count-1 && len(first) > 0; i++ {
		gaps[i] = first[i%len(first)]
		sum += gaps[i]
	}
	if sum <= seconds {
		gaps[count-1] = seconds - sum
		return gaps
	}
	for i := range gaps {
		gaps[i] *= seconds / sum
	}
	return gaps
}

// dealer returns a function that says, row by row, which device sends it.
func (r *recording) dealer() func(trace.Row) int {
	dealt, rows := make([]int, len(r.shares)), 0
	return func(row trace.Row) int {
		if r.devices == nil {
			rows++
			d := furthestBehind(r.shares, dealt, rows)
			dealt[d]++
			return d
		}
		if d, known := r.devices[row.Key]; known {
			return d
		}
		// Remembering every other key would take memory without limit.
		hash := fnv.New64a()
		hash.Write([]byte(row.Key))
		position := rand.New(rand.NewPCG(hash.Sum64(), 0)).Float64()
		for d, share := range r.shares {
			position -= share
			if position < 0 {
				return d
			}
		}
		return len(r.shares) - 1
	}
}

// laps returns the rows without end, after skipping that many laps, which need not be whole: of the
// recorded time if there is one, or else of the rows. The first row's Gap counts from that point.
func (r *recording) laps(skipped float64) iter.Seq2[trace.Row, error] {
	return func(yield func(trace.Row, error) bool) {
		_, share := math.Modf(skipped)
		timed := r.length > 0
		place := func(p trace.Part) float64 { return float64(p.Row) }
		goal := math.Round(share * float64(r.outline.Rows))
		if timed {
			place = func(p trace.Part) float64 { return p.At }
			goal = share * r.length
		}
		// Rows that share a time may lie in several parts, so this is the last part that starts before the goal.
		parts := r.outline.Parts
		part := parts[max(0, sort.Search(len(parts), func(i int) bool { return place(parts[i]) >= goal })-1)]
		ahead := goal - place(part) // rows or seconds that are still to be skipped
		started := false
		for rows, lead := r.RowsFrom(part), 0.0; ; rows, lead = r.Rows(), r.wrapGap {
			for row, err := range rows {
				row.Gap += lead
				lead = 0
				switch {
				case started || err != nil:
				case timed:
					ahead -= row.Gap
					started = ahead <= 0
					row.Gap = -ahead
				default:
					started = ahead <= 0
					ahead--
				}
				if (started || err != nil) && (!yield(row, err) || err != nil) {
					return
				}
			}
		}
	}
}

// sampleLaps returns the outline's sample without end.
func (r *recording) sampleLaps() iter.Seq2[trace.Row, error] {
	return func(yield func(trace.Row, error) bool) {
		rows := r.outline.Sample
		for n := 0; yield(rows[n%len(rows)], nil); {
			n++
		}
	}
}

func (r *recording) fields(row trace.Row) ([]field, error) {
	values, err := r.Values(row)
	fields := make([]field, len(values))
	for i, value := range values {
		c := r.Columns[i]
		fields[i] = field{name: c.Name, json: value}
		if c.Measured && value != trace.Null {
			fields[i].spike = spike(c.Mean, c.Spread)
		}
	}
	return fields, err
}

const (
	sizedReadings = 100

	// The rows should fall to each device within this of its share.
	dealtSlack = 0.05
)

// Facts are what a feed is like as a whole.
type Facts struct {
	Size model.Bytes // of a reading without padding, on average

	KeyField string // that tells its sensors apart, each of which is on one device; empty for a trace without a key

	// Of a trace only.
	Fingerprint string
	Rows        int
	Keys        int       // zero without a key
	Gaps        []float64 // recorded seconds after each row, as in [model.Trace.Gaps]; nil without a time
	Warnings    []string
}

// Survey looks over a feed that has the given shares on its devices.
func Survey(feed model.Feed, shares []float64) (Facts, error) {
	if feed.Trace == nil {
		size, n := 0, 0
		for taken := range (Sensor{feed: feed, firstKey: max(0, feed.Keys-1), keys: 1}).synthetic() {
			size += len(body(taken.fields))
			n++
			if n == sizedReadings {
				break
			}
		}
		return Facts{Size: model.Bytes(size / n), KeyField: model.SensorField}, nil
	}

	r, err := openRecording(*feed.Trace, shares)
	if err != nil {
		return Facts{}, err
	}
	facts := Facts{KeyField: r.KeyField(), Fingerprint: r.Fingerprint, Rows: r.outline.Rows, Keys: len(r.devices), Gaps: r.gaps()}
	facts.Warnings = slices.Concat(r.Notes, r.outline.Notes)
	size := 0
	for _, row := range r.outline.Sample {
		fields, err := r.fields(row)
		if err != nil {
			return Facts{}, err
		}
		size += len(body(fields))
	}
	facts.Size = model.Bytes(size / len(r.outline.Sample))

	hasNumbers := slices.ContainsFunc(r.Columns, func(c *trace.Column) bool { return c.Measured })
	if feed.Faults.Missing+feed.Faults.Spiking > 0 && !hasNumbers {
		return Facts{}, fmt.Errorf("%s: the faults missing and spiking spoil numbers, and these readings have none; "+
			"add a column of numbers", feed.Trace.File)
	}
	if r.devices != nil {
		dealt, deviceOf := make([]float64, len(shares)), r.dealer()
		for _, row := range r.outline.Sample {
			dealt[deviceOf(row)] += 1 / float64(len(r.outline.Sample))
		}
		for d, share := range shares {
			if math.Abs(dealt[d]-share) > dealtSlack {
				facts.Warnings = append(facts.Warnings, fmt.Sprintf("%s: whole keys give a device %.0f%% of the rows, "+
					"where at gives it %.0f%%, which plans and predictions go by; change at to match, or remove key",
					feed.Trace.File, 100*dealt[d], 100*share))
				break
			}
		}
	}
	return facts, nil
}
