package speed

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	sensors   = 4096 // their lines and state outgrow a first-level cache, as a job's do
	passLines = 256
)

// A workload does what stream operators do: it parses a reading, hashes its
// key, updates that key's statistics and writes a result. Once it has seen
// every key it allocates nothing, so no collector on another core takes part.
// Scores compare only between binaries with the same workload.
type workload struct {
	lines  []string
	next   int
	state  map[uint32]moments
	result []byte
}

// moments are a key's moving mean and variance.
type moments struct{ mean, variance float64 }

func newWorkload() *workload {
	w, random := &workload{state: map[uint32]moments{}}, rand.New(rand.NewPCG(1, 1))
	for range 4 * sensors {
		w.lines = append(w.lines, fmt.Sprintf("sensor-%d,%.2f,%.3f,%.1f",
			random.IntN(sensors), 20+5*random.NormFloat64(), random.Float64(), 1000+20*random.NormFloat64()))
	}
	return w
}

// pass handles some readings, and returns how many.
func (w *workload) pass() int {
	for range passLines {
		w.handle(w.lines[w.next])
		w.next = (w.next + 1) % len(w.lines)
	}
	return passLines
}

func (w *workload) handle(line string) {
	key, values, _ := strings.Cut(line, ",")
	var level float64
	for field := range strings.SplitSeq(values, ",") {
		value, _ := strconv.ParseFloat(field, 64) // the lines are our own
		level += math.Log1p(value * value)
	}

	w.result = append(w.result[:0], key...)
	hash := fnv.New32a()
	hash.Write(w.result)
	m := w.state[hash.Sum32()]
	off := level - m.mean
	m.mean, m.variance = m.mean+off/8, m.variance+(off*off-m.variance)/8
	w.state[hash.Sum32()] = m

	w.result = strconv.AppendInt(append(w.result, ','), int64(1000*off/math.Sqrt(m.variance+1)), 10)
}
