package scenario

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

const (
	defaultSize   = 100 // bytes a reading
	defaultLateBy = 5 * time.Second
	maxKeys       = 100_000
	maxValues     = 1000
)

var (
	readingRate = quantity{units: rateUnits, min: "0.0001/s", max: "1000000/s", example: "50/s"}
	readingSize = quantity{units: byteUnits, min: "64B", max: "1MiB", example: "100B"}
	valueMean   = quantity{units: noUnit, min: "-1e15", max: "1e15", example: "21.5"}
	valueSpread = quantity{units: noUnit, min: "0", max: "1e15", example: "2"}
	feedTime    = quantity{units: longTimeUnits, min: "1ms", max: "1h", example: "2s"}
	faultShare  = quantity{units: percentUnits, min: "0%", max: "100%", example: "1%"}

	feedKeys = []string{"rate", "batch", "size", "keys", "values", "arrivals", "faults", "trace"}
)

// feed reads what a source's sensors send, and when. The source's At is set.
func (p *parser) feed(f fields, o *model.Operator) {
	before := len(p.mistakes)
	if o.Feed.Trace = p.recording(f.get("trace")); o.Feed.Trace == nil || o.Feed.Trace.Time == nil {
		f.need("rate", "50/s")
	}
	read(f, "rate", readingRate, &o.Rate)
	o.Batch, o.Size = 1, defaultSize
	readRounded(f, "batch", count(10_000), &o.Batch)
	readRounded(f, "size", readingSize, &o.Size)
	if readRounded(f, "keys", count(maxKeys), &o.Feed.Keys) && o.Feed.Keys < len(o.At) {
		p.fail(f.get("keys"), "this source is at %d devices, and each needs a sensor of its own; raise keys, or name fewer devices", len(o.At))
	}
	if f.has("values") {
		o.Feed.Values = p.values(f.get("values"))
	}
	p.arrivals(f.get("arrivals"), &o.Feed)
	p.faults(f.get("faults"), &o.Feed)
	if o.Feed.Trace != nil {
		p.replaying(f, o)
	}
	if len(p.mistakes) == before && len(o.At) > 0 {
		p.survey(f, o)
	}
}

// survey reads the first readings, and completes the source with what they show.
func (p *parser) survey(f fields, o *model.Operator) {
	var shares []float64
	for _, device := range p.roster.devices {
		if share := o.At[device]; share > 0 {
			shares = append(shares, share)
		}
	}
	facts, err := workloads.Survey(o.Feed, shares)
	if err != nil {
		p.fail(f.get("trace"), "%v", err)
		return
	}
	p.warnings = append(p.warnings, facts.Warnings...)
	if !f.has("size") {
		o.Size = min(max(o.Size, facts.Size), model.MiB)
	} else if facts.Size > o.Size*5/4 {
		p.warnings = append(p.warnings, fmt.Sprintf("the readings of %s take about %dB and are sent whole, but plans and predictions go by its size of %dB; raise size, or remove it",
			quote(o.Name), facts.Size, o.Size))
	}
	if t := o.Feed.Trace; t != nil {
		t.Fingerprint, t.Rows, o.Feed.Keys = facts.Fingerprint, facts.Rows, facts.Keys
		if t.Time != nil {
			p.setPace(f.get("trace"), o, facts.Gaps)
		}
	}
}

// values reads the fields of synthetic readings.
func (p *parser) values(n *yaml.Node) (values []model.Value) {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 || len(n.Content) > 2*maxValues {
		p.fail(n, "values must describe 1 to %d fields; write it like {speed: {mean: 40, spread: 10}, segment: {labels: 12}}", maxValues)
		return nil
	}
	reserved := []string{"", model.SensorField}
	if p.topology == nil || p.topology.Submission == nil { // a jar's spout may declare these
		reserved = append(reserved, model.TypeField, model.ReadingField)
	}
	for _, e := range p.entries(n) {
		v := model.Value{Name: e.key.Value}
		if slices.Contains(reserved, v.Name) {
			p.fail(e.key, "a value cannot be named %s, as sensor, type and reading have meanings of their own; rename it", quote(v.Name))
		}
		f, ok := p.fields(e.value, "the value "+quote(v.Name), "mean", "spread", "labels")
		switch {
		case !ok:
		case !f.has("labels"):
			f.need("mean", "21")
			f.need("spread", "2")
			read(f, "mean", valueMean, &v.Mean)
			read(f, "spread", valueSpread, &v.Spread)
		case f.has("mean") || f.has("spread"):
			p.fail(e.key, "%s is either a label or a measurement; keep labels, or mean and spread", quote(v.Name))
		default:
			readRounded(f, "labels", count(1_000_000_000), &v.Labels)
		}
		values = append(values, v)
	}
	return values
}

func (p *parser) arrivals(n *yaml.Node, feed *model.Feed) {
	if n != nil && n.Kind == yaml.MappingNode {
		f, _ := p.fields(n, "arrivals", "burst", "every")
		f.need("burst", "200ms")
		f.need("every", "2s")
		feed.Arrivals = model.BurstArrivals
		readRounded(f, "burst", feedTime, &feed.Burst.Lasts)
		if readRounded(f, "every", feedTime, &feed.Burst.Every) && feed.Burst.Lasts > feed.Burst.Every {
			p.fail(n, "a burst of %v does not fit into every %v; shorten burst, or lengthen every", feed.Burst.Lasts, feed.Burst.Every)
		}
		return
	}
	switch name, given := p.scalar(n, "arrivals"); strings.ToLower(name) {
	case "steady":
	case string(model.PoissonArrivals):
		feed.Arrivals = model.PoissonArrivals
	default:
		if given {
			p.fail(n, "unknown arrivals %s; write steady, poisson, or {burst: 200ms, every: 2s}", quote(name))
		}
	}
}

func (p *parser) faults(n *yaml.Node, feed *model.Feed) {
	f, ok := p.fields(n, "faults", "missing", "stuck", "spiking", "late", "late_by")
	if !ok {
		return
	}
	faults := &feed.Faults
	read(f, "missing", faultShare, &faults.Missing)
	read(f, "stuck", faultShare, &faults.Stuck)
	read(f, "spiking", faultShare, &faults.Spiking)
	if read(f, "late", faultShare, &faults.Late); faults.Late > 0 {
		faults.LateBy = defaultLateBy
	}
	readRounded(f, "late_by", feedTime, &faults.LateBy)

	measured := feed.Values == nil || slices.ContainsFunc(feed.Values, func(v model.Value) bool { return v.Labels == 0 })
	switch {
	case faults.Missing+faults.Stuck+faults.Spiking > 1+shareSlack:
		p.fail(n, "missing, stuck and spiking sum to more than 100%%, and a reading is only one of them; lower them")
	case f.has("late_by") && !f.has("late"):
		p.fail(f.get("late_by"), "late_by does nothing without late; add the share of late readings, as in late: 1%%")
	case faults.Missing+faults.Spiking > 0 && !measured:
		p.fail(n, "missing and spiking spoil measurements, and these readings have only labels; add a value with a mean and a spread")
	}
}

func writeFeed(w *bytes.Buffer, o model.Operator) {
	feed := o.Feed
	if feed.Arrivals != model.RecordedArrivals {
		fmt.Fprintf(w, ", rate: %s/s", decimal(o.Rate))
	}
	fmt.Fprintf(w, ", batch: %d, size: %s", o.Batch, formatBytes(o.Size))
	if feed.Trace != nil {
		writeRecording(w, feed.Trace)
	} else if feed.Keys > 0 {
		fmt.Fprintf(w, ", keys: %d", feed.Keys)
	}
	if feed.Values != nil {
		fmt.Fprintf(w, ", values: %s", formatValues(feed.Values))
	}
	switch feed.Arrivals {
	case model.PoissonArrivals:
		fmt.Fprintf(w, ", arrivals: %s", feed.Arrivals)
	case model.BurstArrivals:
		fmt.Fprintf(w, ", arrivals: {burst: %s, every: %s}", formatTime(feed.Burst.Lasts), formatTime(feed.Burst.Every))
	default:
	}
	if f := feed.Faults; f != (model.Faults{}) {
		fmt.Fprintf(w, ", faults: {missing: %s, stuck: %s, spiking: %s, late: %s",
			formatPercent(f.Missing), formatPercent(f.Stuck), formatPercent(f.Spiking), formatPercent(f.Late))
		if f.LateBy > 0 {
			fmt.Fprintf(w, ", late_by: %s", formatTime(f.LateBy))
		}
		fmt.Fprint(w, "}")
	}
}

func formatValues(values []model.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		if texts[i] = fmt.Sprintf("%q: {labels: %d}", v.Name, v.Labels); v.Labels == 0 {
			texts[i] = fmt.Sprintf("%q: {mean: %g, spread: %g}", v.Name, v.Mean, v.Spread)
		}
	}
	return "{" + strings.Join(texts, ", ") + "}"
}
