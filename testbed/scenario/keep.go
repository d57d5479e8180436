package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"fogstorm/planner/model"
	"fogstorm/reports/secret"
	"fogstorm/testbed/jar"
)

// Within a run's folder, and within its private file.
const (
	inputsFolder   = "job"
	submissionName = inputsFolder + "/submission.json"
	graphName      = inputsFolder + "/graph.json"
)

// KeepInputs saves in dir's PrivateFile all that may hold a secret: the values and paths that the
// scenario gives its job and its services, the job's files, and what it submitted. The result has
// placeholders for those. Its Resolved form, saved in dir, may be shared, and reads back as s does
// wherever the folder is moved, without Docker. A scenario with nothing private gets no such file.
func (s *Scenario) KeepInputs(dir string) (*Scenario, error) {
	w := newPrivateWriter()
	kept := s.withPlaceholders(w)
	if len(w.values) == 0 {
		return s, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if s.Topology != nil {
		if err := saveGraph(filepath.Join(dir, graphName), s.Topology); err != nil {
			return nil, err
		}
	}
	digest, err := w.save(filepath.Join(dir, PrivateFile))
	kept.private = private{file: PrivateFile, digest: digest}
	return kept, err
}

// Shareable returns the scenario with the placeholders that KeepInputs gives it. It cannot be run.
func (s *Scenario) Shareable() *Scenario {
	return s.withPlaceholders(newPrivateWriter())
}

func (s *Scenario) withPlaceholders(w *privateWriter) *Scenario {
	kept := *s
	if s.Topology != nil {
		kept.Topology = w.topology(*s.Topology)
	}
	kept.Fleet.Services = slices.Clone(s.Fleet.Services)
	for i, service := range kept.Fleet.Services {
		kept.Fleet.Services[i] = w.service(service)
	}
	kept.Job.Operators = slices.Clone(s.Job.Operators)
	for i, o := range kept.Job.Operators {
		if o.Feed.Trace != nil {
			trace := *o.Feed.Trace
			trace.File = w.path("", trace.File)
			kept.Job.Operators[i].Feed.Trace = &trace
		}
	}
	return &kept
}

func (w *privateWriter) topology(t Topology) *Topology {
	if t.Submission != nil {
		w.holdJSON(submissionName, submissionFile{t.Job.Main, t.Job.Args, t.Job.Env, t.origin.digests, t.Submission})
		t.origin.submission = submissionName
	}
	// Each file has a folder of its own, as two may have one name.
	names := map[string]string{}
	for i, path := range t.files() {
		names[path] = fmt.Sprintf("%s/%d/%s", inputsFolder, i+1, filepath.Base(path))
		w.holdFile(names[path], path, t.origin.digests[i])
	}
	t.Job.Jars = slices.Clone(t.Job.Jars)
	for i, path := range t.Job.Jars {
		t.Job.Jars[i] = names[path]
	}
	t.origin.includes = changeValues(t.origin.includes, func(_, path string) string { return names[path] })
	t.origin.flux, t.origin.properties = names[t.origin.flux], names[t.origin.properties]
	if t.origin.flux == "" { // Flux's own are not written out
		t.Job.Args = w.words(t.Job.Args)
	}
	t.Job.Env = changeValues(t.Job.Env, w.text)
	t.Conf = changeValues(t.Conf, w.setting)
	t.origin.digests = slices.Clone(t.origin.digests)
	for i, digest := range t.origin.digests { // that of a short file would confirm a guessed password
		t.origin.digests[i] = w.hold(strconv.Quote(digest))
	}
	return &t
}

func (w *privateWriter) service(s model.Service) model.Service {
	if len(s.Command) > 0 && isProgram(s.Command[0]) {
		s.Command = slices.Concat(s.Command[:1], w.words(s.Command[1:]))
	} else {
		s.Command = w.words(s.Command)
	}
	s.Env, s.Files = changeValues(s.Env, w.text), changeValues(s.Files, w.path)
	return s
}

func (w *privateWriter) text(name, value string) string {
	if secret.Harmless(name, value) {
		return value
	}
	return w.hold(strconv.Quote(value))
}

func (w *privateWriter) words(words []string) []string {
	shown, before := slices.Clone(words), ""
	for i, word := range words {
		shown[i], before = w.text(before, word), word
	}
	return shown
}

func (w *privateWriter) path(_, path string) string { return w.hold(strconv.Quote(path)) }

func (w *privateWriter) setting(name string, value json.RawMessage) json.RawMessage {
	if harmlessSetting(name, value) {
		return value
	}
	return json.RawMessage(strconv.Quote(w.hold(formatJSON(value))))
}

func harmlessSetting(name string, value json.RawMessage) bool {
	text := string(value)
	_ = json.Unmarshal(value, &text) // it stays as it is unless it is a string
	return secret.Harmless(name, text)
}

// changeValues returns a map of what change makes of each value, in the order of the keys. It returns nil for nil.
func changeValues[V any](m map[string]V, change func(key string, value V) V) map[string]V {
	changed := maps.Clone(m)
	for _, key := range slices.Sorted(maps.Keys(m)) {
		changed[key] = change(key, m[key])
	}
	return changed
}

// saveGraph writes what is needed to check and plan a job without its private file: its wiring, and its harmless settings.
func saveGraph(path string, t *Topology) error {
	graph := jar.Submission{Topology: t.Topology}
	if t.Submission != nil {
		graph.Conf = maps.Clone(t.Submission.Conf)
		maps.DeleteFunc(graph.Conf, func(name string, value json.RawMessage) bool { return !harmlessSetting(name, value) })
	}
	text, err := json.MarshalIndent(graph, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
