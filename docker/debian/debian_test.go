package debian

import (
	"archive/tar"
	"bytes"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// buildPackage returns a package with files of these contents. A content that begins with "->" is a link's target.
func buildPackage(t *testing.T, files map[string]string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "root")
	files["DEBIAN/control"] = "Package: one\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: a test\n"
	for name, content := range files {
		file := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, file))
		} else {
			err = errors.Join(err, os.WriteFile(file, []byte(content), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if said, err := exec.CommandContext(t.Context(), "dpkg-deb", "--nocheck", "--build", root).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return root + ".deb"
}

func TestPackagesAreJoinedWithTheLinksThatTheirScriptsMake(t *testing.T) {
	if _, err := exec.LookPath("dpkg-deb"); err != nil {
		t.Skip(err)
	}
	fast := buildPackage(t, map[string]string{
		"DEBIAN/postinst": "update-alternatives --install /usr/lib/libblas.so.3 blas \\\n\t/usr/lib/fast.so 100\n",
		"bin/dash":        "a program", "usr/bin/dash": "->/bin/dash", "usr/share/doc/one/README": "words", "lib": "->usr/lib",
	})
	plain := buildPackage(t, map[string]string{"DEBIAN/postinst": "update-alternatives --install /usr/lib/libblas.so.3 blas /usr/lib/plain.so 10"})
	var layer bytes.Buffer
	if err := join(t.Context(), &layer, []string{fast, plain}); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	in := tar.NewReader(&layer)
	for header, err := in.Next(); err == nil; header, err = in.Next() {
		if header.Typeflag != tar.TypeDir {
			got[header.Name] = header.Linkname
		}
	}
	want := map[string]string{"bin": "usr/bin", "usr/bin/dash": "", "usr/lib/libblas.so.3": "/usr/lib/fast.so"}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyNamesReachApt(t *testing.T) {
	for name, ok := range map[string]bool{"python3.11": true, "g++": true, "-y": false, "python3-": false, "a b": false, "ruby=1": false} {
		if err := CheckName(name); (err == nil) != ok {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
