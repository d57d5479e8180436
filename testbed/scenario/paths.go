package scenario

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"gopkg.in/yaml.v3"
)

// path reads the name of a file, which is relative to the scenario. Every key
// that names one goes through here, so that Amend can move them all.
func (p *parser) path(n *yaml.Node, key string) (string, bool) {
	path, ok := p.scalar(n, key)
	if ok && !filepath.IsAbs(path) {
		p.paths, path = append(p.paths, n), filepath.Join(filepath.Dir(p.file), path)
	}
	return path, ok
}

// existingFile is path for a file of the imported job, which must be there, and makes it absolute.
func (p *parser) existingFile(n *yaml.Node, key, what string) (string, bool) {
	path, ok := p.path(n, key)
	if !ok {
		return "", false
	}
	if err := checkFile(path); err != nil {
		p.fail(n, "cannot read %q: %v; give the path of %s, relative to the scenario", path, err, what)
		return "", false
	}
	p.copies(n, what, absolute(path), true)
	return absolute(path), true
}

// checkFile says why a path is not that of a file that can be read.
func checkFile(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	if err == nil {
		var f *os.File
		if f, err = os.Open(path); err == nil {
			err = f.Close()
		}
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	return err
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // Parse has found that this works
	return path
}
