package docker

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"fogstorm/docker/storm"
)

// fileDate is the date of every file in the image. The class-data archive
// serves only jars with the dates that they had when it was made.
var fileDate = time.Unix(1_700_000_000, 0)

// writeRoot writes the image's file system as a tar archive: the installed
// home, the program, and the system libraries that they need. It has no shell.
func writeRoot(ctx context.Context, w io.Writer, home, binary string) error {
	files := map[string]string{Binary: binary} // from a path in the image to one on this machine
	err := filepath.WalkDir(home, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[storm.Home+strings.TrimPrefix(file, home)] = file
		}
		return err
	})
	if err != nil {
		return err
	}
	programs := []string{binary}
	for _, part := range []string{"bin/java", "lib/server/libjvm.so", "lib/libzip.so", "lib/libnio.so"} {
		programs = append(programs, filepath.Join(home, "jre", part))
	}
	needed := libraries(ctx, programs)
	if needed == nil {
		return errors.New("ldd names no library that Java needs; install it (Debian's libc-bin), and see that it is on PATH")
	}
	for _, library := range needed {
		if !strings.HasPrefix(library, home) {
			files[library] = library
		}
	}
	// Without a locale, Java cannot open a file whose name is not ASCII.
	for _, locale := range []string{"/usr/lib/locale/C.utf8/LC_*", "/usr/lib/locale/C.utf8/LC_MESSAGES/*"} {
		parts, _ := filepath.Glob(locale) // fails only on a bad pattern
		for _, part := range parts {
			if path.Base(part) != "LC_MESSAGES" {
				files[part] = part
			}
		}
	}

	out := tar.NewWriter(w)
	for _, dir := range []string{"/tmp", storm.Work} {
		if err := out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:], Mode: 0o1777, ModTime: fileDate}); err != nil {
			return err
		}
	}
	if err := writeFile(out, "/etc/passwd", Passwd(FirstUser), rootUser); err != nil {
		return err
	}
	return writeFiles(out, files, rootUser)
}

func writeFile(out *tar.Writer, name string, content []byte, owner int) error {
	if err := out.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Uid: owner, Size: int64(len(content)), ModTime: fileDate}); err != nil {
		return err
	}
	_, err := out.Write(content)
	return err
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

// libraries returns the shared libraries that the programs load.
func libraries(ctx context.Context, programs []string) []string {
	listing, _ := exec.CommandContext(ctx, "ldd", programs...).Output() // it fails for a static program, and lists the rest
	var found []string
	for _, library := range listed(string(listing)) {
		found = append(found, library)
		if strings.HasPrefix(path.Base(library), "libc.so") {
			// Before version 2.34, glibc loads these by name to look up hosts and users.
			// Native code in a user's jar may link to the last three.
			for _, pattern := range []string{"libnss_files.so.*", "libnss_dns.so.*", "libresolv.so.*", "libdl.so.*", "libpthread.so.*", "librt.so.*"} {
				helpers, _ := filepath.Glob(path.Join(path.Dir(library), pattern))
				found = append(found, helpers...)
			}
		}
	}
	return found
}
