package scenario

import (
	"fmt"

	"gopkg.in/yaml.v3"

	"fogstorm/fogify"
)

// A FogifyFile is a Fogify file as it was understood.
type FogifyFile struct {
	*fogify.Topology
	Warnings []string // each with its file and line
}

// LoadEither is Load for what may also be a Fogify file, and returns one of the
// two. cpuFreq is Fogify's CPU_FREQ in MHz, or zero for the file's own or the default.
func LoadEither(nameOrPath string, cpuFreq int) (*Scenario, *FogifyFile, error) {
	data, err := source(nameOrPath)
	if err != nil {
		return nil, nil, err
	}
	p := &parser{file: nameOrPath}
	switch root := p.document(data); {
	case root == nil:
		return nil, nil, p.err()
	case isCompose(root):
		file := p.fogifyFile(root, fogify.ReadOptions{CPUFreq: cpuFreq})
		return nil, file, p.err()
	}
	s, err := Parse(nameOrPath, data)
	return s, nil, err
}

// isCompose reports whether a document is a Compose file, with x-fogify or lacking it.
func isCompose(root *yaml.Node) bool {
	has := func(key string) bool { return findKey(root, key) != nil }
	return has("x-fogify") || has("services") && !has("operators") && !has("devices") && !has("import")
}

// fogifyFile reads the parser's document as a Fogify file. It returns nil after a mistake.
func (p *parser) fogifyFile(root *yaml.Node, opts fogify.ReadOptions) *FogifyFile {
	opts.MaxDevices = maxDevices
	topology, mistakes := fogify.Read(root, opts)
	for _, m := range mistakes {
		p.failAt(m.Line, "%s", m.Text)
	}
	if topology == nil {
		return nil
	}
	for _, c := range topology.Containers {
		if err := checkName(c.Name); err != nil {
			p.failAt(c.Line, "the label %s %v", quote(c.Label), err)
		}
	}
	if len(p.mistakes) > 0 {
		return nil
	}
	file := &FogifyFile{Topology: topology}
	for _, text := range p.warnings {
		file.Warnings = append(file.Warnings, p.file+": "+text)
	}
	for _, w := range topology.Warnings {
		file.Warnings = append(file.Warnings, fmt.Sprintf("%s:%d: %s", p.file, w.Line, w.Text))
	}
	return file
}
