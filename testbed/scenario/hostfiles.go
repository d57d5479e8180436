package scenario

import (
	"cmp"
	"fmt"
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
	return slices.DeleteFunc(slices.Clone(files), func(f HostFile) bool { return !f.Outside })
}

// An UnseenJob is Parse's error for a scenario whose jar's main has yet to be run. It wraps a [*jar.Unseen].
type UnseenJob struct {
	error
	Files HostFiles
}

func (u *UnseenJob) Unwrap() error { return u.error }

// copies notes a file that a run will copy. Every key that names one goes through here.
func (p *parser) copies(at *yaml.Node, what, path string, ofJob bool) {
	if p.unpacked != "" && strings.HasPrefix(realPath(path), realPath(p.unpacked)+"/") { // the private file has been noted in its place
		return
	}
	file := HostFile{Scenario: p.file, Line: at.Line, What: what, Path: realPath(path), OfJob: ofJob}
	relative, err := filepath.Rel(realPath(absolute(filepath.Dir(p.file))), file.Path)
	file.Outside = err != nil || !filepath.IsLocal(relative)
	if !slices.Contains(p.files, file) {
		p.files = append(p.files, file)
	}
	slices.SortStableFunc(p.files, func(a, b HostFile) int { return cmp.Compare(a.Line, b.Line) })
}

// realPath follows the symbolic links of an absolute path. A file that is not there is faulted elsewhere.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
