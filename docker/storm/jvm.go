package storm

import (
	"os"
	"path/filepath"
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

// A daemon has a worker's jars and more.
const (
	Worker JVM = "worker"
	Daemon JVM = "daemon"
)

// Archive returns the path of the class-data archive in a home.
func (k JVM) Archive(home string) string { return filepath.Join(home, string(k)+".jsa") }

// Archived reports whether a home has the archive. Without it, every JVM lists
// the classes that it loads.
func (k JVM) Archived(home string) bool {
	_, err := os.Stat(k.Archive(home))
	return err == nil
}

func (k JVM) classList(role string) string { return Work + "/" + role + "." + string(k) + "-classes" }

// classData returns the option with which a JVM uses the archive, or helps to make it.
// It is for a container whose Home can be read at home.
func (k JVM) classData(home, role string) string {
	if !k.Archived(home) {
		return "-XX:DumpLoadedClassList=" + k.classList(role)
	}
	return "-XX:SharedArchiveFile=" + k.Archive(Home)
}

// classPath has the same jars in the same order every time, as the archive requires.
func (k JVM) classPath(home string) string {
	libs := []string{workerLib}
	if k == Daemon {
		libs = append(libs, daemonLib)
	}
	jars := jarsIn(home, libs...)
	for i, jar := range jars {
		jars[i] = filepath.Join(Home, filepath.Base(filepath.Dir(jar)), filepath.Base(jar))
	}
	return strings.Join(jars, ":")
}

// JobClassPath returns what follows Storm's own jars on the class path of a job with these.
func JobClassPath(jars []string) []string {
	return append(slices.Clip(jars), Home+"/"+fluxLib+"/*")
}

// jarsIn lists the jars of a home's folders, each folder's sorted by name.
func jarsIn(home string, libs ...string) []string {
	var jars []string
	for _, lib := range libs {
		entries, _ := os.ReadDir(filepath.Join(home, lib)) // Install has made it
		for _, entry := range entries {
			jars = append(jars, filepath.Join(home, lib, entry.Name()))
		}
	}
	return jars
}
