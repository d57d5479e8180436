// Package storm holds the Java that runs inside Storm, installs it beside
// Storm's jars and a Java runtime, and starts Storm's daemons in a container.
// It is not a library: only fogstorm/planner keeps its API between releases.
//
// The Java makes two jars. The one from plugin/ enforces a plan on any Storm
// cluster, and knows nothing of the one from testbed/.
package storm

import (
	"archive/zip"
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
)

// Version is the release of Apache Storm that pom.xml names.
const Version = "2.8.3"

//go:embed pom.xml conf plugin testbed
var sources embed.FS

// Install returns a folder under the cache with all that belongs in Home,
// building it first if need be. The folder's name changes with its content.
func Install(ctx context.Context, cache string, say func(string)) (string, error) {
	kit, err := findJDK()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	sum.Write(kit.release)
	sum.Write([]byte(modules))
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
	parent := filepath.Join(cache, "storm")
	dir := filepath.Join(parent, fmt.Sprintf("%x", sum.Sum(nil)[:8]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	if err := os.RemoveAll(parent); err != nil { // older and half-built ones
		return "", err
	}
	src, home := filepath.Join(parent, "src"), filepath.Join(parent, "home")
	say("Fetching Storm " + Version + " with Maven")
	if err := fetch(ctx, kit, cache, src, home); err != nil {
		return "", err
	}
	say("Compiling the scheduler and linking a Java runtime")
	if err := compile(ctx, kit, src, home); err != nil {
		return "", err
	}
	if err := kit.makeRuntime(ctx, filepath.Join(home, "jre"), say); err != nil {
		return "", err
	}
	// An installed JDK has this archive of its own classes, without which each JVM needs more memory.
	if err := kit.exec(ctx, filepath.Join(home, "jre", "bin", "java"), "-Xshare:dump"); err != nil {
		return "", err
	}
	if err := os.Rename(filepath.Join(src, "conf"), filepath.Join(home, "conf")); err != nil {
		return "", err
	}
	return dir, errors.Join(os.RemoveAll(src), os.Rename(home, dir))
}

// fetch unpacks our sources into src, and has Maven copy the jars to their folders in home.
func fetch(ctx context.Context, kit jdk, cache, src, home string) error {
	mvn, err := exec.LookPath("mvn")
	if err != nil {
		return errors.New("no Maven found: install it (apt-get install maven), and put mvn on PATH")
	}
	if err := os.CopyFS(src, sources); err != nil {
		return err
	}
	err = kit.exec(ctx, mvn, "--batch-mode", "--quiet", "--file", filepath.Join(src, "pom.xml"),
		"-Dmaven.repo.local="+filepath.Join(cache, "maven"), "-Dfogstorm.home="+home, "validate")
	if err != nil {
		return fmt.Errorf("cannot fetch Storm; check that Maven can reach its repository: %w", err)
	}
	signed, _ := filepath.Glob(filepath.Join(home, workerLib, "bc*.jar")) // fails only on a bad pattern
	for _, jar := range signed {
		if err := unsign(jar); err != nil {
			return err
		}
	}
	return nil
}

// compile adds our two jars to those of the workers: the plug-in first, so that it cannot use the testbed.
func compile(ctx context.Context, kit jdk, src, home string) error {
	for _, part := range []string{"plugin", "testbed"} {
		classes := filepath.Join(src, part+"-classes")
		classPath := strings.Join(append(jarsIn(home, workerLib, daemonLib), classes), ":")
		for _, pass := range javacPasses(src, part) {
			if err := kit.run(ctx, "javac", append([]string{"-proc:none", "-encoding", "UTF-8", "-cp", classPath, "-d", classes}, pass...)...); err != nil {
				return err
			}
		}
		if err := kit.run(ctx, "jar", "--create", "--file", filepath.Join(home, workerLib, "fogstorm-"+part+".jar"), "-C", classes, "."); err != nil {
			return err
		}
	}
	return nil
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
	file, err := os.Create(jar + ".new")
	if err != nil {
		return err
	}
	defer file.Close()
	out := zip.NewWriter(file)
	for _, entry := range in.File {
		if !signature.MatchString(entry.Name) {
			if err := out.Copy(entry); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(out.Close(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), jar)
}
