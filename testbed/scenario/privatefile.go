package scenario

import (
	"archive/zip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fogstorm/docker"
)

// PrivateFile is the one file of a run's folder that may hold secrets. Only its owner can read it.
const PrivateFile = "private.zip"

// valuesEntry, in a private file, has the YAML for which each placeholder stands. The other entries are files.
const valuesEntry = "values.json"

// A privateWriter collects what a run's scenario leaves out.
type privateWriter struct {
	values  map[string]string // YAML, by placeholder
	entries map[string]func(io.Writer) error
}

func newPrivateWriter() *privateWriter {
	return &privateWriter{map[string]string{}, map[string]func(io.Writer) error{}}
}

// hold keeps a value, given as YAML, and returns the placeholder that stands for it.
func (w *privateWriter) hold(value string) string {
	placeholder := fmt.Sprintf("(private %d)", len(w.values)+1)
	w.values[placeholder] = value
	return placeholder
}

// holdFile keeps a file under that name. It must still have the digest when it is saved.
func (w *privateWriter) holdFile(name, path, digest string) {
	w.entries[name] = func(to io.Writer) error {
		found, err := copyDigesting(to, path)
		if err == nil && found != digest {
			err = fmt.Errorf("%s has changed since the scenario was read; start again", path)
		}
		return err
	}
}

func (w *privateWriter) holdJSON(name string, value any) {
	w.entries[name] = func(to io.Writer) error { return json.NewEncoder(to).Encode(value) }
}

// save writes the file whole or not at all, and returns its digest.
func (w *privateWriter) save(path string) (digest string, err error) {
	w.holdJSON(valuesEntry, w.values)
	file, err := os.OpenFile(path+".part", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	if err := errors.Join(w.write(file, saltOf(path)), file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return "", err
	}
	return copyDigesting(io.Discard, path)
}

// write compresses nothing, as jars are compressed already.
func (w *privateWriter) write(to io.Writer, salt string) error {
	archive := zip.NewWriter(to)
	for _, name := range slices.Sorted(maps.Keys(w.entries)) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(0o600)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if err := w.entries[name](entry); err != nil {
			return err
		}
	}
	return errors.Join(archive.SetComment(salt), archive.Close())
}

// saltOf returns the random comment of a private file, or a new one. Without it, the digest in
// the scenario would confirm a guessed password. A file that is saved again keeps its digest.
func saltOf(path string) string {
	earlier, err := zip.OpenReader(path)
	if err != nil {
		return rand.Text()
	}
	defer earlier.Close()
	return earlier.Comment
}

// readPrivate returns, as YAML, what each placeholder and each file's name stands for. Docker and
// Flux need files as such, so those are unpacked into a folder of the cache that only the user can open.
func readPrivate(path, digest string) (values map[string]string, err error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	text, err := fs.ReadFile(archive, valuesEntry)
	if err != nil {
		return nil, err
	}
	values = map[string]string{}
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, err
	}
	for _, entry := range archive.File {
		if entry.Name == valuesEntry {
			continue
		}
		dir, err := unpackedDir(digest)
		if err != nil {
			return nil, err
		}
		if err := unpack(archive, entry.Name, dir); err != nil {
			return nil, err
		}
		values[entry.Name] = fmt.Sprintf("%q", filepath.Join(dir, entry.Name))
	}
	return values, nil
}

func unpackedDir(digest string) (string, error) {
	cache, err := docker.CacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "private", strings.TrimPrefix(digest, "sha256:")), nil
}

// unpack copies one entry into dir. An fs.FS opens no name that would lead out of it.
func unpack(archive fs.FS, name, dir string) error {
	entry, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer entry.Close()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	part, err := os.CreateTemp(filepath.Dir(path), "partial") // for its owner alone
	if err != nil {
		return err
	}
	_, err = io.Copy(part, entry)
	if err := errors.Join(err, part.Close()); err != nil {
		return errors.Join(err, os.Remove(part.Name()))
	}
	return os.Rename(part.Name(), path)
}
