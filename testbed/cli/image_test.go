package cli

import (
	"archive/tar"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"fogstorm/docker"
)

func TestSavingAnImageReplacesOnlyOneOfOurs(t *testing.T) {
	for tag, replaced := range map[string]bool{docker.Latest: true, "postgres:17": false} {
		save := func(w io.Writer) error {
			manifest := `[{"Config": "blobs/sha256/1", "RepoTags": ["` + tag + `"]}]`
			archive := tar.NewWriter(w)
			err := errors.Join(archive.WriteHeader(&tar.Header{Name: "blobs/sha256/1"}), archive.WriteHeader(&tar.Header{Name: "manifest.json", Size: int64(len(manifest))}))
			_, unwritten := io.WriteString(archive, manifest)
			return errors.Join(err, unwritten, archive.Close())
		}
		file := filepath.Join(t.TempDir(), "image.tar")
		if err := saveWhole(file, save); err != nil {
			t.Fatal(err)
		}
		if err := saveWhole(file, save); (err == nil) != replaced {
			t.Errorf("saving over %s: error = %v, want it replaced: %t", tag, err, replaced)
		}
	}
}
