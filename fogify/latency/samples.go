package latency

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/workloads/input"
)

// SampleOptions supply what a file of samples does not say.
type SampleOptions struct {
	Column string        // of the delays, by name or by number from 1
	Time   string        // the column of the times, likewise
	Unit   string        // of a delay that has none, such as "ms"
	Every  time.Duration // between samples, in place of the file's own times
}

// Samples are one link's delays over time.
type Samples struct {
	At        []time.Duration // from 0, never decreasing
	Values    []time.Duration // as the file has them: a round trip is not halved
	Period    time.Duration   // until a replay starts again: the last of At, and one usual step more
	RoundTrip *bool           // nil if the file does not say
	Warnings  []string        // the choices that reading it took
}

// ReadSamples reads a table, a bare column of figures, or the output of ping.
// The error is the first mistake, as "file:line: what; remedy".
func ReadSamples(path string, o SampleOptions) (Samples, error) {
	switch {
	case o.Unit != "" && Unit(o.Unit) == 0:
		return Samples{}, fmt.Errorf("unit %s is unknown; write s, ms, us or ns", input.Quote(o.Unit))
	case o.Every < 0 || o.Every > maxStep:
		return Samples{}, fmt.Errorf("every is %v; give the time between samples, up to 1h", o.Every)
	case o.Every > 0 && o.Time != "":
		return Samples{}, fmt.Errorf("time and every both say when the samples of %s were taken; keep one", path)
	}
	r := newSampleReader(path, o)
	text, err := r.load()
	if err != nil {
		return Samples{}, err
	}
	return r.read(text)
}

const maxStep = time.Hour // between samples that have no times of their own

func newSampleReader(path string, o SampleOptions) *sampleReader {
	return &sampleReader{reader: newReader(path, Options{Unit: Unit(o.Unit), Column: o.Column}), timeColumn: o.Time, every: o.Every}
}

// A sampleReader gathers figures as a reader does, and the time of each.
type sampleReader struct {
	*reader
	timeColumn string
	every      time.Duration
	times      []time.Duration // of each figure, from any origin
	gaps       []int           // the lines of samples without a delay
}

func (r *sampleReader) read(text string) (Samples, error) {
	var err error
	switch {
	case jsonStart.MatchString(text):
		err = r.readJSONSeries(text)
	case isPing(text):
		err = r.readReplies(text)
	default:
		err = r.readSeries(r.splitSeries(text))
	}
	if err != nil {
		return Samples{}, err
	}
	nanoseconds, values, err := r.measure()
	if err != nil {
		return Samples{}, err
	}
	s, err := r.inOrder(nanoseconds)
	if values != "" {
		s.RoundTrip = new(values == RoundTrip)
	}
	s.Warnings = r.notes
	return s, err
}

// addSample records a delay and its time, unless the cell marks a gap.
func (r *sampleReader) addSample(line int, at time.Duration, cell string) error {
	if isGap(cell) {
		r.gaps = append(r.gaps, line)
		return nil
	}
	f, ok := r.figure(line, cell)
	if !ok {
		return r.fail(line, "%s is not a delay; write it like 12.5 or 12.5ms, with no thousands mark, or NA for no value",
			input.Quote(cell))
	}
	r.figures = append(r.figures, f)
	r.times = append(r.times, at)
	return nil
}

// inOrder sorts the figures by time, and leaves out those that are 0.
func (r *sampleReader) inOrder(nanoseconds []float64) (s Samples, err error) {
	var order []int
	for i, f := range r.figures {
		if nanoseconds[i] < 1 {
			r.gaps = append(r.gaps, f.line)
		} else {
			order = append(order, i)
		}
	}
	if len(order) == 0 {
		return s, r.fail(r.figures[0].line, "every delay is 0, which counts as not measured; check the column")
	}
	if len(r.gaps) > 0 {
		r.note(slices.Min(r.gaps), "samples with no delay, or 0, were left out (%d of %d), so the delay before each holds; "+
			"give the link a loss if packets were lost",
			len(r.gaps), len(r.gaps)+len(order))
	}
	for i := 1; i < len(order); i++ {
		if r.times[order[i]] < r.times[order[i-1]] {
			r.note(r.figures[order[i]].line, "time runs backwards here, so the samples were sorted by time")
			slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(r.times[a], r.times[b]) })
		}
	}
	for _, i := range order {
		s.At = append(s.At, r.times[i]-r.times[order[0]])
		s.Values = append(s.Values, time.Duration(math.Round(nanoseconds[i])))
	}
	step := cmp.Or(r.every, usualStep(s.At))
	if step == 0 && len(order) > 1 {
		return Samples{}, r.fail(r.figures[0].line, "all the samples have one time; set time to another column, or add every: 100ms")
	}
	s.Period = s.At[len(s.At)-1] + cmp.Or(step, time.Second)
	return s, nil
}

// usualStep returns the median of the steps above 0 between sorted times, or 0.
func usualStep(at []time.Duration) time.Duration {
	var steps []time.Duration
	for i := 1; i < len(at); i++ {
		if at[i] > at[i-1] {
			steps = append(steps, at[i]-at[i-1])
		}
	}
	if steps == nil {
		return 0
	}
	slices.Sort(steps)
	return steps[(len(steps)-1)/2]
}

var timeWords = newWordSet("t ts time timestamp stamp date datetime epoch unix elapsed offset at when utc")

// isTimeName reports whether a column's name is like "pub_time", and not like "round trip time".
func isTimeName(name string) bool { return timeWords.occursIn(name) && !delayWords.occursIn(name) }

// epochUnit returns the unit in which a cell is a Unix time from 2001 to 2096, or 0.
func epochUnit(cell string) time.Duration { return input.EpochUnit(leadingNumber(cell), 1e9, 4e9) }

// timesColumn returns the column that says when each sample was taken, or -1.
// Unless it is chosen, it is the first that holds dates, or is named so and runs one way.
func (r *sampleReader) timesColumn(line int, names []string, body []row) (int, error) {
	if r.timeColumn != "" {
		for i := range names {
			if isColumn(r.timeColumn, names, i) {
				return i, nil
			}
		}
		return 0, r.fail(line, "time %s is not a column; choose among %s, by name or by number from 1",
			input.Quote(r.timeColumn), quoteAll(names))
	}
	for i, name := range names {
		first := body[0].cells[i]
		named := isTimeName(name) || isFigure(name) && epochUnit(first) != 0
		// A date alone does not tell samples apart.
		timeLike := named && (strings.Contains(first, ":") || !likeDate.MatchString(first) && runsOneWay(body, i))
		if len(names) > 1 && !isColumn(r.Column, names, i) && (timeLike || isMoment(first)) {
			return i, nil
		}
	}
	return -1, nil
}

// runsOneWay reports whether a column changes, and mostly in one direction.
func runsOneWay(body []row, column int) bool {
	var steps [3]int // down, level and up
	for i := 1; i < len(body); i++ {
		if a, b := body[i-1].cells[column], body[i].cells[column]; isFigure(a) && isFigure(b) {
			steps[1+cmp.Compare(leadingNumber(b), leadingNumber(a))]++
		}
	}
	return len(body) == 1 || max(steps[0], steps[2]) > 3*min(steps[0], steps[2])
}

// timesIn returns when each row was measured, from any origin.
func (r *sampleReader) timesIn(line int, names []string, body []row, column int) ([]time.Duration, error) {
	const day = 24 * time.Hour
	times := make([]time.Duration, len(body))
	if r.every > 0 {
		for i := range times {
			times[i] = time.Duration(i) * r.every
		}
		return times, nil
	}
	if column < 0 {
		const problem = "no column says when each sample was taken; add every: 100ms, or set time to the column that does"
		return nil, Unsaid{r.fail(line, problem), "every"}
	}
	first := body[0].cells[column]
	usualUnit := cmp.Or(unitIn(names[column]), epochUnit(first))
	format := moments
	var firstDay string // Within this one day, it does not matter whether the day or the month comes first.
	if !isMoment(first) {
		firstDay = likeDate.FindString(first)
	}
	var days time.Duration // that have passed, where there is only a time of day
	for i, w := range body {
		cell := w.cells[column]
		digits, ownUnit, isNumber := splitFigure(cell)
		unit := cmp.Or(ownUnit, usualUnit)
		moment, isDate := parseMoment(&format, strings.TrimPrefix(cell, firstDay+" "))
		switch {
		case !isNumber && !isDate, isNumber != isFigure(first):
			return nil, r.fail(w.line, "%s is not a time; write all alike, as numbers or like 2026-01-31 14:05:09.250, or add every: 100ms",
				input.Quote(cell))
		case isNumber && unit == 0:
			return nil, r.fail(line, "the times in %s have no unit; name the column like time_s or time_ms, or add every: 100ms",
				input.Quote(names[column]))
		case isNumber && math.Abs(leadingNumber(digits))*float64(unit) > math.MaxInt64/2:
			return nil, r.fail(w.line, "%s is too large for a time in %s; correct the column's unit", input.Quote(cell), unitName(unit))
		case isNumber:
			times[i] = scaled(digits, unit)
		case moment.Year() == 0:
			ofDay := moment.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))
			if i > 0 && days+ofDay < times[i-1]-day/2 {
				days += day
			}
			times[i] = days + ofDay
		default:
			times[i] = moment.Sub(time.Unix(0, 0))
		}
		if math.Abs(float64(times[i])-float64(times[0])) > float64(366*day) {
			return nil, r.fail(w.line, "%s is over a year from the first sample; check it, and the column's unit", input.Quote(cell))
		}
	}
	if r.timeColumn == "" && slices.ContainsFunc(names[column+1:], isTimeName) {
		r.note(line, "the times are those of the column %s; set time to choose another", input.Quote(names[column]))
	}
	return times, nil
}

// scaled returns so many of a unit. A float would lose the last digits of a Unix time.
func scaled(digits string, unit time.Duration) time.Duration {
	whole, fraction, _ := strings.Cut(strings.Replace(digits, ",", ".", 1), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || digits[0] == '-' || strings.ContainsAny(fraction, "eE") {
		return time.Duration(math.Round(leadingNumber(digits) * float64(unit)))
	}
	return time.Duration(n)*unit + time.Duration(math.Round(leadingNumber("0."+fraction)*float64(unit)))
}

var likeDate = regexp.MustCompile(`^(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/. ](?:\d\d?|\pL{3})[-/. ]\d{4})`)

// moments leaves out dates with the day or the month first, since 01/02 may be either.
var moments = input.NewTimeFormat("2006-01-02", "2006/01/02", "")

// parseMoment reads a date with a time of day, or a time of day with seconds. Without them, 10:30 may be minutes and seconds.
func parseMoment(format *input.TimeFormat, cell string) (time.Time, bool) {
	if colons := strings.Count(cell, ":"); colons == 0 || colons == 1 && !likeDate.MatchString(cell) {
		return time.Time{}, false
	}
	return format.Parse(cell)
}

func isMoment(cell string) bool {
	_, ok := parseMoment(new(moments), cell)
	return ok
}
