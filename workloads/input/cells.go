package input

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// grouped matches a whole number with its thousands marked.
var grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([., '’\x{a0}\x{202f}]\d{3})+$`)

// ParseNumber reads a number whose decimal mark is '.' or ','. Its thousands may be marked by the other, a space or an apostrophe.
func ParseNumber(cell string, mark byte) (float64, bool) {
	// This refuses Go's own spellings, such as Inf and 0x1p4, and is a quick end for most words.
	if cell == "" || cell[len(cell)-1] > '9' || strings.ContainsAny(cell, "xX_") {
		return 0, false
	}
	cell = strings.ReplaceAll(cell, "−", "-")
	whole, fraction, _ := strings.Cut(cell, string(mark))
	if strings.ContainsAny(whole, "., '’\u00a0\u202f") {
		if !grouped.MatchString(whole) {
			return 0, false
		}
		cell = strings.Map(dropGrouping, whole) + "." + fraction
	} else if mark == ',' {
		cell = strings.Replace(cell, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(cell, 64)
	return x, err == nil
}

func dropGrouping(r rune) rune {
	if r == '-' || '0' <= r && r <= '9' {
		return r
	}
	return -1
}

// Decimal reads a number whose decimal mark is its point or, if it has no point, its comma.
func Decimal(cell string) (float64, bool) {
	if strings.Contains(cell, ".") {
		return ParseNumber(cell, '.')
	}
	return ParseNumber(cell, ',')
}

// HasDigit reports whether text has any of the digits 0 to 9.
func HasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// EpochUnit returns the unit in which x is a Unix time between two others, which are in seconds. It returns 0 if there is none.
func EpochUnit(x, from, to float64) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if seconds := x * unit.Seconds(); from <= seconds && seconds < to {
			return unit
		}
	}
	return 0
}

// The parts of a time, in the layouts of package time.
var (
	timesOfDay = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"}
	bareTimes  = []string{"15 4 5", "15 4", "150405", "1504", "15"} // Only a date before them shows that they are times.
	zones      = []string{"", "Z07:00", "Z0700", "Z07", " UTC", " Z07:00", " Z0700"}
)

// A TimeFormat reads times. It remembers the layout that fitted last, so each goroutine needs a copy of its own.
type TimeFormat struct {
	layouts []string
	last    int
}

// NewTimeFormat returns the format of the dates, which are layouts of package time, each alone or with any time of day and
// zone. The date "" stands for a time of day alone.
func NewTimeFormat(dates ...string) (f TimeFormat) {
	for _, date := range dates {
		gaps := []string{" ", "T", ", "}
		times := slices.Concat(timesOfDay, bareTimes)
		switch date {
		case "":
			gaps, times = []string{""}, timesOfDay
		case "20060102":
			gaps = append(gaps, "")
		}
		if date != "" {
			f.layouts = append(f.layouts, date)
		}
		for _, zone := range zones {
			for _, gap := range gaps {
				for _, ofDay := range times {
					f.layouts = append(f.layouts, date+gap+ofDay+zone)
				}
			}
		}
	}
	return f
}

// Parse reads a time. Without a zone it is in UTC, and without a date it is on the first day of the year 0.
func (f *TimeFormat) Parse(text string) (time.Time, bool) {
	text = strings.ToUpper(text)
	for i := range f.layouts {
		next := (f.last + i) % len(f.layouts)
		if t, err := time.Parse(f.layouts[next], text); err == nil {
			f.last = next
			return t, true
		}
	}
	return time.Time{}, false
}
