package flux

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/workloads"
	"fogstorm/workloads/input/yamlnode"
)

// A parser reads one file. Its methods record a mistake and carry on. They take a nil node for a key that was left out.
type parser struct {
	yamlnode.Walker
	lines    []int          // of the file, for each line of the text with its properties filled in
	unfilled map[int]string // why a line of the file still has a ${...}
	masks    bool           // each such ${...} is replaced with the word unfilledMask, which YAML takes anywhere
}

const unfilledMask = "$unfilled"

// isUnfilled reports whether a value has a placeholder that was not filled in.
func (p *parser) isUnfilled(n *yaml.Node) bool {
	return p.unfilled[p.at(n.Line).line] != "" && (strings.Contains(n.Value, "${") || strings.Contains(n.Value, unfilledMask))
}

// scalar returns a value as it was typed. The graph must not depend on a placeholder that was masked.
func (p *parser) scalar(n *yaml.Node, key string) (text string, ok bool) {
	text, ok = p.Scalar(n, key)
	if ok && p.masks && p.isUnfilled(n) && key != "className" {
		p.Fail(n, "%s has a placeholder", key) // adjust words it
	}
	return text, ok
}

// adjust moves a mistake to its line in the file. If that line has an unfilled placeholder, it is the likelier cause.
func (p *parser) adjust(m yamlnode.Mistake) yamlnode.Mistake {
	if p.unfilled[p.at(m.Line+1).line] != "" && strings.Contains(m.Syntax, "expected ','") {
		m.Line++ // For brackets, the YAML library counts lines from 0.
	}
	m.Line = p.at(m.Line).line
	m.Text = cmp.Or(p.unfilled[m.Line], m.Text)
	return m
}

// at returns the place in the file of a line that YAML has counted.
func (p *parser) at(line int) place {
	return place{p.File, p.lines[min(max(line, 1), len(p.lines))-1]}
}

// given returns nil for null, which Flux reads like a key that was left out.
func given(n *yaml.Node) *yaml.Node {
	if n == nil || n.ShortTag() == "!!null" {
		return nil
	}
	return n
}

// object reads a map. Flux refuses an unknown key, but if no keys are listed, any is allowed.
func (p *parser) object(n *yaml.Node, what string, keys ...string) yamlnode.Map {
	m, _ := p.Map(given(n), what, "write KEY: VALUE, with a space after the colon")
	m.Node = n
	for _, key := range slices.Sorted(maps.Keys(m.Entries)) {
		e := m.Entries[key]
		if keys != nil && !slices.Contains(keys, key) {
			p.Fail(e.Key, "Flux knows no key %.80q in %s; the keys are %s", key, what, strings.Join(keys, ", "))
		}
		m.Entries[key] = yamlnode.Entry{Key: e.Key, Value: given(e.Value)}
	}
	return m
}

// text returns the single value of a key as it was typed, or "".
func (p *parser) text(m yamlnode.Map, key string) string {
	text, _ := p.scalar(m.Get(key), key)
	return text
}

// count reads a whole number within limits, or returns 0 if none is given. As in YAML 1.1, 010 is 8.
func (p *parser) count(m yamlnode.Map, key string, least, most int64) int {
	text, ok := p.Scalar(m.Get(key), key)
	count, err := strconv.ParseInt(text, 0, 32)
	if ok && (err != nil || count < least || count > most) {
		p.Fail(m.Get(key), "%s %.80q is not a whole number from %d to %d; write one, like %d", key, text, least, most, least+1)
	}
	return int(count)
}

// The methods, properties and settings by which a bolt gets a window, or ticks on which to write a batch.
var (
	windowSetting = regexp.MustCompile(`^(with(Tumbling|Sliding)?Window|topology\.bolts\.window\..*)$`)
	tickSetting   = regexp.MustCompile(`(?i)^((with|set)?(tick(Tuple|Freq|Interval)|flush(Interval|Freq)|` +
		`batch(Size|Interval|Timeout))\w*|topology\.tick\.tuple\.freq\.secs)$`)
)

var groupings = map[string]workloads.Grouping{
	"SHUFFLE": workloads.ShuffleGrouping, "LOCAL_OR_SHUFFLE": workloads.LocalGrouping, "NONE": workloads.NoneGrouping,
	"FIELDS": workloads.FieldsGrouping, "GLOBAL": workloads.GlobalGrouping, "ALL": workloads.AllGrouping,
	"DIRECT": workloads.DirectGrouping, "CUSTOM": workloads.CustomGrouping,
}

// A vertex is a spout or a bolt.
type vertex struct {
	place
	id, class       string
	parallelism     int // 0 if not given
	settings        settings
	windowed, ticks bool // as far as its settings show
}

// vertices keep the order in which their ids first came.
type vertices struct {
	list  []vertex
	index map[string]int
}

func (vs *vertices) has(id string) bool {
	_, found := vs.index[id]
	return found
}

func (vs *vertices) put(v vertex, override bool) {
	if vs.index == nil {
		vs.index = map[string]int{}
	}
	if !vs.has(v.id) {
		vs.index[v.id] = len(vs.list)
		vs.list = append(vs.list, v)
	} else if override {
		vs.list[vs.index[v.id]] = v
	}
}

type stream struct {
	place
	workloads.Edge
	to string
}

type include struct {
	place
	Include
	override bool
}

// parse reads one file, without its includes. For stand-ins, it tries again without the placeholders that Flux leaves in it.
func parse(file File, o Options) (*Definition, error) {
	d, err := (&parser{}).parse(file, o)
	if err != nil && o.StandIns {
		return (&parser{masks: true}).parse(file, o)
	}
	return d, err
}

func (p *parser) parse(file File, o Options) (*Definition, error) {
	p.unfilled = map[int]string{}
	p.Walker = yamlnode.Walker{File: file.Name, Adjust: p.adjust, OnDuplicate: func(_, _ *yaml.Node) {}} // In Flux the later key counts.
	d := &Definition{start: place{file.Name, 1}}
	text, err := p.fill(file.Text, o)
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Sorted(maps.Keys(p.unfilled)) {
		d.warn(place{file.Name, line}, "%s", p.unfilled[line])
	}
	top := p.object(p.Document(text, "Flux refuses that, so give it spouts, bolts and streams, or config"), "a Flux file",
		"name", "config", "includes", "components", "spouts", "bolts", "streams", "topologySource", "workerHooks")
	d.name = p.text(top, "name")
	if n := top.Get("topologySource"); n != nil {
		d.source = new(p.at(n.Line))
	}
	config := p.object(top.Get("config"), "config")
	d.settings = p.settings(config)
	d.setsAckers = config.Has(workloads.AckersSetting)
	if config.Get(workloads.AckersSetting) != nil {
		d.ackers = new(p.count(config, workloads.AckersSetting, 0, math.MaxInt16))
	}
	d.ticks = config.Get(workloads.TickSetting) != nil
	for _, n := range p.List(top.Get("includes"), "includes") {
		m := p.object(n, "an include", "file", "resource", "override")
		named := Include{p.need(m, "file"), p.Flag(m.Get("resource"), "resource")}
		d.includes = append(d.includes, include{p.at(n.Line), named, p.Flag(m.Get("override"), "override")})
	}
	d.spouts = p.vertices(d, top.Get("spouts"), "spout")
	d.bolts = p.vertices(d, top.Get("bolts"), "bolt")
	for _, n := range p.List(top.Get("streams"), "streams") {
		d.streams = append(d.streams, p.stream(n))
	}
	if root := top.Node; root != nil && given(root) == nil {
		p.Fail(root, "the file is empty; give it spouts, bolts and streams, or config")
	}
	return d, p.Err()
}

// need is like text, for a key that the map must have.
func (p *parser) need(m yamlnode.Map, key string) string {
	text, ok := p.scalar(m.Get(key), key)
	if text == "" && (ok || m.Get(key) == nil) && (m.Entries != nil || given(m.Node) == nil) {
		p.Fail(m.Node, "%s has no %s; add it", m.What, key)
	}
	return text
}

func (p *parser) vertices(d *Definition, list *yaml.Node, kind string) (all vertices) {
	for _, n := range p.List(list, kind+"s") {
		m := p.object(n, "a "+kind, "id", "className", "parallelism", "numTasks", "constructorArgs", "properties", "configMethods",
			"factory", "factoryArgs", "onHeapMemoryLoad", "offHeapMemoryLoad", "cpuLoad", "config")
		v := vertex{place: p.at(n.Line), id: p.need(m, "id"), class: p.need(m, "className")}
		v.parallelism = p.count(m, "parallelism", 1, math.MaxInt32)
		v.settings = p.ownSettings(m)
		setUp := []*yaml.Node{m.Get("configMethods"), m.Get("properties"), m.Get("constructorArgs"), m.Get("config")}
		v.windowed = mentions(windowSetting, setUp...)
		v.ticks = mentions(tickSetting, setUp...)
		if i, found := all.index[v.id]; found {
			d.warn(v.place, "the %s %.80q is on line %d too, and Flux keeps only this one; rename or remove one",
				kind, v.id, all.list[i].line)
		}
		all.put(v, true)
	}
	return all
}

// mentions reports whether any key or value under the nodes matches.
func mentions(setting *regexp.Regexp, nodes ...*yaml.Node) bool {
	return slices.ContainsFunc(nodes, func(n *yaml.Node) bool {
		return n != nil && (setting.MatchString(n.Value) || mentions(setting, n.Content...))
	})
}

func (p *parser) stream(n *yaml.Node) stream {
	m := p.object(n, "a stream", "name", "from", "to", "grouping")
	s := stream{place: p.at(n.Line), Edge: workloads.Edge{From: p.need(m, "from")}, to: p.need(m, "to")}
	if m.Get("grouping") == nil {
		p.Fail(n, "a stream has no grouping; add it, as in grouping: {type: SHUFFLE}")
		return s
	}
	g := p.object(m.Get("grouping"), "a grouping", "type", "streamId", "args", "customClass")
	kind := p.need(g, "type")
	s.Stream = cmp.Or(p.text(g, "streamId"), "default")
	s.Grouping = groupings[kind]
	switch {
	case kind != "" && s.Grouping == "":
		known := strings.Join(slices.Sorted(maps.Keys(groupings)), ", ")
		p.Fail(g.Get("type"), "Flux knows no grouping %.80q; write one of these, in capitals: %s", kind, known)
	case s.Grouping == workloads.CustomGrouping && g.Get("customClass") == nil:
		p.Fail(g.Get("type"), "a CUSTOM grouping needs its class; add customClass: {className: CLASS}")
	case s.Grouping == workloads.FieldsGrouping && g.Get("args") == nil:
		p.Fail(g.Get("type"), "a FIELDS grouping needs its fields; add args: [FIELD]")
	case s.Grouping == workloads.FieldsGrouping:
		for _, field := range p.List(g.Get("args"), "args") {
			name, _ := p.scalar(given(field), "a field")
			s.Fields = append(s.Fields, name)
		}
		if s.Fields == nil {
			s.Grouping = workloads.GlobalGrouping // Storm treats a grouping by no fields so.
		}
	}
	return s
}
