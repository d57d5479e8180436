// Package jartest gives tests the jars of a user's job. They need a JDK and
// Maven, and are kept in fogstorm's cache between runs.
package jartest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/docker"
	"fogstorm/docker/storm"
)

// Build compiles the Java under a folder against storm-client and the other
// jars, and returns a jar of the classes and of the folder's other files.
func Build(t testing.TB, srcDir string, deps ...string) string {
	t.Helper()
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %q", storm.Default.Version, deps)
	var java, resources []string
	must(t, filepath.WalkDir(srcDir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(srcDir, file) // The file lies under the folder.
		if filepath.Ext(file) == ".java" {
			java = append(java, file)
		} else {
			resources = append(resources, "-C", srcDir, name)
		}
		text, err := os.ReadFile(file)
		fmt.Fprintf(sum, "%q %q", name, text)
		return err
	}))
	name := filepath.Base(srcDir) + ".jar"
	return filepath.Join(cached(t, fmt.Sprintf("%x", sum.Sum(nil)[:8]), func(dir string) {
		client := WithDependencies(t, "storm-client", storm.Default.Version)
		classes := t.TempDir()
		must(t, storm.RunTool(t.Context(), "javac", append([]string{
			"--release", "17", "-proc:none", "-encoding", "UTF-8", "-Xlint:all,-path", "-Werror",
			"-cp", strings.Join(append(client, deps...), ":"), "-d", classes,
		}, java...)...))
		create := []string{"--create", "--file", filepath.Join(dir, name), "-C", classes, "."}
		must(t, storm.RunTool(t.Context(), "jar", append(create, resources...)...))
	}), name)
}

// Fetch returns the jar that Maven knows as "group:artifact:version", without its dependencies.
func Fetch(t testing.TB, coordinates string) string {
	t.Helper()
	dir := cached(t, strings.ReplaceAll(coordinates, ":", "_"), func(dir string) {
		maven(t, "copy", dir, "-Dartifact="+coordinates)
	})
	jars, _ := filepath.Glob(filepath.Join(dir, "*.jar")) // This fails only on a bad pattern.
	if len(jars) != 1 {
		t.Fatalf("Maven gave %d jars for %s", len(jars), coordinates)
	}
	return jars[0]
}

// Install returns the folder with Storm's jars, ours and a Java runtime.
func Install(t testing.TB) string {
	t.Helper()
	home, err := storm.Default.Install(t.Context(), cacheDir(t), func(step string) { t.Log(step) })
	must(t, err)
	return home
}

const dependingPOM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>fogstorm</groupId><artifactId>test-job</artifactId><version>1</version><packaging>pom</packaging>
  <dependencies><dependency>
    <groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>
  </dependency></dependencies>
</project>`

// WithDependencies returns the jar of one of Storm's artifacts, such as storm-client, and those that it needs.
func WithDependencies(t testing.TB, artifact, version string) []string {
	t.Helper()
	return Resolve(t, "org.apache.storm", artifact, version)
}

// Resolve returns the jar of any artifact, and those that it needs.
func Resolve(t testing.TB, group, artifact, version string) []string {
	t.Helper()
	dir := cached(t, artifact+"-"+version, func(dir string) {
		pom := filepath.Join(dir, "pom.xml")
		must(t, os.WriteFile(pom, fmt.Appendf(nil, dependingPOM, group, artifact, version), 0o644))
		maven(t, "copy-dependencies", dir, "--file", pom, "-DincludeScope=runtime")
	})
	jars, _ := filepath.Glob(filepath.Join(dir, "*.jar")) // This fails only on a bad pattern.
	return jars
}

// cached returns the folder of that name, which fill makes the first time.
func cached(t testing.TB, name string, fill func(dir string)) string {
	t.Helper()
	dir := filepath.Join(cacheDir(t), "testjars", name)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial")
	must(t, err)
	defer os.RemoveAll(partial)
	fill(partial)
	if err := os.Rename(partial, dir); !os.IsExist(err) { // Another package's tests may have been quicker.
		must(t, err)
	}
	return dir
}

// cacheDir skips a short test, as filling the cache takes long.
func cacheDir(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a JDK and Maven; make test runs it")
	}
	cache, err := docker.CacheDir()
	must(t, err)
	return cache
}

func maven(t testing.TB, goal, dir string, args ...string) {
	t.Helper()
	args = append(args, "--batch-mode", "--quiet", "-Dmaven.repo.local="+filepath.Join(cacheDir(t), "maven"),
		"-DoutputDirectory="+dir, "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:"+goal)
	if out, err := exec.CommandContext(t.Context(), "mvn", args...).CombinedOutput(); err != nil {
		t.Fatalf("mvn: %v\n%s", err, out)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
