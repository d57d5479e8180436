package scenario

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/testbed/jar"
)

// An origin is the files that a topology comes from, besides its jars. Paths are absolute.
type origin struct {
	flux, properties string
	includes         map[string]string // from the name in the Flux file
	submission       string
	digests          []string // of files(), in that order
}

// files returns the jars, and then the files that Flux reads.
func (t *Topology) files() []string {
	files := append(slices.Clone(t.Job.Jars), t.origin.flux, t.origin.properties)
	for _, name := range slices.Sorted(maps.Keys(t.origin.includes)) {
		files = append(files, t.origin.includes[name])
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// digests notes the contents of the job's files, and holds them to those that a run has noted.
func (p *parser) digests(f fields, t *Topology) {
	noted, files := items(f.get("digests")), t.files()
	const remedy = "put it back, or remove digests to go on with the job as it is now"
	if f.has("digests") && len(noted) != len(files) {
		p.fail(f.get("digests"), "the job had %d files when this scenario was written, and has %d; %s", len(noted), len(files), remedy)
		return
	}
	for i, path := range files {
		digest, err := copyDigesting(io.Discard, path)
		if err != nil {
			p.fail(f.node, "%v", err)
		} else if noted != nil && noted[i].Value != digest {
			p.fail(noted[i], "%q has changed since this scenario was written; %s", path, remedy)
		}
		t.origin.digests = append(t.origin.digests, digest)
	}
}

func copyDigesting(to io.Writer, path string) (digest string, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(to, hash), f)
	return "sha256:" + hex.EncodeToString(hash.Sum(nil)), err
}

// A submissionFile holds what a job submitted, and all that decided it.
type submissionFile struct {
	Main       string            `json:"main"`
	Args       []string          `json:"args"`
	Env        map[string]string `json:"env"`
	Digests    []string          `json:"digests"`
	Submission *jar.Submission   `json:"submission"`
}

// keptSubmission returns the submission in the file that n names, unless it is that of another job.
func (p *parser) keptSubmission(n *yaml.Node, t *Topology) *jar.Submission {
	path, ok := p.existingFile(n, "submission", "the file that a run has kept")
	if !ok {
		return nil
	}
	var kept submissionFile
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &kept) != nil || kept.Submission == nil {
		p.fail(n, "%q is not a submission that a run has kept; remove submission, and the job's main is run again", path)
		return nil
	}
	if kept.Main != t.Job.Main || !slices.Equal(kept.Args, t.Job.Args) || !maps.Equal(kept.Env, t.Job.Env) || !slices.Equal(kept.Digests, t.origin.digests) {
		return nil
	}
	t.origin.submission = path
	return kept.Submission
}

func (t *Topology) writeImport(w *bytes.Buffer) {
	put := func(wanted bool, key, value string) {
		if wanted {
			fmt.Fprintf(w, "  %s: %s\n", key, value)
		}
	}
	o := t.origin
	fmt.Fprintln(w, "import:")
	put(t.Job.Jars != nil, "jar", formatList(t.Job.Jars))
	put(o.flux == "", "main", strconv.Quote(t.Job.Main))
	put(o.flux == "" && t.Job.Args != nil, "args", formatList(t.Job.Args))
	put(o.flux != "", "flux", strconv.Quote(o.flux))
	put(o.properties != "", "properties", strconv.Quote(o.properties))
	put(o.includes != nil, "includes", formatMap(o.includes, strconv.Quote))
	put(t.Job.Env != nil, "env", formatMap(t.Job.Env, strconv.Quote))
	put(t.Conf != nil, "conf", formatMap(t.Conf, formatJSON))
	put(true, "digests", formatList(o.digests))
	put(o.submission != "", "submission", strconv.Quote(o.submission))
}

func formatMap[V any](m map[string]V, format func(V) string) string {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		entries = append(entries, fmt.Sprintf("%q: %s", key, format(m[key])))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// formatJSON writes JSON as YAML, which it is but for some characters that YAML wants escaped.
func formatJSON(value json.RawMessage) string {
	var text strings.Builder
	for _, r := range string(value) {
		if strconv.IsPrint(r) {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\U%08x`, r)
		}
	}
	return text.String()
}
