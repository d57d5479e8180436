package scenario

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// Figures are values for an imported operator's keys. One that is nil leaves its key as it is.
type Figures struct {
	Name              string
	Rate, Selectivity *float64
	Anchors           *float64
	Work, Wait        *time.Duration
	Size, Memory      *model.Bytes
	Takes             map[string]float64 // an input that is left out keeps its share
	KeyShares         map[string]float64
}

// Amend returns the text of a scenario file with the figures in its operators'
// entries, to be saved at the path to. All else stays as it was written, but
// for relative paths if to is in another folder. The text is UTF-8, and has no
// mistakes, but its job may no longer fit its fleet.
func Amend(file, to string, figures []Figures) ([]byte, error) {
	data, err := readFile(file)
	if err != nil {
		return nil, err
	}
	p, root, err := reread(file, data)
	if err != nil {
		return nil, err
	}
	text, _ := p.text(data)
	e := newEditor(text)
	if absolute(filepath.Dir(file)) != absolute(filepath.Dir(to)) {
		p.movePaths(e, root, filepath.Dir(to))
	}
	p.amendOperators(e, valueOf(p.entries(root), "operators"), figures)
	if text = e.String(); bytes.Contains(data, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if _, _, err := reread(to, []byte(text)); err != nil {
		return nil, fmt.Errorf("the figures cannot be written into a copy of %s, so enter them yourself; it would have these mistakes:\n%w", file, err)
	}
	return []byte(text), nil
}

// reread parses a scenario for what the parser learns of its text.
func reread(file string, data []byte) (*parser, *yaml.Node, error) {
	p := &parser{file: file}
	root := p.document(data)
	if root != nil {
		p.scenario(root, &Scenario{Dir: absolute(filepath.Dir(file))})
	}
	return p, root, p.err()
}

// movePaths makes each relative path lead from dir to the same file.
func (p *parser) movePaths(e *editor, root *yaml.Node, dir string) {
	move := func(path string) string { return pathFrom(dir, filepath.Join(filepath.Dir(p.file), path)) }
	moved := map[[2]int]string{} // by line and column, as the editor has nodes of its own
	for _, n := range p.paths {
		moved[[2]int{n.Line, n.Column}] = move(n.Value)
	}
	if run := valueOf(p.entries(root), "run"); run != nil {
		for _, n := range items(valueOf(p.entries(run), "placements")) {
			if m := schedulerSpec.FindStringSubmatch(n.Value); m != nil && !filepath.IsAbs(m[2]) {
				moved[[2]int{n.Line, n.Column}] = Scheduler{Name: m[1], Jar: move(m[2]), Class: m[3]}.String()
			}
		}
	}
	walk(e.root, func(n *yaml.Node) {
		if path, ok := moved[[2]int{n.Line, n.Column}]; ok && n.Kind == yaml.ScalarNode {
			e.rename(n, path)
		}
	})
}

// amendOperators edits the list of operators, which is given as the parser sees it.
func (p *parser) amendOperators(e *editor, operators *yaml.Node, figures []Figures) {
	list := ownValue(e.root, "operators")
	var added []string
	for _, f := range figures {
		i := slices.IndexFunc(items(operators), func(n *yaml.Node) bool { return valueOf(p.entries(n), "name").Value == f.Name })
		if i >= 0 && list != nil && list.Kind == yaml.SequenceNode && list.Content[i].Kind == yaml.MappingNode {
			p.amendEntry(e, list.Content[i], p.entries(operators.Content[i]), f)
			continue
		}
		entry := "name: " + yamlText(f.Name)
		values := p.keyTexts(f, nil)
		for _, v := range values {
			entry += ", " + v.key + ": " + v.text
		}
		if values != nil {
			added = append(added, "{"+entry+"}")
		}
	}
	switch {
	case added == nil:
	case list != nil:
		for _, entry := range added {
			e.add(list, entry)
		}
	case e.root.Style&yaml.FlowStyle != 0:
		e.add(e.root, "operators: ["+strings.Join(added, ", ")+"]")
	default:
		e.add(e.root, "operators:\n  - "+strings.Join(added, "\n  - "))
	}
}

// amendEntry edits an operator's entry, which has the given keys once its aliases are followed.
func (p *parser) amendEntry(e *editor, n *yaml.Node, given []entry, f Figures) {
	if takes := ownValue(n, "takes"); takes != nil && takes.Kind == yaml.MappingNode {
		for _, input := range slices.Sorted(maps.Keys(f.Takes)) {
			e.set(takes, input, decimal(f.Takes[input]))
		}
		e.changed[n], f.Takes = true, nil
	}
	for _, v := range p.keyTexts(f, given) {
		e.set(n, v.key, v.text)
	}
}

// A keyText is a key, and its value as YAML.
type keyText struct{ key, text string }

// keyTexts returns the keys to be set in an entry that has the given ones so far.
func (p *parser) keyTexts(f Figures, given []entry) (all []keyText) {
	if f.Rate != nil {
		all = append(all, keyText{"rate", decimal(*f.Rate) + "/s"})
	}
	if f.Work != nil {
		all = append(all, keyText{"work", formatTime(*f.Work)})
	}
	if f.Wait != nil && (*f.Wait > 0 || valueOf(given, "wait") != nil) {
		all = append(all, keyText{"wait", formatTime(*f.Wait)})
	}
	if f.Selectivity != nil {
		all = append(all, keyText{"selectivity", decimal(*f.Selectivity)})
	}
	if f.Anchors != nil {
		all = append(all, keyText{"anchors", decimal(*f.Anchors)})
	}
	if f.Size != nil {
		all = append(all, keyText{"size", formatBytes(*f.Size)})
	}
	if f.Memory != nil {
		all = append(all, keyText{"memory", formatBytes(*f.Memory)})
	}
	if len(f.Takes) > 0 {
		shares := map[string]string{}
		for input, share := range f.Takes {
			shares[input] = decimal(share)
		}
		for _, e := range p.mapEntries(valueOf(given, "takes"), "takes", "") {
			shares[e.key.Value] = cmp.Or(shares[e.key.Value], e.value.Value)
		}
		all = append(all, keyText{"takes", formatMap(shares, func(text string) string { return text })})
	}
	if len(f.KeyShares) > 0 {
		all = append(all, keyText{"key_shares", formatMap(f.KeyShares, decimal)})
	}
	return all
}
