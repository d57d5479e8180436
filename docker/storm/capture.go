package storm

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Captured is the file in which the command of Capture leaves a JSON object:
// the "submission", or the "cause" and "trace" of a failure.
const Captured = Work + "/captured.json"

// Capture returns the command that runs a job's main as "storm jar" would, in a
// container of the image with that home, but only records what it submits.
// The jars are paths in the container.
func Capture(home string, jars []string, main string, args []string, limit time.Duration) []string {
	classPath := strings.Join(append([]string{Worker.classPath(home)}, JobClassPath(jars)...), ":")
	command := slices.Concat([]string{java, Worker.classData(home, "main")}, plumbingOptions("main", "localhost"), strings.Fields(frugalJVM),
		[]string{"-XX:MaxRAMPercentage=75", "-Dstorm.jar=" + jars[0], "-cp", classPath, "fogstorm.capture.Capture"})
	for _, arg := range append([]string{Captured, fmt.Sprintf("%.0f", limit.Seconds()), main}, args...) {
		command = append(command, url.QueryEscape(arg))
	}
	return command
}

// CaptureVersion changes with the code that records a job's submission, and with Storm.
func CaptureVersion() string {
	sum := sha256.New()
	files, _ := fs.Glob(sources, "testbed/fogstorm/capture/*") // fails only on a bad pattern
	for _, file := range files {
		text, _ := sources.ReadFile(file) // embedded, so it is there
		sum.Write(text)
	}
	return fmt.Sprintf("%s-%x", Version, sum.Sum(nil)[:8])
}
