package workloads

import (
	"fmt"
	"math"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/workloads/trace"
)

const (
	sizedReadings = 100

	// The rows should fall to each device within this of its share.
	dealtSlack = 0.05
)

// Facts are what a feed is like as a whole.
type Facts struct {
	Size model.Bytes // of a reading without padding, on average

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
			if size, n = size+len(body(taken.fields)), n+1; n == sizedReadings {
				break
			}
		}
		return Facts{Size: model.Bytes(size / n)}, nil
	}

	r, err := openRecording(*feed.Trace, shares)
	if err != nil {
		return Facts{}, err
	}
	facts := Facts{Fingerprint: r.Fingerprint, Rows: r.outline.Rows, Keys: len(r.devices), Gaps: r.gaps(), Warnings: slices.Concat(r.Notes, r.outline.Notes)}
	size, sized := 0, r.outline.Sample
	for _, row := range sized {
		fields, err := r.fields(row)
		if err != nil {
			return Facts{}, err
		}
		size += len(body(fields))
	}
	facts.Size = model.Bytes(size / len(sized))

	if f := feed.Faults; f.Missing+f.Spiking > 0 && !slices.ContainsFunc(r.Columns, func(c *trace.Column) bool { return c.Measured }) {
		return Facts{}, fmt.Errorf("%s: the faults missing and spiking spoil numbers, and these readings have none; add a column of numbers", feed.Trace.File)
	}
	if r.devices != nil {
		dealt, deviceOf := make([]float64, len(shares)), r.dealer(shares)
		for _, row := range r.outline.Sample {
			dealt[deviceOf(row)] += 1 / float64(len(r.outline.Sample))
		}
		for d, share := range shares {
			if math.Abs(dealt[d]-share) > dealtSlack {
				facts.Warnings = append(facts.Warnings, fmt.Sprintf("%s: whole keys give a device %.0f%% of the rows, where at gives it %.0f%%, "+
					"which plans and predictions go by; change at to match, or remove key", feed.Trace.File, 100*dealt[d], 100*share))
				break
			}
		}
	}
	return facts, nil
}
