package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A HostFile is a file that a run copies into a container or into its own folder.
// Files that give only numbers, such as delays, plans and a Fogify file's fleet, are never copied.
type HostFile struct {
	Scenario string // the file that names it
	Line     int
	What     string // such as "a jar"
	Path     string // absolute, and without symbolic links
	Outside  bool   // it is not under the scenario's folder, so copying it needs the user's consent
	OfJob    bool   // the job's main needs it, so it is copied as soon as that is run
}

func (f HostFile) String() string {
	return fmt.Sprintf("%s:%d: %s is copied from the host's %q", f.Scenario, f.Line, f.What, f.Path)
}

// HostFiles are those of one scenario, in line order.
type HostFiles []HostFile

// Outside returns those that need the user's consent.
func (files HostFiles) Outside() HostFiles {
	return where(files, func(f HostFile) bool { return f.Outside })
}

// A RelativePath is a value that names a file from the scenario's folder. The value is Prefix + Path + Suffix.
type RelativePath struct {
	Node                 *yaml.Node
	Prefix, Path, Suffix string
}

// namedFiles keeps track of the files that one scenario names.
type namedFiles struct {
	scenario string
	relative []RelativePath
	copied   HostFiles
	unpacked string // the folder with the files of a run's private file, if any
}

// noteCopy notes a file that a run will copy. Every key that names one goes through here.
func (f *namedFiles) noteCopy(at *yaml.Node, what, path string, ofJob bool) {
	path = realPath(path)
	if f.unpacked != "" && strings.HasPrefix(path, realPath(f.unpacked)+"/") { // the private file has been noted in its place
		return
	}
	relative, err := filepath.Rel(realPath(absolute(filepath.Dir(f.scenario))), path)
	file := HostFile{Scenario: f.scenario, Line: at.Line, What: what, Path: path, OfJob: ofJob}
	file.Outside = err != nil || !filepath.IsLocal(relative)
	if !slices.Contains(f.copied, file) {
		f.copied = append(f.copied, file)
	}
	slices.SortStableFunc(f.copied, func(a, b HostFile) int { return cmp.Compare(a.Line, b.Line) })
}

// filePath is the name of a file, which is relative to the scenario. Every key that
// names one goes through here, so that all can be changed when the scenario moves.
var filePath = textCodec(readPath)

func readPath(r *reader, n *yaml.Node, key string) (string, bool) {
	path, ok := r.Scalar(n, key)
	if !ok || filepath.IsAbs(path) {
		return path, ok
	}
	r.files.relative = append(r.files.relative, RelativePath{Node: n, Path: path})
	return filepath.Join(filepath.Dir(r.File), path), true
}

// copiedFile is a filePath that must be there, and that a run copies. It is made absolute.
func copiedFile(what string, ofJob bool) codec[string] {
	return textCodec(func(r *reader, n *yaml.Node, key string) (string, bool) {
		if r.private.missing() { // the value is a placeholder
			return r.Scalar(n, key)
		}
		path, ok := readPath(r, n, key)
		if !ok {
			return "", false
		}
		if err := checkFile(path); err != nil {
			r.Fail(n, "cannot read %q: %v; give the path of %s, relative to the scenario", path, err, what)
			return "", false
		}
		r.files.noteCopy(n, what, absolute(path), ofJob)
		return absolute(path), true
	})
}

// checkFile says why a path is not that of a file that can be read.
func checkFile(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	f, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err) // the cause alone, as the caller names the path
	}
	return f.Close()
}

// ReadFile reads a scenario or a file that it imports. Of one that is too large, it reads just enough to tell.
func ReadFile(path string) ([]byte, error) { return readStart(path, maxFileSize+1) }

func readStart(path string, bytes int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, bytes))
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // Read has found that this works
	return path
}

// realPath follows the symbolic links of an absolute path. A file that is not there is faulted elsewhere.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
