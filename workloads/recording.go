package workloads

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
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
	devices map[string]int // of the outline's keys; nil without a key

	// These are recorded seconds, and zero without a time.
	around float64 // from the last row back to the first
	length float64 // of one lap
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
	r := &recording{File: file, outline: outline}
	if spec.Time != nil {
		if outline.Seconds == 0 {
			return nil, fmt.Errorf("%s: its rows all have one time, so there is no pace; remove time, and give a rate", spec.File)
		}
		r.around = outline.Seconds / max(1, outline.Steps)
		r.length = outline.Seconds + r.around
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

// outlines are kept, as one takes up to seconds, and every dry run and trial opens its recordings anew.
var outlines = struct {
	sync.Mutex
	bySpec map[string]*trace.Outline
}{bySpec: map[string]*trace.Outline{}}

func outlineOf(file *trace.File, spec model.Trace) (*trace.Outline, error) {
	spec.Fingerprint, spec.Rows, spec.Speedup, spec.Gaps = file.Fingerprint, 0, 0, nil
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

// dealRecordedKeys gives each key, the busiest first, to the device that lacks the most rows, and leaves no device without.
func dealRecordedKeys(rows map[string]int, shares []float64) map[string]int {
	total := 0
	for _, count := range rows {
		total += count
	}
	keys := slices.SortedFunc(maps.Keys(rows), func(a, b string) int { return cmp.Or(rows[b]-rows[a], cmp.Compare(a, b)) })
	devices, dealt, without := map[string]int{}, make([]int, len(shares)), len(shares)
	for i, key := range keys {
		d := neediest(shares, dealt, total)
		if dealt[d] > 0 && len(keys)-i <= without {
			d = slices.Index(dealt, 0)
		}
		if dealt[d] == 0 {
			without--
		}
		devices[key], dealt[d] = d, dealt[d]+rows[key]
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
			gaps, owed = append(gaps, fitGaps(part.Gaps, count, owed)...), 0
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
