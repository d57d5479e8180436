package trace

import (
	"math"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/workloads/input"
)

// Layouts of dates, as package time writes them. The empty one is a time of day alone.
var (
	dayFirst   = []string{"2/1/2006", "2-1-2006", "2/1/06"}
	monthFirst = []string{"1/2/2006", "1-2-2006", "1/2/06"}
	plainDates = []string{
		"2006-1-2", "2006/1/2", "2006 1 2", "2006.1.2", "20060102", "2.1.2006", "2.1.06",
		"2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "",
	}
)

// A number is taken for a Unix time from 1989 to 2033. A later one would look like 2000010100, which is a date and an hour.
const firstUnixTime, lastUnixTime = 6e8, 1.99e9

// A clock reads a row's time.
type clock struct {
	columns []int
	unit    time.Duration    // if the time is a number
	format  input.TimeFormat // if it is not
}

func (c *clock) text(r record) string {
	text := r.cell(c.columns[0])
	for _, column := range c.columns[1:] {
		text += " " + r.cell(column)
	}
	return text
}

// read returns a row's time in microseconds. Without a zone it is taken as UTC.
func (c *clock) read(r record) (int64, error) {
	text := c.text(r)
	if c.unit > 0 {
		x, ok := input.Decimal(text)
		if micros := x * (float64(c.unit) / float64(time.Microsecond)); ok && math.Abs(micros) < 1e18 { // More would overflow.
			return int64(math.Round(micros)), nil
		}
	}
	if t, ok := c.format.Parse(text); ok {
		return t.UnixMicro(), nil
	}
	return 0, input.ErrorAt(r.line, "%s is no time, or not one like those before it; "+
		"write all times alike, as 2024-03-01 14:30:00 or as Unix time", input.Quote(text))
}

// readable counts the records before the first whose time cannot be read, and returns the error of that one.
func (c *clock) readable(sample []record) (int, error) {
	for i, r := range sample {
		if _, err := c.read(r); err != nil {
			return i, err
		}
	}
	return len(sample), nil
}

// findClock works out how the sample's times are written.
func findClock(spec model.Trace, sample []record, columns []int) (*clock, error) {
	numeric := &clock{columns: columns, unit: spec.TimeUnit}
	first := numeric.text(sample[0])
	if x, _ := input.Decimal(first); numeric.unit == 0 && len(columns) == 1 {
		numeric.unit = input.EpochUnit(x, firstUnixTime, lastUnixTime)
	}
	if numeric.unit > 0 {
		return numeric, nil
	}

	dates := plainDates
	if spec.Dates != "month-first" {
		dates = slices.Concat(dates, dayFirst)
	}
	if spec.Dates != "day-first" {
		dates = slices.Concat(dates, monthFirst)
	}
	var fitting []*clock
	var furthest error // of the format that reads the most rows
	reached := -1
	for _, date := range dates {
		c := &clock{columns: columns, format: input.NewTimeFormat(date)}
		if n, err := c.readable(sample); err == nil {
			fitting = append(fitting, c)
		} else if n > reached {
			reached, furthest = n, err
		}
	}
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return nil, input.ErrorAt(sample[0].line, "the date in %s may start with the day or with the month; "+
			"set dates: day-first or dates: month-first", input.Quote(first))
	case isNumber(first):
		return nil, input.ErrorAt(sample[0].line, "the time %s is a number in an unknown unit; set time_unit, as in time_unit: 1ms",
			input.Quote(first))
	}
	return nil, furthest
}

// A pacer turns times into the gaps between rows. A row whose time runs backwards has no gap. The gaps then go on from that
// time, unless the next row returns to the latest time seen, which shows that the row was merely late.
type pacer struct {
	started      bool
	last, latest int64 // microseconds
}

// gap returns the seconds since the row before, given a time in microseconds.
func (p *pacer) gap(at int64) float64 {
	if !p.started {
		*p = pacer{true, at, at}
	}
	gap := max(0, at-p.last)
	if at > p.latest {
		gap = at - p.latest
		p.latest = at
	}
	p.last = at
	return float64(gap) / 1e6
}

// isNewestFirst reports whether time mostly runs backwards in the sample. It refuses a sample that is in no order.
func (c *clock) isNewestFirst(sample []record, warn func(line int, format string, args ...any)) (bool, error) {
	var forth, back []int // the lines where time goes that way
	var last int64
	for i, r := range sample {
		at, err := c.read(r)
		switch {
		case err != nil:
			return false, err
		case i > 0 && at > last:
			forth = append(forth, r.line)
		case i > 0 && at < last:
			back = append(back, r.line)
		}
		last = at
	}
	newestFirst := len(back) > len(forth)
	if newestFirst {
		forth, back = back, forth
	}
	const remedy = "name all the columns of the time, or remove time and give a rate"
	switch {
	case len(forth) == 0:
		return false, input.ErrorAt(sample[0].line, "every row has the same time, so there is no pace; "+remedy)
	case len(back) > max(1, len(forth)/10):
		return false, input.ErrorAt(back[0], "the rows are not in order of time, here and in %d more places; "+
			"sort them, "+remedy, len(back)-1)
	case len(back) > 0:
		warn(back[0], "time runs the other way here (%d times in all); the replay keeps the order of the rows", len(back))
	}
	return newestFirst, nil
}
