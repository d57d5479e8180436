package jar

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"fogstorm/docker"
	"fogstorm/docker/storm"
)

// Submission returns what the job's main submitted when it was last run, or an
// *Unseen if it has not been run since the job or one of its files changed.
func (j Job) Submission() (*Submission, error) {
	file, err := j.cacheFile()
	if err != nil {
		return nil, err
	}
	var s Submission
	if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &s) != nil {
		return nil, &Unseen{Job: j} // a damaged entry is made anew
	}
	return &s, nil
}

// Remember keeps what the job's main submitted, for Submission to return.
func (j Job) Remember(s *Submission) error {
	file, err := j.cacheFile()
	if err != nil {
		return err
	}
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(file), "partial") // for its owner alone: settings hold passwords
	if err != nil {
		return err
	}
	_, err = partial.Write(text)
	if err := errors.Join(err, partial.Close()); err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return os.Rename(partial.Name(), file)
}

// cacheFile is named after all that the main can see, so a job may move to another folder.
func (j Job) cacheFile() (string, error) {
	key := sha256.New()
	fmt.Fprintf(key, "%s %q %q %q", storm.CaptureVersion(), j.Main, j.Args, j.Env) // a map prints sorted
	for _, jar := range j.Jars {
		digest, err := Digest(jar)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(key, " jar %s", digest)
	}
	for _, name := range slices.Sorted(maps.Keys(j.Files)) {
		digest, err := Digest(j.Files[name])
		if err != nil {
			return "", err
		}
		fmt.Fprintf(key, " file %q %s", name, digest)
	}
	cache, err := docker.CacheDir()
	return filepath.Join(cache, "jobs", fmt.Sprintf("%x.json", key.Sum(nil)[:16])), err
}

// Digest returns a name for a file's content.
func Digest(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return fmt.Sprintf("%x", sum.Sum(nil)[:16]), err
}
