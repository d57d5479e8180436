package storm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// classID is the number that newer JVMs put after a class; it differs between lists.
var classID = regexp.MustCompile(` id: \d+$`)

// LoadedClasses returns the lines of the class lists of this container's JVMs of that kind.
func (k JVM) LoadedClasses() ([]string, error) {
	files, _ := filepath.Glob(k.classList("*")) // fails only on a bad pattern
	var classes []string
	for _, file := range files {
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
	out, err := exec.CommandContext(ctx, java, "-Xshare:dump", "-Xmx256m", "-XX:SharedClassListFile="+listFile,
		"-XX:SharedArchiveFile="+archive, "-cp", k.classPath(Home)).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("java -Xshare:dump: %w\n%s", err, out[max(0, len(out)-2000):])
	}
	return os.ReadFile(archive)
}
