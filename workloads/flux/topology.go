package flux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fogstorm/workloads"
)

// Topology returns the graph that Flux would build, spouts first, and adds to d.Warnings.
// What only the classes know, such as the fields that they emit, is left empty.
func (d *Definition) Topology() (workloads.Topology, error) {
	t := workloads.Topology{Name: d.name}
	if d.source != nil {
		return t, d.source.errorf("a topologySource builds the graph in Java, so the file does not show it; name the job's jar in import.jar")
	}
	inputs, err := d.inputs()
	if err != nil {
		return t, err
	}
	for _, v := range d.spouts.list {
		t.Components = append(t.Components, workloads.Component{Name: v.id, Class: v.class, Spout: true, Parallelism: d.executors(v)})
	}
	if t.Components == nil {
		return t, d.start.errorf("the file has no spouts; %s", d.remedy("name the file that has the topology's spouts, bolts and streams"))
	}
	for _, v := range d.bolts.list {
		if inputs[v.id] == nil {
			d.warn(v.place, "no stream leads to the bolt %.80q, so Flux leaves it out", v.id)
			continue
		}
		bolt := workloads.Component{Name: v.id, Class: v.class, Parallelism: d.executors(v), Inputs: inputs[v.id], Ticks: v.ticks || d.ticks}
		if v.windowed {
			bolt.State = workloads.WindowState
		}
		t.Components = append(t.Components, bolt)
	}
	return t, nil
}

// inputs returns each bolt's edges.
func (d *Definition) inputs() (map[string][]workloads.Edge, error) {
	var faults mistakes
	inputs := map[string][]workloads.Edge{}
	positions := map[[3]string]int{}
	for _, s := range d.streams {
		key := [3]string{s.to, s.From, s.Stream}
		if i, repeated := positions[key]; !repeated {
			positions[key], inputs[s.to] = len(inputs[s.to]), append(inputs[s.to], s.Edge)
		} else if old := inputs[s.to][i]; old.Grouping != s.Grouping || !slices.Equal(old.Fields, s.Fields) {
			d.warn(s.place, "%.80q already reads this stream of %.80q, and Storm keeps only this later grouping; remove one", s.to, s.From)
			inputs[s.to][i] = s.Edge
		}
	}
	for _, s := range d.streams {
		switch {
		case d.spouts.has(s.to) && d.bolts.has(s.to):
			faults.add(s.errorf("%.80q is both a spout and a bolt; rename one", s.to))
		case d.spouts.has(s.to):
			faults.add(s.errorf("the stream leads to the spout %.80q, and only bolts read; swap from and to", s.to))
		case !d.bolts.has(s.to):
			faults.add(s.errorf("the stream leads to %.80q, which is no bolt; %s", s.to, d.remedy("correct it, or add it to bolts")))
		}
		switch {
		case d.spouts.has(s.From) || strings.HasPrefix(s.From, "__"): // Storm's own, as for ticks
		case !d.bolts.has(s.From):
			faults.add(s.errorf("the stream comes from %.80q, which is no spout or bolt; %s", s.From, d.remedy("correct it, or add it")))
		case inputs[s.From] == nil:
			faults.add(s.errorf("the stream comes from the bolt %.80q, which Flux leaves out as no stream leads to it; %s", s.From, d.remedy("add one")))
		}
	}
	return inputs, faults.err()
}

// remedy adds to one that what is lacking may be in an include that was not read.
func (d *Definition) remedy(text string) string {
	if d.leftOut == nil {
		return text
	}
	return fmt.Sprintf("%s, or supply the include %.80q in import.includes", text, d.leftOut[0])
}

// executors is a vertex's parallelism, but Nimbus starts no more executors than tasks.
func (d *Definition) executors(v vertex) int {
	hint := cmp.Or(v.parallelism, 1)
	return min(hint, cmp.Or(v.tasks, d.caps[tasksSetting], hint), cmp.Or(d.caps[maxTasksSetting], hint))
}
