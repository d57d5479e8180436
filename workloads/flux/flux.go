// Package flux reads the graph of a Storm topology from a Flux file, by the rules
// of Flux 2.8.3, and loads none of its classes. It is not a library: only
// fogstorm/planner keeps its API between releases.
package flux

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Limits on what is read.
const (
	MaxSize     = 3 << 20 // bytes of a file, with its properties filled in; about what Flux itself takes
	maxIncludes = 100
	maxAliased  = 100_000 // values that a file's aliases may stand for
	maxMistakes = 20      // that are told
)

// A File is text whose lines end in "\n", and the name that messages give it.
type File struct{ Name, Text string }

// An Include is a file that a Flux file names.
type Include struct {
	Name     string
	Resource bool // on the class path, and not on disk
}

// Options supply what Flux takes from its command line and its surroundings.
type Options struct {
	Properties map[string]string // for ${NAME}
	Env        map[string]string // for ${ENV-NAME}

	// Open returns an included file, or nil to go on without it. If Open is nil, all are left out.
	Open func(Include) (*File, error)
}

// A Definition is a Flux file, merged with those that it includes.
type Definition struct {
	Warnings []string // each with its file and line

	start         place
	name          string
	source        *place         // of topologySource
	caps          map[string]int // the settings that limit parallelism; 0 where one is null
	ticks         bool           // config gives every bolt ticks
	ackers        *ackers        // nil unless config names them
	spouts, bolts vertices
	streams       []stream
	includes      []include
	leftOut       []string // the includes that were not read
}

// ackers is what config says of them. The count is nil for null.
type ackers struct{ count *int }

// Ackers returns how many the file's config asks for, or nil if it leaves that to Storm.
func (d *Definition) Ackers() *int {
	if d.ackers == nil {
		return nil
	}
	return d.ackers.count
}

// Read reads a Flux file and its includes. The error has a line for each mistake, as "file:line: what; remedy".
func Read(file File, o Options) (*Definition, error) {
	d, err := parse(file, o)
	if err != nil {
		return nil, err
	}
	if len(d.includes) > maxIncludes {
		return nil, d.includes[maxIncludes].errorf("there are over %d includes; merge some", maxIncludes)
	}
	size := 0
	for _, i := range d.includes {
		var included *File
		if o.Open != nil {
			if included, err = o.Open(i.Include); err != nil {
				return nil, i.errorf("%w", err)
			}
		}
		if included == nil {
			d.leftOut = append(d.leftOut, i.Name)
			continue
		}
		if size += len(included.Text); size > MaxSize {
			return nil, i.errorf("the includes are over %d MiB in all; check that they are the right files", MaxSize>>20)
		}
		other, err := parse(*included, o)
		if err != nil {
			return nil, err
		}
		d.merge(other, i.override)
	}
	return d, nil
}

// merge follows FluxParser.processIncludes. It goes one level deep, so includes cannot loop.
func (d *Definition) merge(other *Definition, override bool) {
	d.Warnings = append(d.Warnings, other.Warnings...)
	if len(other.includes) > 0 {
		d.warn(other.includes[0].place, "Flux ignores the includes of an included file; list them in %s", d.start.file)
	}
	if other.source != nil {
		d.warn(*other.source, "Flux ignores the topologySource of an included file; move it to %s", d.start.file)
	}
	if other.name != "" && (override || d.name == "") {
		d.name = other.name
	}
	if !override {
		maps.Copy(other.caps, d.caps)
	}
	maps.Copy(d.caps, other.caps)
	if other.ackers != nil && (override || d.ackers == nil) {
		d.ackers = other.ackers
	}
	d.ticks = d.ticks || other.ticks
	for _, v := range other.spouts.list {
		d.spouts.put(v, override)
	}
	for _, v := range other.bolts.list {
		d.bolts.put(v, override)
	}
	d.streams = append(d.streams, other.streams...) // whatever override says
}

// warn tells no more than a person would read.
func (d *Definition) warn(at place, format string, args ...any) {
	if len(d.Warnings) < maxMistakes {
		d.Warnings = append(d.Warnings, at.errorf(format, args...).Error())
	}
}

// A place is a line of a file.
type place struct {
	file string
	line int
}

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", p.file, p.line, fmt.Errorf(format, args...))
}

// mistakes collects errors. One under an anchor is met again at each alias, and is told once.
type mistakes []error

func (m *mistakes) add(err error) {
	if len(*m) < maxMistakes && !slices.ContainsFunc(*m, func(told error) bool { return told.Error() == err.Error() }) {
		*m = append(*m, err)
	}
}

func (m *mistakes) err() error { return errors.Join(*m...) }
