package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/fogify"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/scenario/notation"
	"fogstorm/workloads/input/yamlnode"
)

var fogifySection = regexp.MustCompile(`(?m)^x-fogify:`)

// isFogifyFile holds for a broken one too, so that its mistake is shown.
func isFogifyFile(path string) bool {
	if scenario.IsFogify(documentIn(path)) {
		return true
	}
	data, _ := scenario.ReadFile(path)
	return fogifySection.Match(data)
}

func (d *drafter) fromFogify() error {
	var opts fogify.ReadOptions
	opts.CPUFreq, _ = strconv.Atoi(d.keys["cpu_freq"]) // check faults one that is no number
	if skip := d.keys["skip"]; skip != "" {
		var list yaml.Node
		if err := yaml.Unmarshal([]byte(yamlValue(skip)), &list); err == nil {
			for _, label := range yamlnode.Items(list.Content[0]) {
				opts.Skip = append(opts.Skip, label.Value)
			}
		}
	}
	data, err := scenario.ReadFile(d.from)
	if err != nil {
		return err
	}
	file, err := scenario.ParseFogify(d.from, data, opts)
	if err != nil {
		return err
	}
	if len(file.Containers) == 0 {
		return fmt.Errorf("%s deploys no device; add one to its topology", d.from)
	}

	d.line("")
	d.remark("import:", "the devices and links, as Fogify would deploy them")
	d.fileKeys("  ", "fogify")
	if d.keys["skip"] == "" {
		d.remark("  # skip: [LABEL]", "what runs no Storm, such as a database")
	}
	if d.keys["cpu_freq"] == "" {
		d.remark("  # cpu_freq: 2400", "your Fogify's CPU_FREQ in MHz, which scales every cap")
	}
	d.amendments(file.Containers)
	d.exampleJob(file.Containers[bestConnected(file.Paths)].Name)
	return nil
}

// amendments writes an entry for each label whose caps Storm cannot run under.
func (d *drafter) amendments(containers []fogify.Container) {
	var amended []string
	for _, c := range containers {
		var caps []string
		for _, m := range scenario.Misfits(c.Device) {
			if m.Key == "cpu" || m.Key == "memory" {
				caps = append(caps, m.Key+": "+m.Example)
			}
		}
		if caps == nil || slices.Contains(amended, c.Label) {
			continue
		}
		amended = append(amended, c.Label)
		if len(amended) == 1 {
			d.line("")
			d.remark("devices:", "these amend the imported ones of the same label")
		}
		entry := fmt.Sprintf("  - {name: %s, %s}", notation.Text(c.Label), strings.Join(caps, ", "))
		d.guessed(entry, "the file gives it no cap, or one that Storm cannot run under")
	}
}

// bestConnected returns the first of the containers that can talk to the most others.
func bestConnected(paths [][]fogify.Path) (best int) {
	fewest := len(paths)
	for i, row := range paths {
		if blocked := len(slices.DeleteFunc(slices.Clone(row), func(p fogify.Path) bool { return !p.Blocked })); blocked < fewest {
			best, fewest = i, blocked
		}
	}
	return best
}
