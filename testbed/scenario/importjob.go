package scenario

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/testbed/dryrun"
	"fogstorm/testbed/jar"
)

var (
	fleetImportKeys = []string{"fogify", "skip", "cpu_freq"}
	jobImportKeys   = []string{"jar", "main", "args", "conf", "flux", "properties", "env", "includes", "digests", "submission"}
)

// imports reads the keys of import, and says which parts of the scenario they bring.
func (p *parser) imports(scenario fields) (f fields, fleet, job bool) {
	f, ok := p.fields(scenario.get("import"), "import", slices.Concat(fleetImportKeys, jobImportKeys)...)
	fleet, job = slices.ContainsFunc(fleetImportKeys, f.has), slices.ContainsFunc(jobImportKeys, f.has)
	if scenario.has("import") && !fleet && !job {
		if ok {
			p.fail(f.node, "import names no file; add fogify for a fleet, or flux or jar for a job")
		}
		return f, !scenario.has("devices"), !scenario.has("operators")
	}
	return f, fleet, job
}

// importJob finds the topology that import names. It returns nil after a mistake, and if the job's main has yet to be run.
func (p *parser) importJob(f fields) *Topology {
	if !slices.ContainsFunc(jobImportKeys, f.has) {
		return nil
	}
	before := len(p.mistakes)
	t := &Topology{Since: map[string]string{}, Types: map[string]map[string]string{}, keyShares: map[string][]dryrun.Key{}, holds: map[string]bool{}, guesses: map[guess]bool{}}
	if p.private.missing() {
		return p.graphOnly(f, t)
	}
	for _, n := range p.someItems(f.get("jar"), "jar") {
		if path, ok := p.existingFile(n, "jar", "a jar"); ok {
			t.Job.Jars = append(t.Job.Jars, path)
		}
	}
	switch {
	case f.has("flux"):
		f.refuse("is for a job without a Flux file; remove one or the other", "main", "args")
		p.importFlux(f, t)
	case f.has("jar"):
		f.refuse("is for a Flux file; name one in flux, or remove it", "properties", "includes")
		p.mainClass(f, &t.Job)
	default:
		p.fail(f.node, "import names no job; add jar: FILE, or flux: FILE")
	}
	if !f.has("jar") {
		f.refuse("is for a job with a jar; name one in jar, or remove it", "conf", "submission")
	}
	t.Conf = p.conf(f.get("conf"))
	faulted := func() bool {
		return len(p.mistakes) > before || slices.ContainsFunc(jobImportKeys, func(key string) bool { return f.has(key) && f.get(key) == nil })
	}
	if !faulted() {
		p.digests(f, t)
	}
	if faulted() || f.has("jar") && !p.submission(f, t) {
		return nil
	}
	return t
}

// refuse faults each of the keys that is given. why follows its name.
func (f fields) refuse(why string, keys ...string) {
	for _, key := range keys {
		if n := f.get(key); n != nil {
			f.parser.fail(n, "%s %s", key, why)
		}
	}
}

// mainClass reads how the job is started.
func (p *parser) mainClass(f fields, job *jar.Job) {
	var given bool
	job.Main, given = p.scalar(f.need("main", "com.example.MyTopology"), "main")
	if given && (job.Main == "" || strings.HasPrefix(job.Main, "-") || strings.ContainsAny(job.Main, "/ \t\n")) {
		p.fail(f.get("main"), "main %s is no class name; write it like com.example.MyTopology, and its arguments in args", quote(job.Main))
	}
	if n := f.get("args"); n != nil && n.Kind == yaml.ScalarNode && strings.Contains(n.Value, " ") {
		p.fail(n, "args has a space, and may mean one argument or several; write a list, like [--name, demo]")
	}
	for _, n := range items(f.get("args")) {
		arg, _ := p.scalar(n, "an argument")
		job.Args = append(job.Args, arg)
	}
	job.Env = p.environment(f.get("env"))
}

func (p *parser) environment(n *yaml.Node) (env map[string]string) {
	for _, e := range p.mapEntries(n, "env", "{BROKER: mqtt}") {
		if env == nil {
			env = map[string]string{}
		}
		env[e.key.Value], _ = p.scalar(e.value, "a variable")
		if e.key.Value == "" || strings.ContainsAny(e.key.Value, "=\x00") {
			p.fail(e.key, "%s cannot name a variable; write env like {BROKER: mqtt}", quote(e.key.Value))
		}
	}
	return env
}

// mapEntries returns the entries of a map whose keys the user chooses.
func (p *parser) mapEntries(n *yaml.Node, key, example string) []entry {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		p.fail(n, "%s must be a map, not %s; write it like %s", key, describe(n), example)
		return nil
	}
	entries := p.entries(n)
	for _, e := range entries {
		if isEmpty(e.value) {
			p.fail(e.key, "%s has no value; write %s like %s, with a space after each colon", quote(e.key.Value), key, example)
			return nil
		}
	}
	return entries
}

// submission finds what the job's main submits, and reports whether that is known.
func (p *parser) submission(f fields, t *Topology) bool {
	var err error
	if t.Submission = p.keptSubmission(f.get("submission"), t); t.Submission == nil {
		t.Submission, err = t.Job.Submission()
	}
	if unseen, ok := errors.AsType[*jar.Unseen](err); ok {
		p.unseen = unseen
	} else if err != nil {
		p.fail(f.get("jar"), "%v", err)
	} else {
		t.Topology = t.Submission.Topology
	}
	return err == nil
}

// conf reads Storm settings. Unlike elsewhere, YAML's types count, as they do in storm.yaml.
func (p *parser) conf(n *yaml.Node) (conf map[string]json.RawMessage) {
	for _, e := range p.mapEntries(n, "conf", "{topology.acker.executors: 0}") {
		if conf == nil {
			conf = map[string]json.RawMessage{}
		}
		conf[e.key.Value] = p.json(e.value)
	}
	return conf
}

func (p *parser) json(n *yaml.Node) json.RawMessage {
	var value any = n.Value
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode:
		object := map[string]json.RawMessage{}
		for _, e := range p.entries(n) {
			object[e.key.Value] = p.json(e.value)
		}
		value = object
	case n.Kind == yaml.SequenceNode:
		list := []json.RawMessage{}
		for _, item := range n.Content {
			list = append(list, p.json(item))
		}
		value = list
	case tag == "!!null":
		value = nil
	case tag == "!!bool":
		value = strings.EqualFold(n.Value, "true")
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(n.Value)):
		return json.RawMessage(n.Value) // 1.0 stays a Double
	case tag == "!!int" || tag == "!!float":
		p.fail(n, "the setting %s may be a number or text; write it in plain digits like 0.5, or in quotes", quote(n.Value))
	}
	text, _ := json.Marshal(value) // it holds nothing that JSON lacks
	return text
}
