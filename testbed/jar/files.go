package jar

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// A File is a file or a folder that a job's main and its workers are given.
type File struct {
	Path   string // in a container; a relative one is from the working directory
	Source string // the absolute path on this machine
	Digest string // of its content; "" for a folder
}

// IsFolder reports whether it is one. What a folder holds has Files of its own.
func (f File) IsFolder() bool { return f.Digest == "" }

// Files are in an order in which each folder comes before what it holds.
type Files []File

// ListFiles returns the file or the folder at source with all that it holds, as a container would have them at a path.
// It follows symbolic links.
func ListFiles(at, source string) (Files, error) { return listFiles(at, source, nil) }

func listFiles(at, source string, above []os.FileInfo) (Files, error) {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		digest, err := Digest(source)
		return Files{{at, source, digest}}, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", source)
	case slices.ContainsFunc(above, func(folder os.FileInfo) bool { return os.SameFile(folder, info) }):
		return nil, fmt.Errorf("%s is a link to a folder that holds it", source)
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return nil, err
	}
	files := Files{{Path: at, Source: source}}
	for _, entry := range entries {
		inner, err := listFiles(path.Join(at, entry.Name()), filepath.Join(source, entry.Name()), append(above, info))
		if err != nil {
			return nil, err
		}
		files = append(files, inner...)
	}
	return files, nil
}

// Digest returns a name for the files' paths in a container and their contents.
func (files Files) Digest() string {
	sum := sha256.New()
	for _, f := range files {
		fmt.Fprintf(sum, "%q %s\n", f.Path, f.Digest)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// Place returns what to copy into a container so that the relative paths lie under dir. The folders are those in which the job may write.
func (files Files) Place(dir string) (copies map[string]string, folders []string) {
	copies = map[string]string{}
	for _, f := range files {
		there := f.Path
		if !path.IsAbs(there) {
			there = path.Join(dir, there)
			for above := path.Dir(there); len(above) > len(dir); above = path.Dir(above) {
				folders = append(folders, above)
			}
		}
		if f.IsFolder() {
			folders = append(folders, there)
		} else {
			copies[there] = f.Source
		}
	}
	slices.Sort(folders)
	return copies, slices.Compact(folders)
}
