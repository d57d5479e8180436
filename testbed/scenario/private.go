package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"gopkg.in/yaml.v3"

	"fogstorm/testbed/jar"
)

// privateKey names the PrivateFile in a run's scenario.
const privateKey = "private"

// private is the file for whose values a scenario has placeholders. It is zero if the scenario has the values themselves.
type private struct{ file, digest string }

func (p private) missing() bool { return p.file != "" }

func (p private) write(w *bytes.Buffer) {
	if p.file != "" {
		fmt.Fprintf(w, "# This file has each (private N), and the files under %s/. It may hold passwords: share the folder without it.\n", inputsFolder)
		fmt.Fprintf(w, "%s: {file: %q, digest: %q}\n", privateKey, p.file, p.digest)
	}
}

// CheckRunnable returns an error for a run's scenario that was read without its private file.
func (s *Scenario) CheckRunnable() error { return s.private.check() }

func (p private) check() error {
	if !p.missing() {
		return nil
	}
	return fmt.Errorf("%s is missing, which has the job's files and the values that the scenario marks as private; "+
		"copy it from the folder in which the run was made, or start from the first scenario", p.file)
}

// reveal puts the values of the private file that n names in place of the document's placeholders.
// If that file is missing, it leaves them there and returns it.
func (p *parser) reveal(root, n *yaml.Node) private {
	f, ok := p.fields(n, privateKey, "file", "digest")
	if n == nil || !ok {
		return private{}
	}
	path, hasPath := p.path(f.need("file", PrivateFile), "file")
	digest, hasDigest := p.scalar(f.need("digest", "sha256:..."), "digest")
	if !hasPath || !hasDigest {
		return private{}
	}
	if err := checkFile(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // it is another user's
		p.warnings = append(p.warnings, fmt.Sprintf("%s:%d: %s is missing or another user's, so this scenario can be checked and planned, but not run", p.file, n.Line, filepath.Base(path)))
		return private{path, digest}
	}
	if err := fillIn(root, path, digest); err != nil {
		p.fail(n, "cannot use %q: %v; copy it again from the folder in which the run was made", path, err)
		return private{path, digest}
	}
	p.copies(n, "a run's private file", absolute(path), true)
	p.unpacked, _ = unpackedDir(digest) // without a cache, nothing was unpacked
	return private{}
}

func fillIn(root *yaml.Node, path, digest string) error {
	if err := checkFile(path); err != nil {
		return err
	}
	found, err := copyDigesting(io.Discard, path)
	if err != nil {
		return err
	}
	if found != digest {
		return errors.New("it has changed since this scenario was written, or is that of another run")
	}
	values, err := readPrivate(path, digest)
	if err != nil {
		return err
	}
	var placeholders []*yaml.Node
	walk(root, func(n *yaml.Node) {
		if n.Kind == yaml.ScalarNode && values[n.Value] != "" {
			placeholders = append(placeholders, n)
		}
	})
	for _, n := range placeholders {
		inner := &parser{}
		value := inner.document([]byte(values[n.Value]))
		if value == nil {
			return inner.err()
		}
		walk(value, func(part *yaml.Node) { part.Line, part.Column = n.Line, n.Column })
		*n = *value
	}
	return nil
}

// graphOnly reads the job of a run's scenario whose private file is missing, from what saveGraph wrote beside that.
func (p *parser) graphOnly(f fields, t *Topology) *Topology {
	path := filepath.Join(filepath.Dir(p.private.file), graphName)
	var graph jar.Submission
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &graph)
	}
	if err != nil {
		p.fail(f.node, "the job's graph cannot be read: %v; copy the run's folder again", err)
		return nil
	}
	t.Topology, t.Conf = graph.Topology, p.conf(f.get("conf"))
	if f.has("jar") {
		t.Submission = &graph
	}
	return t
}

func privateShape() shape {
	return object(shapes{
		"file":   textShape.about("The run's private file."),
		"digest": textShape.about("Refuses one that has changed, or is that of another run."),
	}).needs("file", "digest").about("Written by a run: where the values that it marks as private are kept.")
}
