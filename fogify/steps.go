package fogify

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// A Step is one action of a file's scenario.
type Step struct {
	Position int
	Wait     time.Duration // after the step before it has returned
	Type     string        // in lower case
	Target   string        // it picks every container whose name contains this
	Action   any           // one of the types below, or nil for a pause
}

// The actions of a step.
type (
	// A Reshaping changes the rules on one network, and puts all others back as they were deployed.
	Reshaping struct {
		Network string
		General *Rule // nil keeps it
		Links   []Link
	}
	// A Stress keeps workers of each kind busy.
	Stress struct {
		Share       float64 // of the container's CPU cap
		CPU, IO, VM bool
		VMBytes     model.Bytes // for each VM worker
		Duration    time.Duration
	}
	// A Command runs in a container, and is not waited for.
	Command []string
	// A Scaling adds that many replicas, or removes them if it is negative.
	Scaling int
	// A Resizing changes one of a container's caps.
	Resizing struct {
		CPUFactor float64
		Memory    model.Bytes
	}
	// A Fault is why Fogify would skip the step.
	Fault string
)

// Picks reports whether a step is for a replica, which Swarm would name fogify_LABEL.N.ID.
func (s Step) Picks(label string, replica int) bool {
	return strings.Contains("fogify_"+label+"."+strconv.Itoa(replica)+".", s.Target)
}

// Reaches reports whether the change has a rule for a label.
func (c Reshaping) Reaches(label string) bool {
	return c.General != nil || slices.ContainsFunc(c.Links, func(l Link) bool { return l.From == label })
}

// Apply returns the rules of a label after the change, given those that it was deployed with.
func (c Reshaping) Apply(b Blueprint) map[string]Rules {
	all := maps.Clone(b.Rules)
	rules, joined := all[c.Network]
	if !joined {
		return all
	}
	rules.General = *cmp.Or(c.General, &rules.General)
	rules.Links = slices.Clone(rules.Links)
	for _, link := range c.Links {
		if link.From == b.Label {
			rules.Links = append(rules.Links, link)
		}
	}
	all[c.Network] = rules
	return all
}

// A stepReader reads a scenario of the file.
type stepReader struct {
	*walker
	labels map[string]*label
}

func (r stepReader) scenario(section mapping, name string) (steps []Step) {
	const example = "{position: 0, time: 30, action: {type: noop}}"
	scenarios := r.named(section.Get("scenarios"), "scenario", func(mapping) {})
	m, found := scenarios[name]
	if !found {
		r.Fail(cmp.Or(section.key("scenarios"), section.Node), "there is no scenario %.80q; the file has %q",
			name, slices.Sorted(maps.Keys(scenarios)))
	}
	for _, item := range r.List(m.Need("actions", "["+example+"]"), "actions") {
		entry := r.mapping(item, "a step", example)
		r.ignoreOthers(entry, "position", "time", "instance_type", "instances", "action")
		step := Step{
			Position: r.whole(entry.Need("position", "0"), "position", "0"),
			Wait:     time.Duration(r.whole(entry.Get("time"), "time", "30, in seconds")) * time.Second,
			Target:   entry.text("instance_type"),
		}
		// A mistake in an action costs only its step.
		before := len(r.Mistakes)
		step.Type, step.Action = r.action(entry)
		if faults := folded(r.Mistakes[before:]); faults != nil {
			step.Action = Fault(faults[0].Text)
			r.warnEach(item, "this step will be skipped: %s", faults[0].Text)
		}
		r.Mistakes = r.Mistakes[:before]
		steps = append(steps, step)
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.Position, b.Position) })
	return steps
}

func (r stepReader) action(step mapping) (kind string, action any) {
	if strings.EqualFold(step.text("action"), "noop") {
		return "noop", nil
	}
	m := r.needMapping(step, "action", "{type: noop}")
	kind = strings.ToLower(m.text("type"))
	if kind == "noop" {
		return kind, nil
	}
	read := map[string]func(parameters mapping) any{
		"network": r.networkStep, "update_links": r.linksStep, "stress": r.stressStep, "command": r.commandStep,
		"vertical_scaling": r.resizingStep,
		"horizontal_scaling": func(parameters mapping) any {
			count := 1
			if step.Has("instances") {
				count = r.whole(step.Get("instances"), "instances", "1")
			}
			if parameters.text("type") != "up" {
				count = -count
			}
			return Scaling(count)
		},
	}[kind]
	if read == nil {
		r.Fail(step.Node, "the type %.80q is not supported; "+
			"use network, update_links, stress, command, horizontal_scaling, vertical_scaling or noop", kind)
		return kind, nil
	}
	r.needName(step, "instance_type")
	return kind, read(r.needMapping(m, "parameters", "{...}"))
}

func (r stepReader) stepNetwork(parameters mapping) string {
	name := r.needName(parameters, "network")
	for _, l := range r.labels {
		if _, joined := l.networks[parameters.text("network")]; joined {
			return parameters.text("network")
		}
	}
	if name != nil {
		r.Fail(name, "no label joins the network %s; name one of topology", describe(name))
	}
	return ""
}

func (r stepReader) networkStep(parameters mapping) any {
	network := r.stepNetwork(parameters)
	if network == "" {
		return nil
	}
	r.ignoreOthers(parameters.called("a network step"), "network", "bidirectional", "uplink", "downlink")
	return Reshaping{Network: network, General: new(readGeneralRule(r.walker, network, parameters))}
}

func (r stepReader) linksStep(parameters mapping) any {
	change := Reshaping{Network: r.stepNetwork(parameters)}
	r.ignoreOthers(parameters.called("an update_links step"), "network", "links")
	for _, item := range r.List(parameters.Need("links", "[{from_node: gate, to_node: hub, parameters: ...}]"), "links") {
		m := r.mapping(item, "a link", "{from_node: gate, to_node: hub, parameters: ...}")
		quality := r.needMapping(m, "parameters", "{properties: {latency: {delay: 10ms}}}")
		if quality.Node == nil {
			continue
		}
		r.ignoreOthers(m.called("a step's link"), "from_node", "to_node", "bidirectional", "parameters")
		r.ignoreOthers(quality.called("a link's parameters"), "properties", "uplink", "downlink")
		own := readLinkRule(r.walker, quality)
		from, to := m.text("from_node"), m.text("to_node")
		if r.labels[from] == nil || r.labels[to] == nil {
			r.warn(item, "Fogify drops this link, which does not join two labels; name them in from_node and to_node")
			continue
		}
		change.Links = append(change.Links, Link{from, to, own})
		if both, _ := boolean(m.Get("bidirectional")); both {
			change.Links = append(change.Links, Link{to, from, own})
		}
	}
	return change
}

func (r stepReader) stressStep(parameters mapping) any {
	const defaultVMBytes = 256 * model.MiB
	m := r.needMapping(parameters, "action", "{cpu: 80, duration: 60}")
	r.ignoreOthers(m.called("a stress step"), "cpu", "io", "vm", "vm_bytes", "duration")
	percent := func(key string) int { return r.whole(m.given(key), key, "80, in percent of the cap") }
	cpu, io, vm := percent("cpu"), percent("io"), percent("vm")
	s := Stress{Share: float64(cmp.Or(cpu, io, vm)) / 100, CPU: cpu > 0, IO: io > 0, VM: vm > 0}
	s.VMBytes = defaultVMBytes
	s.Duration = time.Second
	if s.Share == 0 && m.Node != nil {
		r.Fail(m.Node, "a stress needs cpu, io or vm; give one in percent of the cap, like cpu: 80")
	}
	if m.text("duration") != "" {
		s.Duration = time.Duration(r.whole(m.Get("duration"), "duration", "60, in seconds")) * time.Second
	}
	if m.text("vm_bytes") != "" {
		s.VMBytes = r.size(m.Get("vm_bytes"))
	}
	return s
}

// size reads an amount of memory as Docker does.
func (r stepReader) size(n *yaml.Node) model.Bytes {
	var size types.UnitBytes
	if size.DecodeMapstructure(n.Value) != nil || size <= 0 {
		r.Fail(n, "%s is not an amount of memory; write it like 512M", describe(n))
	}
	return model.Bytes(size)
}

func (r stepReader) commandStep(parameters mapping) any {
	n := r.needMapping(parameters, "action", "{command: touch /tmp/now}").Need("command", "touch /tmp/now")
	if n == nil {
		return nil
	}
	var words types.ShellCommand
	var err error
	if n.Kind == yaml.SequenceNode {
		err = n.Decode((*[]string)(&words))
	} else {
		err = words.DecodeMapstructure(n.Value)
		const operators = ";&|<>" // Splitting stops at the first that is not in quotes.
		if strings.ContainsAny(n.Value, operators) && !strings.ContainsAny(strings.Join(words, ""), operators) {
			r.Fail(n, `a command runs without a shell; write it like sh -c "a; b"`)
		}
	}
	if err != nil || len(words) == 0 {
		r.Fail(n, "%s is not a command; write a line with its quotes closed, or a list of words", describe(n))
	}
	return Command(words)
}

func (r stepReader) resizingStep(parameters mapping) any {
	m := r.needMapping(parameters, "action", `{action: cpu, value: "+20"}`)
	n := m.Need("value", `"+20"`)
	if n == nil {
		return nil
	}
	switch strings.ToLower(m.text("action")) {
	case "memory":
		return Resizing{Memory: r.size(n)}
	case "cpu":
		if percent, err := strconv.ParseFloat(strings.TrimSuffix(n.Value, "%"), 64); err == nil && percent > -100 && percent < largest {
			return Resizing{CPUFactor: 1 + percent/100}
		}
		r.Fail(n, `%s is not a change in percent above -100; write it like "+20" or "-20"`, describe(n))
	default:
		r.Fail(m.Node, "vertical scaling changes cpu or memory; name one under action")
	}
	return nil
}
