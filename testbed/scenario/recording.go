package scenario

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// leastReplayedShare keeps a device from reading through endless rows of others for each of its own.
const leastReplayedShare = 0.0001

var (
	replaySpeedup = quantity{units: withUnit(noUnit, "x"), min: "0.000001", max: "1000000000", example: "60, for a minute each second"}
	stampUnit     = quantity{
		units: map[string]string{"ns": "1", "us": "1e3", "µs": "1e3", "ms": "1e6", "s": "1e9", "min": "60e9", "h": "3600e9", "d": "86400e9"},
		min:   "1ns", max: "366d", example: "1ms",
	}

	recordingKeys = []string{
		"file", "columns", "missing", "key", "time", "speedup", "time_unit", "dates", "text", "header", "separator", "decimal", "fingerprint",
	}
)

// recording reads a source's trace: a path, or a map. It does not open the file.
func (p *parser) recording(n *yaml.Node) *model.Trace {
	if n == nil {
		return nil
	}
	t := &model.Trace{}
	file := n
	if n.Kind != yaml.ScalarNode {
		f, ok := p.fields(n, "the trace", recordingKeys...)
		if !ok {
			return t
		}
		file = f.need("file", "readings.csv")
		p.layout(f, t)
		p.pace(f, t)
	}
	path, ok := p.path(file, "file")
	t.File = absolute(path)
	if ok { // its readings are sent to the devices, and may be kept as results
		p.copies(file, "a trace of readings", t.File, false)
	}
	return t
}

// layout reads which cells make a reading, and how they are written.
func (p *parser) layout(f fields, t *model.Trace) {
	t.Columns = p.recordedColumns(f.get("columns"))
	for _, n := range items(f.get("missing")) {
		if marker, ok := p.scalar(n, "a marker"); ok {
			t.Missing = append(t.Missing, marker)
		}
	}
	t.Key, _ = p.scalar(f.get("key"), "key")
	t.Fingerprint, _ = p.scalar(f.get("fingerprint"), "fingerprint")
	t.Text = p.fieldNames(f.get("text"), "text")
	t.Separator = f.oneOf("separator", "comma", "semicolon", "tab", "bar", "spaces")
	t.Decimal = f.oneOf("decimal", "point", "comma")

	text, given := p.scalar(f.get("header"), "header")
	if line, _ := strconv.Atoi(text); line > 0 {
		t.Header = line
	} else if text == "none" || text == "false" {
		t.Header = model.NoHeader
	} else if given {
		p.fail(f.get("header"), "header %s is no line; give the number of the line that names the columns, or none", quote(text))
	}
}

func (f fields) oneOf(key string, words ...string) string {
	word, given := f.parser.scalar(f.get(key), key)
	if given && !slices.Contains(words, word) {
		f.parser.fail(f.get(key), "unknown %s %s; write one of: %s", key, quote(word), strings.Join(words, ", "))
	}
	return word
}

// recordedColumns reads a list of columns, or a map that gives each a name.
func (p *parser) recordedColumns(n *yaml.Node) (columns []model.Column) {
	if n == nil || n.Kind != yaml.MappingNode {
		for _, from := range p.fieldNames(n, "columns") {
			columns = append(columns, model.Column{From: from})
		}
		return columns
	}
	for _, e := range p.entries(n) {
		if from, ok := p.scalar(e.value, "a column"); ok && (from == "" || e.key.Value == "") {
			p.fail(e.key, "columns needs a name and a column; write it like {latitude: 10}, or as a list")
		} else if ok {
			columns = append(columns, model.Column{From: from, As: e.key.Value})
		}
	}
	return columns
}

// pace reads the keys for a replay at the recorded pace.
func (p *parser) pace(f fields, t *model.Trace) {
	if !f.has("time") {
		for _, key := range []string{"speedup", "time_unit", "dates"} {
			if n := f.get(key); n != nil {
				p.fail(n, "%s is for a replay at the recorded pace; name the column of the time, as in time: timestamp, or remove it", key)
			}
		}
		return
	}
	t.Time, t.Speedup, t.Dates = p.fieldNames(f.get("time"), "time"), 1, f.oneOf("dates", "day-first", "month-first")
	read(f, "speedup", replaySpeedup, &t.Speedup)
	if n := f.get("time_unit"); n != nil && stampUnit.units[n.Value] != "" {
		nanos, _ := stampUnit.parse("1" + n.Value)
		t.TimeUnit = time.Duration(nanos)
	} else {
		readRounded(f, "time_unit", stampUnit, &t.TimeUnit)
	}
}

// replaying faults the keys of a source that do not go with its trace.
func (p *parser) replaying(f fields, o *model.Operator) {
	refuse := func(key, why string) {
		if n := f.get(key); n != nil {
			p.fail(n, "%s", why)
		}
	}
	refuse("keys", "keys is for synthetic sensors; remove it, and name the column that tells sensors apart as the trace's key")
	refuse("values", "values is for synthetic sensors; remove it, and choose the trace's columns")
	if o.Feed.Trace.Time != nil {
		o.Feed.Arrivals = model.RecordedArrivals
		refuse("rate", "the trace's time sets the rate; remove rate and set the trace's speedup, or remove time to replay at this rate")
		refuse("arrivals", "the trace's time sets the arrivals; remove one or the other")
	}
	for _, share := range o.At {
		if share < leastReplayedShare {
			refuse("at", "a device would get under 0.01% of the trace's rows; raise its share, or leave it out")
		}
	}
}

// setPace gives a source the rate that follows from its trace's gaps, which are in recorded seconds.
func (p *parser) setPace(n *yaml.Node, o *model.Operator, gaps []float64) {
	t, length := o.Feed.Trace, 0.0
	for _, gap := range gaps {
		length += gap
		t.Gaps = append(t.Gaps, time.Duration(math.Round(gap/t.Speedup*float64(time.Second))))
	}
	recorded := float64(len(gaps)) / length
	o.Rate = recorded * t.Speedup
	least, _ := readingRate.parse(readingRate.min)
	if most, _ := readingRate.parse(readingRate.max); o.Rate < least || o.Rate > most {
		p.fail(n, "the trace would send %.3g readings a second, and a rate is %s to %s; a speedup of %.3g gives 50/s",
			o.Rate, readingRate.min, readingRate.max, 50/recorded)
	}
}

func writeRecording(w *bytes.Buffer, t *model.Trace) {
	fmt.Fprintf(w, ", trace: {file: %q, fingerprint: %q", t.File, t.Fingerprint)
	put := func(wanted bool, key, value string) {
		if wanted {
			fmt.Fprintf(w, ", %s: %s", key, value)
		}
	}
	var listed, named []string
	for _, c := range t.Columns {
		if listed = append(listed, c.From); c.As != "" {
			named = append(named, fmt.Sprintf("%q: %q", c.As, c.From))
		}
	}
	put(named != nil, "columns", "{"+strings.Join(named, ", ")+"}")
	put(named == nil && listed != nil, "columns", formatList(listed))
	put(t.Missing != nil, "missing", formatList(t.Missing))
	put(t.Key != "", "key", strconv.Quote(t.Key))
	put(t.Text != nil, "text", formatList(t.Text))
	put(t.Header > 0, "header", strconv.Itoa(t.Header))
	put(t.Header == model.NoHeader, "header", "none")
	put(t.Separator != "", "separator", t.Separator)
	put(t.Decimal != "", "decimal", t.Decimal)
	put(t.Time != nil, "time", formatList(t.Time))
	put(t.Time != nil, "speedup", decimal(t.Speedup))
	put(t.TimeUnit > 0, "time_unit", fmt.Sprintf("%dns", t.TimeUnit))
	put(t.Dates != "", "dates", t.Dates)
	fmt.Fprint(w, "}")
}
