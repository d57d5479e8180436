// Package latency reads measured delays between sites: matrices, lists of
// pairs, JSON and the output of ping. It is not a library: only
// fogstorm/planner keeps its API between releases.
package latency

import (
	"math"
	"slices"
	"strings"
	"time"

	"fogstorm/workloads/input"
)

// Values says which way a file's figures were measured. The zero value leaves it to the file.
type Values string

// A round trip counts half each way.
const (
	RoundTrip Values = "rtt"
	OneWay    Values = "one-way"
)

// Options supply what a file does not say. Contradicting the file is an error.
type Options struct {
	Values Values
	Unit   time.Duration // of a figure that has none
	Column string        // of a list, by name or by number from 1; in JSON, a key
	From   string        // the site at which ping ran, or that a list of destinations was measured from
}

// A Table is what a file measured.
type Table struct {
	Sites    []string // in the file's order
	Numbered bool     // the file names no sites, so they are its row numbers from 1
	Notes    []string // the choices that reading it took

	samples []sample
}

// A sample is one figure of the file.
type sample struct {
	Pair
	oneWay float64 // nanoseconds; 0 where the file has 0
	line   int
}

// A Pair is a direction between two sites, or within one.
type Pair struct{ From, To string }

// A Measurement is all that a file says of a pair.
type Measurement struct {
	Delay time.Duration // one way: the median of the figures above 0, or 0 if there is none
	Count int           // of those figures
	Line  int           // of the first figure
}

// IsMesh reports whether some site is both a source and a destination, which sets
// a matrix apart from any other table with names along two sides.
func (t *Table) IsMesh() bool {
	sources := map[string]bool{}
	for _, s := range t.samples {
		sources[s.From] = true
	}
	return slices.ContainsFunc(t.samples, func(s sample) bool { return sources[s.To] })
}

// Among returns the measurements between the given sites. A pair without a figure is absent.
func (t *Table) Among(sites []string) map[Pair]Measurement {
	wanted := setOf(sites)
	found := map[Pair]Measurement{}
	figures := map[Pair][]float64{}
	for _, s := range t.samples {
		if !wanted[s.From] || !wanted[s.To] {
			continue
		}
		if _, seen := found[s.Pair]; !seen {
			found[s.Pair] = Measurement{Line: s.line}
		}
		if s.oneWay >= 1 {
			figures[s.Pair] = append(figures[s.Pair], s.oneWay)
		}
	}
	for pair, all := range figures {
		slices.Sort(all)
		median := (all[(len(all)-1)/2] + all[len(all)/2]) / 2
		found[pair] = Measurement{time.Duration(math.Round(median)), len(all), found[pair].Line}
	}
	return found
}

// Read reads a file. The error is the first mistake, as "file:line: what; remedy".
func Read(path string, o Options) (*Table, error) {
	r := newReader(path, o)
	text, err := r.load()
	if err != nil {
		return nil, err
	}
	return r.readPairs(text)
}

func (r *reader) readPairs(text string) (*Table, error) {
	var err error
	switch {
	case jsonStart.MatchString(text):
		err = r.readJSON(text)
	case wrappedJSON.MatchString(text):
		err = r.fail(1, "a comment or a code fence stands above the JSON; keep only the JSON")
	case isPing(text):
		err = r.readPing(text)
	default:
		err = r.readGrid(r.splitTable(arrow.ReplaceAllString(text, "$1\t$2\t$3")))
	}
	switch {
	case err != nil:
		return nil, err
	case r.Column != "":
		return nil, r.fail(1, "this file has no columns of figures to choose among; remove column")
	case r.From != "":
		return nil, r.fail(1, "this file names its own sources; remove from, which is for the output of ping and a list of destinations")
	}
	nanoseconds, values, err := r.measure()
	if err != nil {
		return nil, err
	}
	if values == "" {
		const problem = "the file does not say whether these are round trips; add values: rtt, or values: one-way"
		return nil, Unsaid{r.fail(r.figures[0].line, problem), "values"}
	}
	for i, f := range r.figures {
		if values == RoundTrip {
			nanoseconds[i] /= 2
		}
		r.table.samples = append(r.table.samples, sample{f.Pair, nanoseconds[i], f.line})
	}
	r.table.Notes = r.notes
	return &r.table, nil
}

// A reader gathers a file's figures as they are written, and what the file says about them.
// It clears the options Column and From once they have been used.
type reader struct {
	Options
	*file
	claims     claims
	figures    []figure
	semicolons bool // Semicolons separate the cells, as they do where a comma marks decimals.

	table     Table
	known     wordSet           // table.Sites
	spellings map[string]string // the sites, by their words in lower case
}

func newReader(path string, o Options) *reader {
	f := &file{path: path, noted: wordSet{}}
	return &reader{Options: o, file: f, claims: claims{file: f}, known: wordSet{}, spellings: map[string]string{}}
}

// Unsaid is the error for something that must be known, and that neither the file nor the options say.
type Unsaid struct {
	error
	Key string // the option that would: "unit", "values", "from" or "every"
}

// add records a pair's sites and, unless the cell marks a gap, its figure.
func (r *reader) add(line int, pair Pair, cell string) error {
	for _, site := range []string{pair.From, pair.To} {
		switch {
		case r.known[site]:
		case site == "":
			return r.fail(line, "a site has no name here; name it, or delete the line")
		case len(r.known) == maxSites:
			return r.fail(line, "the file has over %d sites; keep those that the fleet uses", maxSites)
		default:
			r.known[site] = true
			r.table.Sites = append(r.table.Sites, site)
			loosely := strings.Join(word.FindAllString(strings.ToLower(site), -1), " ")
			if twin := r.spellings[loosely]; twin != "" && loosely != "" {
				r.note(line, "%s and %s were read as two sites; if they are one, spell them alike", input.Quote(site), input.Quote(twin))
			}
			r.spellings[loosely] = site
		}
	}
	if isGap(cell) {
		return nil
	}
	f, ok := r.figure(line, cell)
	if !ok {
		return r.fail(line, "%s, from %s to %s, is not a delay; write it like 12.5 or 12.5ms, with no thousands mark, or NA for no value",
			input.Quote(cell), input.Quote(pair.From), input.Quote(pair.To))
	}
	f.Pair = pair
	r.figures = append(r.figures, f)
	return nil
}

// Resembles reports whether the top of a file speaks of delays, or names sites
// as a matrix or a list of pairs does, even if the rest cannot be read.
func Resembles(path string) bool {
	r := newReader(path, Options{})
	text, _ := r.load()
	top := strings.SplitN(text, "\n", maxTitles+1)
	text = strings.Join(top[:min(len(top), maxTitles)], "\n")
	if isPing(text) || slices.ContainsFunc(words(text), func(w string) bool { return delayWords[w] && w != "way" && w != "trip" }) {
		return true
	}
	rows := r.splitTable(text).rows
	labels := lastRows(rows)
	for i, w := range rows {
		if !w.comment && (isListHeader(w.cells) || !w.hasFigure() && namesLaterRows(w, i, labels)) {
			return true
		}
	}
	return false
}
