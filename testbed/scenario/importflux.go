package scenario

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/fogify/plaintext"
	"fogstorm/testbed/jar"
	"fogstorm/workloads/flux"
)

// importFlux reads a Flux file. With a jar, that only finds the files which Flux will need to build the topology.
func (p *parser) importFlux(f fields, t *Topology) {
	before := len(p.mistakes)
	r := fluxReader{hasJar: f.has("jar"), searches: !f.has("digests"), origin: &t.origin, given: map[string]string{}}
	t.origin.flux, _ = p.existingFile(f.get("flux"), "flux", "a Flux file")
	t.origin.properties, _ = p.existingFile(f.get("properties"), "properties", "a properties file")
	t.Job.Env = p.environment(f.get("env"))
	given := p.mapEntries(f.get("includes"), "includes", "{conf.yaml: ../prod/conf.yaml}")
	for _, e := range given {
		r.given[e.key.Value], _ = p.existingFile(e.value, "an include", "the included file")
	}
	if len(p.mistakes) > before || t.origin.flux == "" {
		return
	}
	definition, err := r.read(t.Job.Env)
	if err == nil && !r.hasJar {
		t.Topology, err = definition.Topology()
	}
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			p.fail(f.get("flux"), "%s", line)
		}
		return
	}
	for _, name := range slices.Sorted(maps.Keys(t.origin.includes)) {
		if r.given[name] == "" {
			p.copies(f.get("flux"), "an include of the Flux file", t.origin.includes[name], true)
		}
	}
	t.fluxAckers = definition.Ackers()
	p.warnings = slices.Concat(p.warnings, r.warnings, definition.Warnings)
	for _, e := range given {
		p.checkIncluded(e.key, &r)
	}
	if r.hasJar {
		t.origin.startFlux(&t.Job)
	}
}

// checkIncluded faults a key of import.includes that had no effect.
func (p *parser) checkIncluded(key *yaml.Node, r *fluxReader) {
	switch name := key.Value; {
	case r.origin.includes[name] != "":
	case slices.Contains(r.named, name):
		p.fail(key, "%s is a resource, which Flux takes from the jar; remove it here", quote(name))
	default:
		p.fail(key, "the Flux file does not include %s; %s", quote(name), guessOr(name, r.named, "it includes "+quoteAll(r.named)))
	}
}

// startFlux makes a job of Flux itself. It opens includes by their names, so the other files lie out of their way.
func (o origin) startFlux(job *jar.Job) {
	file := "_flux/" + filepath.Base(o.flux)
	job.Main, job.Files = jar.FluxMain, map[string]string{file: o.flux}
	maps.Copy(job.Files, o.includes)
	properties := "/dev/null" // without any, Flux throws at a ${NAME} even in a comment
	if o.properties != "" {
		properties = "_properties/" + filepath.Base(o.properties)
		job.Files[properties] = o.properties
	}
	job.Args = []string{"--remote", "--no-splash", "--env-filter", "--filter", properties, file}
}

// A fluxReader reads the Flux file of an origin, and notes there the includes that it finds.
type fluxReader struct {
	origin   *origin
	hasJar   bool
	searches bool              // for includes; a resolved scenario lists all that were found
	given    map[string]string // import.includes
	named    []string          // by the Flux file's includes
	warnings []string
}

func (r *fluxReader) read(env map[string]string) (*flux.Definition, error) {
	options := flux.Options{Env: env, Open: r.include}
	if r.origin.properties != "" {
		file, err := r.open(r.origin.properties)
		if err == nil {
			options.Properties, err = flux.ReadProperties(*file)
		}
		if err != nil {
			return nil, err
		}
	}
	file, err := r.open(r.origin.flux)
	if err != nil {
		return nil, err
	}
	return flux.Read(*file, options)
}

func (r *fluxReader) open(path string) (*flux.File, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	name := nearName(path)
	if len(data) > 2*flux.MaxSize { // UTF-16 takes twice the bytes
		return nil, fmt.Errorf("%s:1: the file is over %d MiB, too large for Flux; check that it is the right file", name, flux.MaxSize>>20)
	}
	text, warnings, fault := plaintext.Decode(data)
	switch {
	case fault != nil:
		return nil, fmt.Errorf("%s:%d: %s", name, fault.Line, fault.Problem)
	case r.hasJar && bytes.IndexByte(data, 0) >= 0:
		return nil, fmt.Errorf("%s:1: the file is UTF-16, which Flux cannot read; save it as UTF-8", name)
	case r.hasJar && path == r.origin.properties && bytes.HasPrefix(data, []byte("\ufeff")):
		return nil, fmt.Errorf("%s:1: the file starts with a byte-order mark, which Flux takes for part of the first name; save it without one", name)
	}
	for _, warning := range warnings {
		if path != r.origin.properties { // for which Latin-1 is the rule
			r.warnings = append(r.warnings, name+": "+warning)
		}
	}
	return &flux.File{Name: name, Text: text}, nil
}

func (r *fluxReader) include(i flux.Include) (*flux.File, error) {
	r.named = append(r.named, i.Name)
	if i.Resource && r.hasJar {
		return nil, nil
	}
	path := r.given[i.Name]
	if path == "" && r.searches {
		path = findInclude(r.origin.flux, i)
	}
	if path == "" {
		problem := fmt.Sprintf("the include %s was not found near the Flux file", quote(i.Name))
		remedy := fmt.Sprintf("say where it is with import.includes: {%s: FILE}", yamlText(i.Name))
		if r.hasJar {
			return nil, fmt.Errorf("%s; %s", problem, remedy)
		}
		r.warnings = append(r.warnings, problem+", and is left out; if it has spouts, bolts or streams, "+remedy)
		return nil, nil
	}
	if r.origin.includes == nil {
		r.origin.includes = map[string]string{}
	}
	r.origin.includes[i.Name] = path
	return r.open(path)
}

// findInclude returns the path of an include, or "". Flux takes a file from wherever
// "storm jar" is run: as a rule the Flux file's folder, or the root of its project.
func findInclude(fluxFile string, i flux.Include) string {
	dir := filepath.Dir(fluxFile)
	paths := []string{filepath.Join(dir, i.Name)}
	if i.Resource {
		paths = append(paths, filepath.Join(dir, "src/main/resources", i.Name))
	} else if filepath.IsAbs(i.Name) {
		paths = []string{filepath.Clean(i.Name)}
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(filepath.Clean(i.Name), "/"), "/")
	for ; dir != filepath.Dir(dir) && (i.Resource || !filepath.IsAbs(i.Name)); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == first { // the name leads down the Flux file's own path
			paths = append(paths, filepath.Join(filepath.Dir(dir), i.Name))
		}
	}
	return cmp.Or(slices.DeleteFunc(paths, func(path string) bool { return checkFile(path) != nil })...)
}

// nearName shortens an absolute path under the working directory, for messages.
func nearName(path string) string {
	dir, _ := os.Getwd() // without one, the path stays whole
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
