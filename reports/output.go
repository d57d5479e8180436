package reports

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// keptBytes is how much of a trial's results is stored. The digest covers them all.
const keptBytes = 32 << 20

// sameResults says what Summary.SameResults does, when it is true.
const sameResults = "From the same readings, every placement that kept up and lost nothing computed the same results."

// An Output is what the sinks of a job with real operators emitted in a trial, settling included.
type Output struct {
	Count  int    `json:"count"`
	Digest string `json:"digest,omitempty"` // the same for the same results, in whatever order; none for a user's own code

	sum   uint64
	lines [][]byte
	size  int
}

// Add takes a result, which is JSON.
func (o *Output) Add(sink string, result []byte) {
	name, _ := json.Marshal(sink) // a string always can be
	line := fmt.Appendf(nil, `{"sink":%s,"values":%s}`+"\n", name, result)
	hash := sha256.Sum256(line)
	o.sum += binary.BigEndian.Uint64(hash[:])
	o.Count, o.Digest = o.Count+1, fmt.Sprintf("%016x", o.sum)
	if o.size += len(line); o.size <= keptBytes {
		o.lines = append(o.lines, line)
	}
}

// save writes the results in sorted order, so that diff can compare two trials, and then lets go of them.
func (o *Output) save(r *Run, name string) error {
	if o == nil {
		return nil
	}
	slices.SortFunc(o.lines, bytes.Compare)
	defer func() { o.lines = nil }()
	results := bytes.Join(o.lines, nil)
	if r.Import != nil { // only a user's own code can emit a secret
		results = r.Secrets.HideInJSON(results)
	}
	return r.WriteFile(name, results)
}

// compareOutputs reports whether placements computed the same from the same readings, or nil
// if there are no two to compare. If they did not, it names the first two that differ.
func compareOutputs(placements []Result) (same *bool, remark string) {
	var trials []TrialResult
	for _, p := range placements {
		trials = append(trials, p.Trials...)
	}
	first := map[int]TrialResult{} // by repeat
	for _, t := range trials {
		if t.Output == nil || t.Output.Digest == "" || t.Status != OK || t.Lost+t.LostWindows > 0 {
			continue
		}
		other, compared := first[t.Repeat]
		switch {
		case !compared:
			first[t.Repeat] = t
		case other.Output.Digest == t.Output.Digest:
			same = new(true)
		default:
			return new(false), strings.Join([]string{
				fmt.Sprintf("%s and %s computed different results from the same readings (repeat %d)", other.Placement, t.Placement, t.Repeat),
				"that is to be expected where they impute different shares, or where an operator follows the order in which tuples arrive",
				"compare their .results.jsonl files under " + trialsDir,
			}, "; ")
		}
	}
	return same, ""
}
