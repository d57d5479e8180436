package scenario

import (
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/docker/debian"
	"fogstorm/docker/storm"
	"fogstorm/testbed/jar"
	"fogstorm/workloads/input/yamlnode"
)

const (
	jobFilesExample = "{data/model.bin: model.bin}"
	aJobsFile       = "a file of the job"
)

var (
	jobFiles    = mapOf(textCodec(readJobFileSource), "a file or a folder", jobFilesExample, checkJobFilePath)
	jobPackages = nonEmpty(listOf(anyText.checked(debian.CheckName), "package"))

	// reservedPaths are the kernel's, Docker's and fogstorm's in every container.
	reservedPaths = []string{"/dev", "/proc", "/sys", "/etc/hostname", "/etc/hosts", "/etc/passwd", "/etc/resolv.conf", storm.Home, storm.Work}
)

func readJobFileSource(r *reader, n *yaml.Node, key string) (string, bool) {
	source, ok := readPath(r, n, key)
	return absolute(source), ok
}

// checkJobFilePath holds a path in a container to what a main and a worker can both be given.
func checkJobFilePath(name string) error {
	clean := path.Clean(name)
	switch {
	case name == "" || clean == "/" || strings.ContainsRune(name, 0):
		return fmt.Errorf("%s is not a path that the job could open; write that first, like %s", quote(name), jobFilesExample)
	case !path.IsAbs(clean) && !filepath.IsLocal(clean):
		return fmt.Errorf("%s leads out of the working directory, which is another in each worker; have the job open a full path", quote(name))
	}
	for _, reserved := range reservedPaths {
		if isWithin(clean, reserved) {
			return fmt.Errorf("%s cannot be given, as the container needs its own %s; have the job open another path", quote(name), reserved)
		}
	}
	return nil
}

// isWithin reports whether a clean path is the other, or lies under it.
func isWithin(inner, outer string) bool { return strings.HasPrefix(inner+"/", outer+"/") }

// listJobFiles finds all that import.files names. A folder counts with what it holds now.
func listJobFiles(s section, t *Topology) {
	t.origin.listed = map[string]jar.Files{}
	isFolder := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(t.origin.given)) {
		source, n := t.origin.given[name], yamlnode.Find(s.Get("files"), name).Value
		files, err := jar.ListFiles(path.Clean(name), source)
		if err != nil {
			s.r.Fail(n, "cannot read %q: %v; give the path of a file or a folder, relative to the scenario", source, err)
			continue
		}
		s.r.files.noteCopy(n, aJobsFile, source, true)
		for _, f := range files {
			if !s.r.accept(n, checkJobFilePath(f.Path)) || !s.r.accept(n, claimPath(isFolder, f)) {
				break
			}
			if !isWithin(realPath(f.Source), realPath(source)) { // A link leads out of the folder.
				s.r.files.noteCopy(n, aJobsFile, f.Source, true)
			}
		}
		t.origin.listed[name] = files
		t.Job.Given = append(t.Job.Given, files...)
	}
}

// claimPath notes a file and the folders above it. Only two folders can have one path.
func claimPath(isFolder map[string]bool, f jar.File) error {
	for at, folder := f.Path, f.IsFolder(); ; at, folder = path.Dir(at), true {
		if wasFolder, taken := isFolder[at]; taken && (!wasFolder || !folder) || at == "." && !folder {
			return fmt.Errorf("the container would have two things at %s; give each file a path of its own", quote(at))
		}
		isFolder[at] = folder
		if at == path.Dir(at) {
			return nil
		}
	}
}

// GivenPaths returns the keys of import.files, sorted.
func (t *Topology) GivenPaths() []string { return slices.Sorted(maps.Keys(t.origin.given)) }

// holdJobFiles keeps one entry of import.files under a name.
func (w *privateWriter) holdJobFiles(name string, files jar.Files) {
	for _, f := range files {
		entry := name + strings.TrimPrefix(f.Source, files[0].Source)
		if f.IsFolder() {
			w.entries[entry+"/"] = func(io.Writer) error { return nil }
		} else {
			w.holdFile(entry, f.Source, "sha256:"+f.Digest)
		}
	}
}
