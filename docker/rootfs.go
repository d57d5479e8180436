package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"fogstorm/docker/storm"
)

// fileDate is the date of every file that we copy. A class-data archive serves only jars with the dates that they had when it was made.
var fileDate = time.Unix(1_700_000_000, 0)

// A fileTree is files to put in an image or a container, by their absolute paths there.
type fileTree struct {
	dirs     []string // A folder that is not listed is made as the engine sees fit.
	dirMode  int64
	files    map[string]string // the paths of their contents on this machine
	contents map[string][]byte // of further files
	owner    int
}

// open returns the tree as a tar archive.
func (t fileTree) open() io.ReadCloser {
	archive, sink := io.Pipe()
	go func() { sink.CloseWithError(t.write(tar.NewWriter(sink))) }()
	return archive
}

func (t fileTree) write(out *tar.Writer) error {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(t.dirs))) {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: dir[1:], Mode: t.dirMode, Uid: t.owner, ModTime: fileDate}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.contents)) {
		if err := t.writeFile(out, name, int64(len(t.contents[name])), bytes.NewReader(t.contents[name])); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		if err := t.copyFile(out, name); err != nil {
			return err
		}
	}
	return out.Close()
}

func (t fileTree) copyFile(out *tar.Writer, name string) error {
	file, err := os.Open(t.files[name])
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return t.writeFile(out, name, info.Size(), file)
}

func (t fileTree) writeFile(out *tar.Writer, name string, size int64, content io.Reader) error {
	if err := out.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Uid: t.owner, Size: size, ModTime: fileDate}); err != nil {
		return err
	}
	_, err := io.CopyN(out, content, size)
	return err
}

// programRoot returns a file system with the running program and some of this machine's libraries. It has no shell.
func programRoot(libraries []string) fileTree {
	root := fileTree{dirs: []string{"/tmp", storm.Work}, dirMode: 0o1777, files: map[string]string{Binary: Program}}
	for _, library := range libraries {
		root.files[library] = library
	}
	return root
}

// stormRoot is programRoot with the installed home too, and what Java needs of this machine.
func stormRoot(ctx context.Context, home string) (fileTree, error) {
	jre := filepath.Join(home, "jre")
	programs := []string{jre + "/bin/java", jre + "/lib/server/libjvm.so", jre + "/lib/libzip.so", jre + "/lib/libnio.so"}
	faketime := storm.FindFaketime()
	if faketime != "" {
		programs = append(programs, faketime)
	}
	needed := libraries(ctx, programs...)
	if needed == nil {
		return fileTree{}, errors.New("ldd names no library that Java needs; install it (Debian's libc-bin), and see that it is on PATH")
	}
	// Without a locale, Java cannot open a file whose name is not ASCII.
	const locale = "/usr/lib/locale/C.utf8/"
	needed = slices.Concat(needed, glob(locale+"LC_*"), glob(locale+"LC_MESSAGES/*"))
	needed = slices.DeleteFunc(needed, func(file string) bool { return strings.HasPrefix(file, home) || file == locale+"LC_MESSAGES" })
	root := programRoot(needed)
	if faketime != "" {
		root.files[storm.Faketime] = faketime
	}
	root.contents = map[string][]byte{"/etc/passwd": Passwd(FirstUser)}
	return root, filepath.WalkDir(home, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			root.files[storm.Home+strings.TrimPrefix(file, home)] = file
		}
		return err
	})
}

func glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern) // It fails only on a bad pattern.
	return matches
}

var lddLine = regexp.MustCompile(`(?m)^\t(.+) \(0x`)

// listed returns the paths in ldd's output. On Arch the loader has two, as in
// "/lib64/ld.so => /usr/lib64/ld.so", and a program asks for it by the first.
func listed(listing string) (paths []string) {
	for _, line := range lddLine.FindAllStringSubmatch(listing, -1) {
		for name := range strings.SplitSeq(line[1], " => ") {
			if path.IsAbs(name) {
				paths = append(paths, path.Clean(name))
			}
		}
	}
	return paths
}

// libraries returns the shared libraries that the running program and some others load.
func libraries(ctx context.Context, others ...string) (found []string) {
	own, _ := os.Executable()                                                      // To ldd, the path Program would mean ldd itself.
	listing, _ := exec.CommandContext(ctx, "ldd", append(others, own)...).Output() // It fails for a static program, and lists the rest.
	for _, library := range listed(string(listing)) {
		found = append(found, library)
		if strings.HasPrefix(path.Base(library), "libc.so") {
			// Before version 2.34, glibc loads the first three by name, for hosts and users. A jar's native code may link to the rest.
			for _, name := range []string{"libnss_files", "libnss_dns", "libresolv", "libdl", "libpthread", "librt"} {
				found = append(found, glob(path.Join(path.Dir(library), name+".so.*"))...)
			}
		}
	}
	return found
}
