package scenario

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/fogify"
	"fogstorm/planner/model"
)

// An imported fleet is what a scenario takes from a Fogify file.
type imported struct {
	*fogify.Topology
	at *yaml.Node // the file's name in the scenario
}

// A misfit is the labels whose imported value for one key is out of a device's range.
type misfit struct {
	text   string // about the first
	labels []string
}

// noPath is the delay of an imported pair that shares no network. It is blocked until a link gives it one.
const noPath time.Duration = -1

// fleet reads the devices and their links, on top of the imported ones if there are any.
func (p *parser) fleet(f, imports fields, isImported bool) (fleet model.Fleet) {
	if !isImported {
		fleet.Devices = p.devices(f.need("devices", "[{name: gw, cpu: 0.5, memory: 512MiB}]"))
	} else if p.imported = p.importFogify(imports); p.imported != nil {
		fleet.Devices = p.amendedDevices(f.get("devices"))
	} else {
		p.roster.faulted = append(p.roster.faulted, "") // any name may have been in the file
	}
	fleet.Links = p.network(f.get("network"))
	if p.imported != nil && len(p.mistakes) == 0 {
		p.checkImportedLinks(fleet)
	}
	return fleet
}

// importFogify reads the file that import names. It returns nil after a mistake.
func (p *parser) importFogify(f fields) *imported {
	if !slices.ContainsFunc(fleetImportKeys, f.has) {
		return nil
	}
	var opts fogify.ReadOptions
	if readRounded(f, "cpu_freq", quantity{units: withUnit(noUnit, "MHz"), min: "0", max: "1e12", example: "2400 (MHz)"}, &opts.CPUFreq) {
		if err := fogify.CheckCPUFreq(opts.CPUFreq); err != nil {
			p.fail(f.get("cpu_freq"), "%v", err)
			return nil
		}
	}
	for _, item := range items(f.get("skip")) {
		label, _ := p.scalar(item, "skip")
		opts.Skip = append(opts.Skip, label)
	}
	at := f.need("fogify", "docker-compose.yaml")
	file := p.readFogify(at, opts)
	if file == nil {
		return nil
	}
	for _, item := range items(f.get("skip")) {
		if item.Kind == yaml.ScalarNode && !slices.Contains(file.Labels, item.Value) {
			p.fail(item, "skip names %s, which is no label in %s; %s", quote(item.Value), quote(at.Value), guessOr(item.Value, file.Labels, "name a label of its topology"))
		}
	}
	if len(file.Containers) == 0 {
		p.fail(at, "no device of %s is left; skip fewer labels, or remove the import", quote(at.Value))
		return nil
	}
	p.warnings = append(p.warnings, file.Warnings...)
	return &imported{file.Topology, at}
}

// readFogify reads the file that at names, and reports its mistakes there.
func (p *parser) readFogify(at *yaml.Node, opts fogify.ReadOptions) (file *FogifyFile) {
	path, ok := p.path(at, "fogify")
	if !ok {
		return nil
	}
	var data []byte
	err := checkFile(path)
	if err == nil {
		data, err = readFile(path)
	}
	if err != nil {
		p.fail(at, "cannot read %s: %v; give the path of a Fogify file, relative to the scenario", quote(path), err)
		return nil
	}
	inner := &parser{file: path}
	if root := inner.document(data); root != nil {
		file = inner.fogifyFile(root, opts)
	}
	for _, m := range inner.mistakes {
		p.fail(at, "%s:%d: %s", path, m.line, m.text)
	}
	return file
}

// amendedDevices returns the imported devices, amended by the entries of the
// same name or label, and then the entries that are new. It writes each
// imported device out as an entry, so that all are read and checked alike.
func (p *parser) amendedDevices(n *yaml.Node) []model.Device {
	var names []string
	for _, c := range p.imported.Containers {
		names = append(names, c.Name, c.Label)
	}
	amendments := map[string][]entry{}
	var added []*yaml.Node
	for _, item := range p.list(n, "devices") {
		var entries []entry
		if item.Kind == yaml.MappingNode {
			entries = p.entries(item)
		}
		switch name := valueOf(entries, "name"); {
		case name == nil:
			added = append(added, item)
		case amendments[name.Value] != nil:
			p.fail(name, "%s is already amended on line %d; make the two entries one", quote(name.Value), valueOf(amendments[name.Value], "name").Line)
		case slices.Contains(names, name.Value) && valueOf(entries, "count") != nil:
			p.fail(name, "count cannot amend the imported %s; change its replicas in %s", quote(name.Value), quote(p.imported.at.Value))
		case slices.Contains(names, name.Value):
			amendments[name.Value] = entries
		case valueOf(entries, "cpu") == nil || valueOf(entries, "memory") == nil:
			p.fail(name, "%s is not an imported device; %s", quote(name.Value), guessOr(name.Value, names, "give it both cpu and memory to add it"))
			p.roster.faulted = append(p.roster.faulted, name.Value)
		default:
			added = append(added, item)
		}
	}

	list := &yaml.Node{Kind: yaml.SequenceNode, Line: p.imported.at.Line}
	misfits := map[string]*misfit{}
	for _, c := range p.imported.Containers {
		list.Content = append(list.Content, p.importedEntry(c, slices.Concat(amendments[c.Name], amendments[c.Label]), misfits))
	}
	for _, key := range slices.Sorted(maps.Keys(misfits)) {
		m := misfits[key]
		if others := slices.Compact(m.labels)[1:]; len(others) > 0 {
			m.text += " (likewise " + strings.Join(others, ", ") + ")"
		}
		p.fail(p.imported.at, "%s", m.text)
	}
	list.Content = append(list.Content, added...)
	devices := p.devices(list)
	for i, c := range p.imported.Containers {
		if i < len(devices) && findKey(list.Content[i], "speed") == nil {
			devices[i] = clocked(devices[i], c.Clock)
		}
	}
	p.addLabels()
	return devices
}

// clocked gives a device the speed of a clock that is slower than the host's, and keeps its cap.
func clocked(d model.Device, clock float64) model.Device {
	if clock <= 0 || clock >= 1 {
		return d
	}
	slowest, _ := deviceSpeed.parse(deviceSpeed.min)
	mostCores, _ := deviceCPU.parse(deviceCPU.max)
	d.Speed = max(slowest, math.Round(clock*1000)/1000, math.Ceil(d.CPU/mostCores*1000)/1000)
	d.CPU = math.Round(d.CPU/d.Speed*1000) / 1000
	return d
}

func valueOf(entries []entry, key string) *yaml.Node {
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.key.Value == key }); i >= 0 {
		return entries[i].value
	}
	return nil
}

// importedEntry writes a container as an entry of devices. The first amendment of each key wins.
func (p *parser) importedEntry(c fogify.Container, amendments []entry, misfits map[string]*misfit) *yaml.Node {
	at := p.imported.at
	text := func(value string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value, Line: at.Line}
	}
	n := &yaml.Node{Kind: yaml.MappingNode, Line: at.Line, Content: []*yaml.Node{text("name"), text(c.Name)}}
	for _, e := range amendments {
		if findKey(n, e.key.Value) == nil {
			n.Content = append(n.Content, e.key, e.value)
		}
	}
	inherit := func(key, value string, limited bool, q quantity, example string) {
		if findKey(n, key) != nil {
			return
		}
		if _, err := q.parse(value); err != nil {
			has := key + " " + value
			if !limited {
				has = "no " + key + " limit"
			}
			if misfits[key] == nil {
				misfits[key] = &misfit{text: fmt.Sprintf("%s (%s:%d) has %s, and a device that runs Storm needs %s to %s; add it to import.skip, or amend it under devices, as in {name: %[1]s, %[7]s: %[8]s}",
					quote(c.Label), at.Value, c.Line, has, q.min, q.max, key, example)}
			}
			misfits[key].labels = append(misfits[key].labels, quote(c.Label))
			value = example
		}
		n.Content = append(n.Content, text(key), text(value))
	}
	inherit("cpu", decimal(c.CPU), c.CPU > 0, deviceCPU, "0.5")
	memory := formatBytes(c.Memory)
	if c.Memory < 256*model.MiB {
		memory = fmt.Sprintf("%.4gMiB", float64(int(c.Memory.MiB()*10))/10) // refused anyway, so it need only read well
	}
	inherit("memory", memory, c.Memory > 0, deviceMemory, "512MiB")
	if c.Uplink != 0 {
		inherit("uplink", formatBandwidth(c.Uplink), true, linkBandwidth, "20Mbit")
	}
	if c.Downlink != 0 {
		inherit("downlink", formatBandwidth(c.Downlink), true, linkBandwidth, "20Mbit")
	}
	if c.Speed != 0 {
		inherit("speed", decimal(c.Speed), true, deviceSpeed, "1")
	}
	return n
}

// addLabels makes each label a group. In a rendered file a label may be another device's name, and then gives way.
func (p *parser) addLabels() {
	r := &p.roster
	var labels []string
	groups := map[string][]int{}
	for _, c := range p.imported.Containers {
		if groups[c.Label] == nil {
			labels = append(labels, c.Label)
		}
		groups[c.Label] = append(groups[c.Label], r.members[c.Name]...)
	}
	for _, label := range labels {
		if taken := r.members[label]; taken == nil {
			r.add(label, groups[label]...)
		} else if taken[0] >= len(p.imported.Containers) {
			p.fail(p.imported.at, "%s is both an imported label and a device that devices adds; rename that device", quote(label))
		}
	}
}

// importLinks gives the imported pairs their links. Those devices come first in the fleet.
func (p *parser) importLinks(network fields, links [][]model.Link) {
	if p.imported == nil || len(links) < len(p.imported.Paths) {
		return
	}
	for a, paths := range p.imported.Paths {
		for b, path := range paths {
			if links[a][b] = path.Link; a != b && path.Network == "" {
				links[a][b].Delay = noPath
			}
		}
	}
	if keys := slices.DeleteFunc(slices.Clone(linkKeys), func(key string) bool { return !network.has(key) }); len(keys) > 0 && len(links) == len(p.imported.Paths) {
		p.warnings = append(p.warnings, fmt.Sprintf("%s:%d: network.%s changes nothing, since it holds only for devices that are not imported; put it in an entry of network.links",
			p.file, network.node.Line, strings.Join(keys, ", network.")))
	}
}

// checkImportedLinks reports what Fogify can do and a scenario cannot, unless a link has mended it.
func (p *parser) checkImportedLinks(fleet model.Fleet) {
	var apart [][2]string
	var shared, held tally
	beyond := map[string]*tally{"delay": {}, "jitter": {}, "loss": {}, "bandwidth": {}}
	ranges := map[string]quantity{"delay": linkDelay, "jitter": linkDelay, "loss": linkLoss, "bandwidth": linkBandwidth}
	bounds := map[string][2]float64{}
	for key, q := range ranges {
		least, _ := q.parse(q.min)
		most, _ := q.parse(q.max)
		bounds[key] = [2]float64{least, most}
	}
	for a, paths := range p.imported.Paths {
		for b, path := range paths {
			from, to := fleet.Devices[a].Name, fleet.Devices[b].Name
			note := func(found *tally) { found.add("from " + quote(from) + " to " + quote(to)) }
			l := fleet.Links[a][b]
			if back := fleet.Links[b][a]; a < b && (l.Delay == noPath || back.Delay == noPath || l.Blocked != back.Blocked) {
				apart = append(apart, [2]string{from, to})
			}
			if !l.Blocked && l.Bandwidth == path.Bandwidth && p.imported.shares(a, b) {
				note(&shared)
			}
			if l.Bandwidth != path.Bandwidth && l.Bandwidth > fleet.Narrowest(a, b) {
				note(&held)
			}
			for key, value := range map[string]float64{"delay": float64(l.Delay), "jitter": float64(l.Jitter), "loss": l.Loss, "bandwidth": float64(l.Bandwidth)} {
				if value > 0 && (value < bounds[key][0] || value > bounds[key][1]) {
					note(beyond[key])
				}
			}
		}
	}

	at := p.imported.at
	if apart != nil {
		p.fail(at, "%s and %s%s share no network in %s, and a link joins them without a delay each way; give it one, as in {between: [%[1]s, %[2]s], delay: 50ms}",
			quote(apart[0][0]), quote(apart[0][1]), andMore(len(apart)-1, "pair"), quote(at.Value))
	}
	for _, key := range linkKeys {
		if found := beyond[key]; found != nil && found.count > 0 {
			p.fail(at, "the imported %s %s is outside %s to %s; mend it in %s, or set it under network.links",
				key, found, ranges[key].min, ranges[key].max, quote(at.Value))
		}
	}
	if shared.count > 0 {
		p.warnings = append(p.warnings, fmt.Sprintf("%s:%d: under Fogify some of a device's peers share its network's bandwidth and others do not, but here each pair has all of it, as %s; "+
			"latency is understated where a device nears that rate with several peers, unless you give it an uplink or downlink", p.file, at.Line, shared))
	}
	if held.count > 0 {
		p.warnings = append(p.warnings, fmt.Sprintf("%s:%d: the bandwidth %s is above the uplink or downlink of its devices, which still holds; amend that under devices",
			p.file, at.Line, held))
	}
}

// shares reports whether a path has to itself a rate that Fogify would share with another.
func (i *imported) shares(a, b int) bool {
	path := i.Paths[a][b]
	for c := range i.Paths {
		out, in := i.Paths[a][c], i.Paths[c][b]
		if c != b && path.SharesUplink && out.SharesUplink && out.Network == path.Network ||
			c != a && path.SharesDownlink && in.SharesDownlink && in.Network == path.Network {
			return true
		}
	}
	return false
}
