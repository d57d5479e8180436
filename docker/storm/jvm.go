package storm

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The folders of jars in Home. The first two are as in a Storm release.
const (
	workerLib = "lib-worker" // storm-client, its dependencies and our jars
	daemonLib = "lib"        // what only Nimbus and the Supervisor need
	fluxLib   = "lib-flux"   // Flux and its wrappers, which users' jars often lack
)

// Locale is the variable with which a JVM reads names of files as UTF-8.
const Locale = "LC_ALL=C.UTF-8"

// A JVM is a kind of Java process, with a class path and a class-data archive of its own.
type JVM string

// The kinds of JVM. A daemon has a worker's jars and more.
const (
	Worker JVM = "worker"
	Daemon JVM = "daemon"
)

// Archive returns the path of the class-data archive in a home.
func (k JVM) Archive(home string) string { return filepath.Join(home, string(k)+".jsa") }

// Archived reports whether a home has the archive. Without it, every JVM lists
// the classes that it loads.
func (k JVM) Archived(home string) bool { return exists(k.Archive(home)) }

func (k JVM) classList(role string) string { return Work + "/" + role + "." + string(k) + "-classes" }

// classData returns the option with which a JVM uses the archive, or helps to make it.
// The caller can read the container's Home at home.
func (k JVM) classData(home, role string) string {
	if !k.Archived(home) {
		return "-XX:DumpLoadedClassList=" + k.classList(role)
	}
	return "-XX:SharedArchiveFile=" + k.Archive(Home)
}

// jars lists the jars that the JVM has in a home, as their paths will be once that is moved to root.
// They are in the same order every time, as the archive requires.
func (k JVM) jars(home, root string) (jars []string) {
	libs := []string{workerLib}
	if k == Daemon {
		libs = append(libs, daemonLib)
	}
	for _, lib := range libs {
		entries, _ := os.ReadDir(filepath.Join(home, lib)) // Install has made the folder.
		for _, entry := range entries {
			jars = append(jars, filepath.Join(root, lib, entry.Name()))
		}
	}
	return jars
}

// classPath returns the JVM's class path in a container whose Home the caller can read at home.
func (k JVM) classPath(home string) string { return strings.Join(k.jars(home, Home), ":") }

// JobClassPath returns what follows Storm's own jars on the class path of a job with these.
func JobClassPath(jars []string) []string {
	return append(slices.Clip(jars), Home+"/"+fluxLib+"/*")
}

// classID is the number that newer JVMs put after a class; it differs between lists.
var classID = regexp.MustCompile(` id: \d+$`)

// LoadedClasses returns the lines of the class lists of this container's JVMs of that kind.
func (k JVM) LoadedClasses() ([]string, error) {
	var classes []string
	for _, file := range glob(k.classList("*")) {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			// Skip a line still being written, and classes from outside the class path.
			if line, whole := strings.CutSuffix(line, "\n"); whole && !strings.Contains(line, " source: ") {
				classes = append(classes, classID.ReplaceAllString(line, ""))
			}
		}
	}
	return classes, nil
}

// DumpArchive returns a class-data archive of the classes. A JVM that maps it
// need not read, parse and verify them, which is most of the work of starting.
// It must be made in a container, as it records the jars' paths and dates.
func (k JVM) DumpArchive(ctx context.Context, classes []string) ([]byte, error) {
	var list strings.Builder
	seen := map[string]bool{}
	for _, class := range classes {
		if !seen[class] {
			seen[class] = true
			list.WriteString(class + "\n")
		}
	}
	listFile, archive := Work+"/archive.list", Work+"/classes.jsa"
	if err := os.WriteFile(listFile, []byte(list.String()), 0o644); err != nil {
		return nil, err
	}
	dump := exec.CommandContext(ctx, java, "-Xshare:dump", "-Xmx256m", "-XX:SharedClassListFile="+listFile,
		"-XX:SharedArchiveFile="+archive, "-cp", k.classPath(Home))
	if err := runQuietly("java -Xshare:dump", dump); err != nil {
		return nil, err
	}
	return os.ReadFile(archive)
}
