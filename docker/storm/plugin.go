package storm

import (
	"fmt"
	"os"
	"path/filepath"
)

// PluginJar is the name of the jar that enforces plans.
const PluginJar = "fogstorm-plugin.jar"

// Plugin returns that jar from a folder that Install made.
func Plugin(home string) ([]byte, error) {
	jars, _ := filepath.Glob(filepath.Join(home, "lib*", PluginJar)) // fails only on a bad pattern
	if len(jars) == 0 {
		return nil, fmt.Errorf("%s has no %s; remove that folder, and run again", home, PluginJar)
	}
	return os.ReadFile(jars[0])
}

// javacPasses returns the release and the files for each run of javac on the sources of one jar. The plug-in is Java 11.
// The classes that Nimbus loads at its start are compiled again for Java 8, so that it starts there too.
func javacPasses(src, part string) [][]string {
	pass := func(release string, patterns ...string) []string {
		args := []string{"--release", release}
		for _, pattern := range patterns {
			files, _ := filepath.Glob(filepath.Join(src, part, "fogstorm", pattern+".java")) // fails only on a bad pattern
			args = append(args, files...)
		}
		return args
	}
	if part != "plugin" {
		return [][]string{pass("17", "*/*")}
	}
	return [][]string{pass("11", "*/*"), pass("8", "plan/*PlanScheduler", "plan/PlanValidator", "plan/Others", "plan/Support")}
}
