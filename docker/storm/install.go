// Package storm holds the Java that runs inside Storm, installs it beside
// Storm's jars and a Java runtime, and starts Storm's daemons in a container.
//
// The Java makes two jars. The one from plugin/ enforces a plan on any Storm
// cluster, and knows nothing of the one from testbed/.
package storm

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// PluginJar is the name of the jar that enforces plans.
const PluginJar = "fogstorm-plugin.jar"

//go:embed pom.xml conf plugin testbed
var sources embed.FS

// Install returns a folder under the cache with all that belongs in Home,
// building it first if need be. The folder's name changes with its content.
func (r Release) Install(ctx context.Context, cache string, say func(string)) (string, error) {
	kit, err := findJDK(r)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, r.Version, kit.build, modules)
	err = fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := sources.ReadFile(path)
		fmt.Fprintf(sum, "%s %d %s", path, len(text), text)
		return err
	})
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "storm", fmt.Sprintf("%x", sum.Sum(nil)[:8]))
	if exists(dir) {
		return dir, os.Chtimes(dir, time.Time{}, time.Now())
	}

	parent := filepath.Dir(dir)
	if err := errors.Join(os.MkdirAll(parent, 0o755), removeUnused(parent)); err != nil {
		return "", err
	}
	// Each build has a folder of its own, so that two at once cannot mix their releases' jars.
	partial, err := os.MkdirTemp(parent, "partial")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	home := filepath.Join(partial, "home")
	if err := r.build(ctx, kit, cache, filepath.Join(partial, "src"), home, say); err != nil {
		return "", err
	}
	if err := os.Rename(home, dir); err != nil && !exists(dir) { // Another build of the same may have been quicker.
		return "", err
	}
	return dir, nil
}

// build makes the folder home, and unpacks our sources into src for that.
func (r Release) build(ctx context.Context, kit jdk, cache, src, home string, say func(string)) error {
	say("Fetching Storm " + r.Version + " with Maven")
	if err := r.fetch(ctx, kit, cache, src, home); err != nil {
		return err
	}
	say("Compiling the scheduler and linking a Java runtime")
	if err := compile(ctx, kit, src, home); err != nil {
		return err
	}
	if err := kit.makeRuntime(ctx, filepath.Join(home, "jre"), say); err != nil {
		return err
	}
	// An installed JDK has this archive of its own classes, without which each JVM needs more memory.
	if err := kit.run(ctx, filepath.Join(home, "jre", "bin", "java"), "-Xshare:dump"); err != nil {
		return err
	}
	return os.Rename(filepath.Join(src, "conf"), filepath.Join(home, "conf"))
}

// keptFor is how long a build is kept after its last use, so that runs on several releases do not build each other's anew.
const keptFor = 7 * 24 * time.Hour

// removeUnused removes the builds in a folder that have not been used lately.
func removeUnused(parent string) (err error) {
	for _, build := range glob(parent, "*") {
		if info, statErr := os.Stat(build); statErr == nil && time.Since(info.ModTime()) > keptFor {
			err = errors.Join(err, os.RemoveAll(build))
		}
	}
	return err
}

// fetch unpacks our sources into src, and has Maven copy the jars to their folders in home.
func (r Release) fetch(ctx context.Context, kit jdk, cache, src, home string) error {
	mvn, err := exec.LookPath("mvn")
	if err != nil {
		return errors.New("no Maven found: install it (apt-get install maven), and put mvn on PATH")
	}
	if err := os.CopyFS(src, sources); err != nil {
		return err
	}
	err = kit.run(ctx, mvn, "--batch-mode", "--quiet", "--file", filepath.Join(src, "pom.xml"),
		"-Dmaven.repo.local="+filepath.Join(cache, "maven"), "-Dfogstorm.home="+home, "-Dstorm.version="+r.Version, "validate")
	if err != nil {
		return fmt.Errorf("cannot fetch Storm %s; check that Maven can reach its repository and that this has the release, "+
			"or name another in run.storm, such as %s: %w", r.Version, r.alternative().Version, err)
	}
	for _, jar := range glob(home, workerLib, "bc*.jar") {
		if err := unsign(jar); err != nil {
			return err
		}
	}
	return nil
}

// javacPasses lists, for each of our jars, the runs of javac that make it. The plug-in is Java 11, but the classes that
// Nimbus loads at its start are compiled again for Java 8, so that it starts there too.
var javacPasses = map[string][]struct {
	release string
	classes []string // patterns under the package fogstorm
}{
	"plugin":  {{"11", []string{"*/*"}}, {"8", []string{"plan/*PlanScheduler", "plan/PlanValidator", "plan/Delegates", "plan/Support"}}},
	"testbed": {{"17", []string{"*/*"}}},
}

// compile adds our two jars to those of the workers. The plug-in comes first, so that it cannot use the testbed.
func compile(ctx context.Context, kit jdk, src, home string) error {
	for _, part := range []string{"plugin", "testbed"} {
		classes := filepath.Join(src, part+"-classes")
		classPath := strings.Join(append(Daemon.jars(home, home), classes), ":")
		for _, pass := range javacPasses[part] {
			args := []string{"-proc:none", "-encoding", "UTF-8", "-cp", classPath, "-d", classes, "--release", pass.release}
			for _, pattern := range pass.classes {
				args = append(args, glob(src, part, "fogstorm", pattern+".java")...)
			}
			if err := kit.run(ctx, kit.tool("javac"), args...); err != nil {
				return err
			}
		}
		jar := filepath.Join(home, workerLib, "fogstorm-"+part+".jar")
		args := []string{"--create", "--file", jar, "-C", classes, "."}
		if part == "plugin" {
			args = append(args, "-C", filepath.Join(src, part), releasesFile)
		}
		if err := kit.run(ctx, kit.tool("jar"), args...); err != nil {
			return err
		}
	}
	return nil
}

// Plugin returns the jar that enforces plans, from a folder that [Release.Install] made.
func Plugin(home string) ([]byte, error) {
	jar, err := os.ReadFile(filepath.Join(home, workerLib, PluginJar))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; remove that folder, and run again", home, PluginJar)
	}
	return jar, err
}

// glob returns the files that match the joined pattern. Its only error would be a malformed pattern.
func glob(pattern ...string) []string {
	files, _ := filepath.Glob(filepath.Join(pattern...))
	return files
}

var signature = regexp.MustCompile(`^META-INF/[^/]+\.(SF|DSA|RSA|MF)$`)

// unsign drops the signature of a BouncyCastle jar, with the manifest of
// digests behind it. Every JVM would verify them at its start, and the
// class-data archive leaves signed jars out.
func unsign(jar string) error {
	in, err := zip.OpenReader(jar)
	if err != nil {
		return err
	}
	defer in.Close()
	var unsigned bytes.Buffer
	out := zip.NewWriter(&unsigned)
	for _, entry := range in.File {
		if !signature.MatchString(entry.Name) {
			if err := out.Copy(entry); err != nil {
				return err
			}
		}
	}
	return errors.Join(out.Close(), os.WriteFile(jar, unsigned.Bytes(), 0o644))
}
