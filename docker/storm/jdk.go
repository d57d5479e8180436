package storm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// newestJava is the last version that has been tried.
const newestJava = 25

var javaVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="(\d+)`)

// A jdk is a Java development kit on this machine.
type jdk struct {
	home    string
	version int
	build   string // the text of its file "release", which names the exact build
}

// findJDK returns a JDK that suits the release. It prefers JAVA_HOME, then the javac on PATH, then any installed JDK.
func findJDK(r Release) (jdk, error) {
	homes := []string{os.Getenv("JAVA_HOME")}
	if onPath, err := exec.LookPath("javac"); err == nil {
		if javac, err := filepath.EvalSymlinks(onPath); err == nil {
			homes = append(homes, filepath.Dir(filepath.Dir(javac)))
		}
	}
	for _, home := range append(homes, glob("/usr/lib/jvm/*")...) {
		build, err := os.ReadFile(filepath.Join(home, "release"))
		match := javaVersion.FindSubmatch(build)
		if home == "" || err != nil || match == nil {
			continue
		}
		version, _ := strconv.Atoi(string(match[1])) // The pattern matches only digits.
		kit := jdk{home, version, string(build)}
		if exists(kit.tool("jlink")) && version >= r.oldestJDK() && version <= newestJava {
			return kit, nil
		}
	}
	return jdk{}, fmt.Errorf("no JDK of version %d to %d found: install one (apt-get install openjdk-%[1]d-jdk-headless), or set JAVA_HOME",
		r.oldestJDK(), newestJava)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// RunTool runs a tool, such as javac, of the JDK that [Release.Install] uses.
func RunTool(ctx context.Context, tool string, args ...string) error {
	kit, err := findJDK(Default)
	if err != nil {
		return err
	}
	return kit.run(ctx, kit.tool(tool), args...)
}

func (j jdk) tool(name string) string { return filepath.Join(j.home, "bin", name) }

// run runs a program that needs Java, and shows the end of its output if it fails.
func (j jdk) run(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "JAVA_HOME="+j.home)
	// If we are killed, it must not write on in the cache.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig fires when the starting thread ends
	defer runtime.UnlockOSThread()
	return runQuietly(filepath.Base(program), cmd)
}

// runQuietly runs a command, and puts the end of its output in the error if it fails.
func runQuietly(name string, cmd *exec.Cmd) error {
	const shownBytes = 4000
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, out[max(0, len(out)-shownBytes):])
	}
	return nil
}

// modules are Java SE, and those parts of a JDK that Storm and ordinary libraries use.
// Newer JDKs have merged some of them into java.base.
const modules = "java.se,jdk.unsupported,jdk.management,jdk.security.auth,jdk.security.jgss,jdk.crypto.ec,jdk.zipfs," +
	"jdk.charsets,jdk.localedata,jdk.naming.dns,jdk.net,jdk.httpserver,jdk.random,jdk.dynalink,jdk.xml.dom"

// makeRuntime makes the image's Java runtime in a new folder.
func (j jdk) makeRuntime(ctx context.Context, dir string, say func(string)) error {
	if j.canLink(ctx) {
		return j.link(ctx, dir)
	}
	say(fmt.Sprintf("The JDK in %s has no jmods, so the image gets all of its runtime; "+
		"for a smaller one, install them (Fedora's java-%d-openjdk-jmods)", j.home, j.version))
	for _, part := range []string{"bin/java", "conf", "lib", "release"} {
		if err := copyRuntime(filepath.Join(j.home, part), filepath.Join(dir, part)); err != nil {
			return err
		}
	}
	return nil
}

// canLink reports whether jlink has modules to work from. From Java 24, a JDK can be built to need no jmods.
func (j jdk) canLink(ctx context.Context) bool {
	if exists(filepath.Join(j.home, "jmods", "java.base.jmod")) {
		return true
	}
	help, _ := exec.CommandContext(ctx, j.tool("jlink"), "-J-Duser.language=en", "--help").Output() // A jlink that fails cannot link.
	return bytes.Contains(help, []byte("Linking from run-time image enabled"))
}

// link makes a runtime of those of our modules that the JDK has. It lists them as lines of NAME@VERSION.
func (j jdk) link(ctx context.Context, dir string) error {
	listing, err := exec.CommandContext(ctx, j.tool("java"), "--list-modules").Output()
	if err != nil {
		return fmt.Errorf("%s --list-modules: %w", j.tool("java"), err)
	}
	lacks := func(module string) bool { return !strings.Contains("\n"+string(listing), "\n"+module+"@") }
	present := strings.Join(slices.DeleteFunc(strings.Split(modules, ","), lacks), ",")
	return j.run(ctx, j.tool("jlink"), "--add-modules", present, "--no-header-files", "--no-man-pages", "--output", dir)
}

// copyRuntime copies a file or a folder, but for sources and class-data archives.
// It follows links, as distributions keep parts of a JDK under /etc.
func copyRuntime(from, to string) error {
	info, err := os.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist), slices.Contains([]string{".zip", ".sym", ".jsa"}, filepath.Ext(from)):
		return nil // a link may lead to a package that is not installed
	case err != nil:
		return err
	case !info.IsDir():
		content, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o755))
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		err = errors.Join(err, copyRuntime(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}
