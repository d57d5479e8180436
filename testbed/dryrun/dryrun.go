// Package dryrun passes a sample of readings through a job's real operators,
// without computing their results, to learn what the planners need: how many
// tuples each emits, and which keys it gets. It is not a library: only
// fogstorm/planner keeps its API between releases.
package dryrun

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"fogstorm/planner/model"
)

// listedKeys is the most keys that are listed. More are spread well enough by their hash.
const listedKeys = 200

// A Key is one value of an operator's key, and the share of its tuples that have it.
type Key struct {
	Text  string // as in [model.Plan.Keys]
	Share float64
}

// A Mistake is an operator that cannot work on what reaches it.
type Mistake struct {
	Operator string
	Setting  string // the scenario's key that is at fault
	Text     string // with the remedy
}

func (m *Mistake) Error() string { return fmt.Sprintf("operator %q: %s", m.Operator, m.Text) }

// Findings are what a dry run learns of each operator's keys.
type Findings struct {
	Few    map[string][]Key   // of those that have few, in a fixed order
	Counts map[string]float64 // how many there are; 1 without a key, and perhaps an estimate
}

// Run sets the Selectivity of each real operator, unless it is a filter that has one, and
// its Task.Fields if it has none. All of it holds for the whole feed, however long a trial is.
func Run(fleet model.Fleet, job model.Job) (Findings, error) {
	found := Findings{map[string][]Key{}, map[string]float64{}}
	if !job.Computes() && !slices.ContainsFunc(job.Operators, func(o model.Operator) bool { return o.Key != nil }) {
		return found, nil
	}
	feed := newFeed(fleet, job)
	streams, err := feed.scattered()
	if err != nil {
		return found, err
	}
	for i := range job.Operators {
		o := &job.Operators[i]
		if o.IsSource() {
			continue
		}
		s := newStep(job, o, streams)
		if streams[o.Name], err = s.run(); err != nil {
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
func fewKeys(in stream, fields []string) []Key {
	weights, total := map[string]float64{}, 0.0
	for _, t := range in.tuples {
		key := t.key(fields)
		weights[key] += t.weight
		total += t.weight
		if strings.Contains(key, string(computed)) || len(weights) > listedKeys {
			return nil
		}
	}
	if fields == nil || total == 0 || len(in.tuples) < 3*len(weights) || in.keyCount(fields) > 1.1*float64(len(weights)) {
		return nil
	}
	var keys []Key
	inOrder := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) } // 9 before 10
	for _, text := range slices.SortedFunc(maps.Keys(weights), inOrder) {
		// Twelve decimals drop the error of summing.
		keys = append(keys, Key{text, math.Round(weights[text]/total*1e12) / 1e12})
	}
	return keys
}
