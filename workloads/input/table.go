package input

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Separator divides a line into cells.
type Separator string

// The separators of a table.
const (
	Tab        Separator = "\t"
	Semicolon  Separator = ";"
	Bar        Separator = "|"
	Comma      Separator = ","
	Spaces     Separator = " "  // any number of them
	WideSpaces Separator = "  " // two or more, so that a cell may hold one
	OneCell    Separator = ""   // none: the whole line is a cell
)

var (
	wideGap     = regexp.MustCompile(`\s{2,}|\t`)
	paddedQuote = regexp.MustCompile(`" +([,;\t|]|$)`)
	openQuote   = regexp.MustCompile(`(^|[,;\t|])"([^"]|"")*$`)
	rule        = regexp.MustCompile(`^[-=+_|: \t]*(---|===|___)[-=+_|: \t]*$|^[\x{2500}-\x{257f} |]+$`)
)

// FindSeparator returns the separator of a table, given its first lines. Of those that divide the usual row, it takes the
// first by which holdsFigure finds a number or a time in a cell of its own, and then reports true. Otherwise it prefers
// the comma, and it returns Spaces if nothing divides the rows.
func FindSeparator(lines []Line, holdsFigure func(s Separator, text string) bool) (_ Separator, figures bool) {
	found := Spaces
	for _, s := range []Separator{Tab, Semicolon, Bar, Comma} { // Those that names and numbers may hold come last.
		width := s.UsualWidth(lines)
		if width == 1 {
			continue
		}
		// Only the later half of the rows counts, since a title may be as wide as a row.
		rows := slices.DeleteFunc(slices.Clone(lines), func(l Line) bool { return !HasDigit(l.Text) || !Fits(s.Split(l.Text), width) })
		if slices.ContainsFunc(rows[len(rows)/2:], func(l Line) bool { return holdsFigure(s, l.Text) }) {
			return s, true
		}
		if found == Spaces || s == Comma {
			found = s
		}
	}
	return found, false
}

// UsualWidth returns the number of cells that a row has. Lines count by their cells, so that a few rows outweigh many titles.
// Lines without a digit do not count, but the first of them decides if there is no other.
func (s Separator) UsualWidth(lines []Line) int {
	usual := 1
	cells := map[int]int{} // by the width of their lines
	for _, l := range lines {
		if strings.HasPrefix(l.Text, "#") || !HasDigit(l.Text) && len(cells) > 0 {
			continue
		}
		width := len(s.Split(l.Text))
		cells[width] += width
		if !HasDigit(l.Text) {
			cells[width] = 0
		}
		if cells[width] >= cells[usual] {
			usual = width
		}
	}
	return usual
}

// Split returns a line's cells, without quotes and outer spaces.
func (s Separator) Split(text string) (cells []string) {
	if s == Spaces {
		text = strings.TrimSpace(strings.ReplaceAll(text, "\t", " "))
	}
	switch quoted := strings.Contains(text, `"`); {
	case s == OneCell:
		cells = []string{strings.Trim(text, `" `)}
	case s == WideSpaces:
		cells = wideGap.Split(strings.TrimSpace(text), -1)
	case s == Spaces && !quoted:
		cells = strings.Fields(text)
	case !quoted:
		cells = strings.Split(text, string(s))
	default:
		r := csv.NewReader(strings.NewReader(paddedQuote.ReplaceAllString(text, `"$1`)))
		r.Comma = rune(s[0])
		r.LazyQuotes = true
		r.TrimLeadingSpace = s != Tab
		cells, _ = r.Read() // With lazy quotes, nothing is an error.
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

// JoinQuoted joins the lines that a quoted cell spans, with spaces. A quote that stays open for mostLines lines is an
// error, and so is any open quote in lines that are read backwards.
func JoinQuoted(all Lines, mostLines int) Lines {
	return func(yield func(Line, error) bool) {
		var first int // the number of the line on which a quote opened, or zero
		var joined strings.Builder
		for l, err := range all {
			odd := strings.Count(l.Text, `"`)%2 == 1
			if err != nil || first == 0 && (!odd || !openQuote.MatchString(l.Text)) {
				if !yield(l, err) || err != nil {
					return
				}
				continue
			}
			joined.WriteString(l.Text + " ")
			if first == 0 {
				first = l.Number
				continue
			}
			if first < 0 || joined.Len() > MaxLine || l.Number-first >= mostLines {
				break
			}
			if odd {
				if !yield(Line{first, joined.String()}, nil) {
					return
				}
				first = 0
				joined.Reset()
			}
		}
		if first != 0 {
			yield(Line{}, ErrorAt(first, "a quote opens here and does not close; close it on this line, or remove it"))
		}
	}
}

// Extent counts the cells up to the last that is not empty.
func Extent(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// Fits reports whether the cells make a row of that width, leaving aside empty ones at the end.
func Fits(cells []string, width int) bool { return Extent(cells) <= width && width <= len(cells) }

// IsRule reports whether a line is only drawn, like the one under the header of a table in Markdown.
func IsRule(text string) bool { return !HasDigit(text) && rule.MatchString(text) }

// grouped matches a whole number with its thousands marked.
var grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([., '’\x{a0}\x{202f}]\d{3})+$`)

// ParseNumber reads a number whose decimal mark is '.' or ','. Its thousands may be marked by the other, a space or an apostrophe.
func ParseNumber(cell string, mark byte) (float64, bool) {
	if isPlain(cell, mark) { // Most cells of a long trace end here.
		x, err := strconv.ParseFloat(cell, 64)
		return x, err == nil
	}
	// This refuses Go's own spellings, such as Inf and 0x1p4, and is a quick end for most words.
	if cell == "" || cell[len(cell)-1] > '9' || strings.ContainsAny(cell, "xX_") {
		return 0, false
	}
	cell = strings.ReplaceAll(cell, "−", "-")
	whole, fraction, _ := strings.Cut(cell, string(mark))
	if strings.ContainsFunc(whole, isGrouping) {
		if !grouped.MatchString(whole) {
			return 0, false
		}
		cell = strings.Join(strings.FieldsFunc(whole, isGrouping), "") + "." + fraction
	} else if mark == ',' {
		cell = strings.Replace(cell, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(cell, 64)
	return x, err == nil
}

// isPlain reports whether a cell has digits, and nothing else but a decimal point.
func isPlain(cell string, mark byte) bool {
	for _, c := range []byte(cell) {
		if (c < '0' || c > '9') && (c != '.' || mark != '.') {
			return false
		}
	}
	return cell != ""
}

func isGrouping(r rune) bool {
	return r == '.' || r == ',' || r == ' ' || r == '\'' || r == '’' || r == '\u00a0' || r == '\u202f'
}

// Decimal reads a number whose decimal mark is its point or, if it has no point, its comma.
func Decimal(cell string) (float64, bool) {
	if strings.Contains(cell, ".") {
		return ParseNumber(cell, '.')
	}
	return ParseNumber(cell, ',')
}

// HasDigit reports whether text has any of the digits 0 to 9.
func HasDigit(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return '0' <= r && r <= '9' })
}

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
