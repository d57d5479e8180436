// Package jar describes a user's job as "storm jar" takes it, checks its jars, and caches the topology that its main submits.
package jar

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"fogstorm/docker"
	"fogstorm/docker/storm"
	"fogstorm/reports/secret"
	"fogstorm/workloads"
)

// FluxMain is the main class of a job that a Flux file describes.
const FluxMain = "org.apache.storm.flux.Flux"

// A Job is what "storm jar" would be given.
type Job struct {
	Jars  []string // absolute, in the order of the class path
	Main  string
	Args  []string
	Files map[string]string // from each path that the main opens to the absolute path of that file on this machine
	Env   map[string]string
	Given Files         // to the workers too
	Storm storm.Release // on which the main runs; zero is the default

	Packages []string // Debian's, for the main and the workers
}

// A Submission is what a job's main handed to Storm.
type Submission struct {
	workloads.Topology
	Thrift []byte                     `json:"thrift"` // the StormTopology, in Thrift's binary protocol
	Conf   map[string]json.RawMessage `json:"conf"`   // the topology's settings
}

// An Unseen is the error for a job whose main has not yet been run.
type Unseen struct {
	Job     Job
	Secrets secret.Set // The main's output must not show these.
}

func (u *Unseen) Error() string {
	return "the topology that " + u.Job.Main + " submits is not known yet"
}

// Submission returns what the job's main submitted when it was last run, or an
// *Unseen if it has not been run since the job or one of its files changed.
func (j Job) Submission() (*Submission, error) {
	file, err := j.cacheFile()
	if err != nil {
		return nil, err
	}
	var s Submission
	if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &s) != nil {
		return nil, &Unseen{Job: j} // A damaged entry is made anew.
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
	// Only its owner may read it, since settings hold passwords.
	return renameio.WriteFile(file, text, 0o600, renameio.WithTempDir(filepath.Dir(file)))
}

// cacheFile is named after the content of all that the main can see, so a job may move to another folder.
func (j Job) cacheFile() (string, error) {
	key := sha256.New()
	fmt.Fprintf(key, "%s %q %q %q", j.Storm.OrDefault().CaptureVersion(), j.Main, j.Args, j.Env) // A map is printed in sorted order.
	for _, jar := range j.Jars {
		digest, err := Digest(jar)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(key, " jar %.32s", digest)
	}
	for _, name := range slices.Sorted(maps.Keys(j.Files)) {
		digest, err := Digest(j.Files[name])
		if err != nil {
			return "", err
		}
		fmt.Fprintf(key, " file %q %.32s", name, digest)
	}
	if j.Given != nil {
		fmt.Fprintf(key, " given %s", j.Given.Digest())
	}
	if j.Packages != nil {
		fmt.Fprintf(key, " packages %q", j.Packages)
	}
	cache, err := docker.CacheDir()
	return filepath.Join(cache, "jobs", fmt.Sprintf("%x.json", key.Sum(nil)[:16])), err
}

// Digest returns the SHA-256 of a file's content, in hexadecimal.
func Digest(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// A Failure says why a job submits no topology. The user mends it, in the job or in the scenario.
type Failure struct{ Text string }

func (f *Failure) Error() string { return f.Text }

func failure(format string, args ...any) error { return &Failure{fmt.Sprintf(format, args...)} }

// maxEntry bounds the bytes that are read of a class or a pom.
const maxEntry = 16 << 20

// Check returns a *Failure for what is wrong with the job's jars, as far as
// that can be told without running them.
func (j Job) Check() error {
	if len(j.Jars) == 0 {
		return failure("%s: the job has no jar", j.Main)
	}
	main := strings.ReplaceAll(j.Main, ".", "/") + ".class"
	var classes []string
	for _, jar := range j.Jars {
		found, err := checkJar(jar, main)
		if err != nil {
			return err
		}
		classes = append(classes, found...)
	}
	if j.Main == FluxMain || slices.Contains(classes, main) {
		return nil
	}
	where := strings.Join(j.Jars, ", ")
	for _, class := range classes {
		if strings.HasSuffix(class, "/classes/"+main) {
			return failure("%s: the class %s lies under %s, where Storm does not look; build a plain jar, as Maven's shade plug-in does",
				where, j.Main, strings.TrimSuffix(class, main))
		}
		if strings.EqualFold(path.Base(class), path.Base(main)) {
			similar := strings.ReplaceAll(strings.TrimSuffix(class, ".class"), "/", ".")
			return failure("%s: there is no class %s; did you mean %s?", where, j.Main, similar)
		}
	}
	return failure(`%s: there is no class %s; give the full name of the class whose main submits the topology, as for "storm jar"`,
		where, j.Main)
}

// checkJar returns the paths of a jar's classes. It refuses a jar that bundles Storm, or whose main needs a Storm before 1.0.
func checkJar(jar, main string) (classes []string, err error) {
	archive, err := zip.OpenReader(jar)
	if errors.As(err, new(*fs.PathError)) {
		return nil, &Failure{err.Error()}
	} else if err != nil {
		return nil, failure("%s: this is not a jar, or not all of one (%v); name the file that the job's build makes", jar, err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		switch file.Name {
		case "defaults.yaml":
			return nil, failure(`%s: it bundles Storm, and Storm refuses to start with a second defaults.yaml; `+
				`build it with storm-client %s in the scope "provided"`, jar, storm.Default.Version)
		case main:
			code, err := readEntry(file)
			if err != nil {
				return nil, failure("%s: this jar is damaged (%s: %v); build it again", jar, main, err)
			}
			if bytes.Contains(code, []byte("backtype/storm/")) {
				return nil, failure("%s: it was built for a version of Storm before 1.0 (it needs backtype.storm); "+
					"build it against storm-client %s", jar, storm.Default.Version)
			}
		}
		if path.Ext(file.Name) == ".class" {
			classes = append(classes, file.Name)
		}
	}
	return classes, nil
}

func readEntry(file *zip.File) ([]byte, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, maxEntry))
}
