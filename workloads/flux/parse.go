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
)

// The settings that can leave a component with fewer executors than its parallelism.
const (
	tasksSetting    = "topology.tasks"
	maxTasksSetting = "topology.max.task.parallelism"
)

// The methods, properties and settings by which a bolt gets a window, or ticks on which to write a batch.
var (
	windowSetting = regexp.MustCompile(`^(with(Tumbling|Sliding)?Window|topology\.bolts\.window\..*)$`)
	tickSetting   = regexp.MustCompile(`(?i)^((with|set)?(tick(Tuple|Freq|Interval)|flush(Interval|Freq)|batch(Size|Interval|Timeout))\w*|topology\.tick\.tuple\.freq\.secs)$`)
)

var groupings = map[string]workloads.Grouping{
	"SHUFFLE": workloads.ShuffleGrouping, "LOCAL_OR_SHUFFLE": workloads.LocalGrouping, "NONE": workloads.NoneGrouping,
	"FIELDS": workloads.FieldsGrouping, "GLOBAL": workloads.GlobalGrouping, "ALL": workloads.AllGrouping,
	"DIRECT": workloads.DirectGrouping, "CUSTOM": workloads.CustomGrouping,
}

// A vertex is a spout or a bolt.
type vertex struct {
	place
	id, class          string
	parallelism, tasks int  // 0 if not given
	windowed, ticks    bool // as far as its settings show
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
		vs.index[v.id], vs.list = len(vs.list), append(vs.list, v)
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

// parse reads one file, without its includes.
func parse(file File, o Options) (*Definition, error) {
	p := &parser{file: file.Name, unfilled: map[int]string{}}
	d := &Definition{start: place{file.Name, 1}, caps: map[string]int{}}
	text, err := p.fill(file.Text, o)
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Sorted(maps.Keys(p.unfilled)) {
		d.warn(place{file.Name, line}, "%s", p.unfilled[line])
	}
	top := p.object(p.document(text), "a Flux file", "name", "config", "includes", "components", "spouts", "bolts", "streams", "topologySource", "workerHooks")
	d.name = p.text(top["name"], "name")
	if n := top["topologySource"]; !isNull(n) {
		d.source = new(p.at(n.Line))
	}
	config := p.object(top["config"], "config")
	for _, setting := range []string{tasksSetting, maxTasksSetting} {
		if n := config[setting]; n != nil {
			d.caps[setting] = p.count(n, setting)
		}
	}
	if n := config[workloads.AckersSetting]; n != nil {
		d.ackers = p.ackers(n)
	}
	d.ticks = !isNull(config[workloads.TickSetting])
	for _, n := range p.list(top["includes"], "includes") {
		f := p.object(n, "an include", "file", "resource", "override")
		named := Include{p.need(n, f, "an include", "file"), p.flag(f["resource"], "resource")}
		d.includes = append(d.includes, include{p.at(n.Line), named, p.flag(f["override"], "override")})
	}
	d.spouts, d.bolts = p.vertices(d, top["spouts"], "spout"), p.vertices(d, top["bolts"], "bolt")
	for _, n := range p.list(top["streams"], "streams") {
		d.streams = append(d.streams, p.stream(n))
	}
	return d, p.mistakes.err()
}

func (p *parser) ackers(n *yaml.Node) *ackers {
	text := p.text(n, workloads.AckersSetting)
	if isNull(n) || n.Kind != yaml.ScalarNode {
		return &ackers{}
	}
	count, err := strconv.ParseInt(text, 0, 16)
	if err != nil || count < 0 {
		p.fail(n, "%s %.80q is not a whole number from 0 to %d; write one, like 1", workloads.AckersSetting, text, math.MaxInt16)
	}
	return &ackers{new(int(count))}
}

// need returns the text of a key that the map n, whose values are f, must have.
func (p *parser) need(n *yaml.Node, f map[string]*yaml.Node, what, key string) string {
	before := len(p.mistakes)
	text := p.text(f[key], key)
	if text == "" && len(p.mistakes) == before && (n.Kind == yaml.MappingNode || isNull(n)) {
		p.fail(n, "%s has no %s; add it", what, key)
	}
	return text
}

func (p *parser) vertices(d *Definition, list *yaml.Node, kind string) (all vertices) {
	for _, n := range p.list(list, kind+"s") {
		f := p.object(n, "a "+kind, "id", "className", "parallelism", "numTasks", "constructorArgs", "properties", "configMethods",
			"factory", "factoryArgs", "onHeapMemoryLoad", "offHeapMemoryLoad", "cpuLoad")
		v := vertex{place: p.at(n.Line), id: p.need(n, f, "a "+kind, "id"), class: p.need(n, f, "a "+kind, "className")}
		v.parallelism = p.count(f["parallelism"], "parallelism")
		if tasks := f["numTasks"]; tasks != nil && tasks.Value != "-1" { // Flux's default
			v.tasks = p.count(tasks, "numTasks")
		}
		v.windowed = mentions(windowSetting, f["configMethods"], f["properties"], f["constructorArgs"])
		v.ticks = mentions(tickSetting, f["configMethods"], f["properties"], f["constructorArgs"])
		if all.has(v.id) {
			d.warn(v.place, "the %s %.80q is on line %d too, and Flux keeps only this one; rename or remove one", kind, v.id, all.list[all.index[v.id]].line)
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
	f := p.object(n, "a stream", "name", "from", "to", "grouping")
	s := stream{place: p.at(n.Line)}
	s.From, s.to = p.need(n, f, "a stream", "from"), p.need(n, f, "a stream", "to")
	if isNull(f["grouping"]) {
		p.fail(n, "a stream has no grouping; add it, as in grouping: {type: SHUFFLE}")
		return s
	}
	g := p.object(f["grouping"], "a grouping", "type", "streamId", "args", "customClass")
	kind := p.need(f["grouping"], g, "a grouping", "type")
	s.Stream, s.Grouping = cmp.Or(p.text(g["streamId"], "streamId"), "default"), groupings[kind]
	switch {
	case kind != "" && s.Grouping == "":
		p.fail(g["type"], "Flux knows no grouping %.80q; write one of these, in capitals: %s", kind, strings.Join(slices.Sorted(maps.Keys(groupings)), ", "))
	case s.Grouping == workloads.CustomGrouping && isNull(g["customClass"]):
		p.fail(g["type"], "a CUSTOM grouping needs its class; add customClass: {className: CLASS}")
	case s.Grouping == workloads.FieldsGrouping && isNull(g["args"]):
		p.fail(g["type"], "a FIELDS grouping needs its fields; add args: [FIELD]")
	case s.Grouping == workloads.FieldsGrouping:
		for _, field := range p.list(g["args"], "args") {
			s.Fields = append(s.Fields, p.text(field, "a field"))
		}
		if s.Fields == nil {
			s.Grouping = workloads.GlobalGrouping // which is what Storm makes of it
		}
	}
	return s
}
