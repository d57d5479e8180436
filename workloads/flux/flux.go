// Package flux reads the graph of a Storm topology from a Flux file, by the rules
// of Flux 2.8.3, and loads none of its classes.
package flux

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fogstorm/workloads"
)

// Limits on what is read.
const (
	MaxSize     = 3 << 20 // bytes of a file, with its properties filled in; about what Flux itself takes
	maxIncludes = 100
	maxMessages = 20 // of warnings, and of mistakes in the graph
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
	StandIns   bool              // no class will run, so a placeholder matters only where the graph depends on it

	// Open returns an included file, or nil to go on without it. If Open is nil, all are left out.
	Open func(Include) (*File, error)
}

// A Definition is a Flux file, merged with those that it includes.
type Definition struct {
	Warnings []string // each with its file and line

	start         place
	name          string
	source        *place // of topologySource
	settings      settings
	ticks         bool // config gives every bolt ticks
	setsAckers    bool // config names the ackers, if only as null
	ackers        *int
	spouts, bolts vertices
	streams       []stream
	includes      []include
	leftOut       []string // the includes that were not read
}

// Ackers returns how many ackers the file's config asks for, or nil if it leaves that to Storm.
func (d *Definition) Ackers() *int { return d.ackers }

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
			included, err = o.Open(i.Include)
			if err != nil {
				return nil, i.errorf("%w", err)
			}
		}
		if included == nil {
			d.leftOut = append(d.leftOut, i.Name)
			continue
		}
		size += len(included.Text)
		if size > MaxSize {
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
	if override {
		d.settings = other.settings.over(d.settings)
	} else {
		d.settings = d.settings.over(other.settings)
	}
	if other.setsAckers && (override || !d.setsAckers) {
		d.setsAckers = true
		d.ackers = other.ackers
	}
	d.ticks = d.ticks || other.ticks
	for _, v := range other.spouts.list {
		d.spouts.put(v, override)
	}
	for _, v := range other.bolts.list {
		d.bolts.put(v, override)
	}
	d.streams = append(d.streams, other.streams...) // Flux adds streams even without override.
}

// warn records a warning, up to as many as a person would read.
func (d *Definition) warn(at place, format string, args ...any) {
	if len(d.Warnings) < maxMessages {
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

// Topology returns the graph that Flux would build, spouts first, and adds to d.Warnings.
// What only the classes know, such as the fields that they emit, is left empty.
func (d *Definition) Topology() (workloads.Topology, error) {
	t := workloads.Topology{Name: d.name}
	if d.source != nil {
		return t, d.source.errorf("a topologySource builds the graph in Java, so the file does not show it; " +
			"name the job's jar in import.jar")
	}
	inputs, err := d.inputs()
	if err != nil {
		return t, err
	}
	for _, v := range d.spouts.list {
		spout := d.component(v)
		spout.Spout = true
		t.Components = append(t.Components, spout)
	}
	if t.Components == nil {
		return t, d.start.errorf("the file has no spouts; %s", d.remedy("name the file that has the topology's spouts, bolts and streams"))
	}
	for _, v := range d.bolts.list {
		if inputs[v.id] == nil {
			d.warn(v.place, "no stream leads to the bolt %.80q, so Flux leaves it out", v.id)
			continue
		}
		bolt := d.component(v)
		bolt.Inputs = inputs[v.id]
		bolt.Ticks = v.ticks || d.ticks
		if v.windowed {
			bolt.State = workloads.WindowState
		}
		t.Components = append(t.Components, bolt)
	}
	return t, nil
}

// inputs returns each bolt's edges.
func (d *Definition) inputs() (map[string][]workloads.Edge, error) {
	var faults []error
	inputs := map[string][]workloads.Edge{}
	positions := map[[3]string]int{}
	for _, s := range d.streams {
		key := [3]string{s.to, s.From, s.Stream}
		if i, repeated := positions[key]; !repeated {
			positions[key] = len(inputs[s.to])
			inputs[s.to] = append(inputs[s.to], s.Edge)
		} else if old := inputs[s.to][i]; old.Grouping != s.Grouping || !slices.Equal(old.Fields, s.Fields) {
			d.warn(s.place, "%.80q already reads this stream of %.80q, and Storm keeps only this later grouping; remove one", s.to, s.From)
			inputs[s.to][i] = s.Edge
		}
	}
	for _, s := range d.streams {
		fail := func(format string, args ...any) { faults = append(faults, s.errorf(format, args...)) }
		switch {
		case d.spouts.has(s.to) && d.bolts.has(s.to):
			fail("%.80q is both a spout and a bolt; rename one", s.to)
		case d.spouts.has(s.to):
			fail("the stream leads to the spout %.80q, and only bolts read; swap from and to", s.to)
		case !d.bolts.has(s.to):
			fail("the stream leads to %.80q, which is no bolt; %s", s.to, d.remedy("correct it, or add it to bolts"))
		}
		switch {
		case d.spouts.has(s.From) || strings.HasPrefix(s.From, "__"): // Storm's own, as for ticks
		case !d.bolts.has(s.From):
			fail("the stream comes from %.80q, which is no spout or bolt; %s", s.From, d.remedy("correct it, or add it"))
		case inputs[s.From] == nil:
			fail("the stream comes from the bolt %.80q, which Flux leaves out as no stream leads to it; %s", s.From, d.remedy("add one"))
		}
	}
	// A stream under an anchor comes again with each alias.
	faults = slices.CompactFunc(faults, func(a, b error) bool { return a.Error() == b.Error() })
	return inputs, errors.Join(faults[:min(len(faults), maxMessages)]...)
}

// remedy extends a remedy if an include was not read, since what is missing may be in it.
func (d *Definition) remedy(text string) string {
	if d.leftOut == nil {
		return text
	}
	return fmt.Sprintf("%s, or supply the include %.80q in import.includes", text, d.leftOut[0])
}

// component returns what spouts and bolts both have. A vertex's own settings overrule the topology's.
func (d *Definition) component(v vertex) workloads.Component {
	all := v.settings.over(d.settings)
	return workloads.Component{
		Name: v.id, Class: v.class, Parallelism: all.executors(v.parallelism), Capped: v.settings[maxTasksSetting] > 0,
		CPULoad: all[cpuSetting], MemoryLoad: all[onHeapSetting] + all[offHeapSetting],
	}
}
