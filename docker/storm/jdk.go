package storm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
)

// Storm 2.8.3 needs Java 17. No later Java than 25 has been tried.
const oldestJava, newestJava = 17, 25

var javaVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="(\d+)`)

// A jdk is a Java development kit on this machine.
type jdk struct {
	home    string
	version int
	release []byte // its "release" file, which names the exact build
}

// findJDK prefers JAVA_HOME, then the javac on PATH, then any installed JDK.
func findJDK() (jdk, error) {
	homes := []string{os.Getenv("JAVA_HOME")}
	if javac, err := exec.LookPath("javac"); err == nil {
		if javac, err = filepath.EvalSymlinks(javac); err == nil {
			homes = append(homes, filepath.Dir(filepath.Dir(javac)))
		}
	}
	installed, _ := filepath.Glob("/usr/lib/jvm/*") // fails only on a bad pattern
	for _, home := range append(homes, installed...) {
		release, err := os.ReadFile(filepath.Join(home, "release"))
		match := javaVersion.FindSubmatch(release)
		if home == "" || err != nil || match == nil {
			continue
		}
		version, _ := strconv.Atoi(string(match[1]))
		if _, err := os.Stat(filepath.Join(home, "bin", "jlink")); err == nil && version >= oldestJava && version <= newestJava {
			return jdk{home, version, release}, nil
		}
	}
	return jdk{}, fmt.Errorf("no JDK of version %d to %d found: install one (apt-get install openjdk-17-jdk-headless), or set JAVA_HOME",
		oldestJava, newestJava)
}

// RunTool runs a tool, such as javac, of the JDK that Install uses.
func RunTool(ctx context.Context, tool string, args ...string) error {
	kit, err := findJDK()
	if err != nil {
		return err
	}
	return kit.run(ctx, tool, args...)
}

// run runs one of the JDK's tools.
func (j jdk) run(ctx context.Context, tool string, args ...string) error {
	return j.exec(ctx, j.tool(tool), args...)
}

func (j jdk) tool(name string) string { return filepath.Join(j.home, "bin", name) }

// exec runs a program that needs Java, and shows the end of its output if it fails.
func (j jdk) exec(ctx context.Context, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "JAVA_HOME="+j.home)
	// If we are killed, it must not write on while the next run builds in the same folder.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig fires when the starting thread ends
	defer runtime.UnlockOSThread()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, out[max(0, len(out)-4000):])
	}
	return nil
}
