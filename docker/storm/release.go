package storm

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Release is a release of Apache Storm.
type Release struct {
	Version string // as Maven knows it
	java    int    // the version of Java for which it is compiled
}

// releasesFile is also in the plug-in's jar, where the class Support reads it.
const releasesFile = "fogstorm/plan/releases.txt"

//go:embed plugin/fogstorm/plan/releases.txt
var releasesText string

// Tried has one release of each series that fogstorm runs, oldest first. A series is all that share two numbers, such as 2.6.
var Tried = parseReleases(releasesText)

// Default is the release that runs unless the scenario or its jar names another.
var Default = Release{Version: "2.8.3", java: 17}

func parseReleases(text string) (releases []Release) {
	for line := range strings.Lines(text) {
		var r Release
		if _, err := fmt.Sscanf(line, "%s %d", &r.Version, &r.java); err == nil && plainVersion.MatchString(r.Version) {
			releases = append(releases, r)
		}
	}
	return releases
}

var (
	plainVersion  = regexp.MustCompile(`^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}$`)
	seriesAlone   = regexp.MustCompile(`^\d+\.\d+$`)
	versionPrefix = regexp.MustCompile(`^\d+(\.\d+){0,2}`)
)

// numbers returns the three numbers with which a version starts. Those that it lacks are 0.
func numbers(version string) []int {
	parts := make([]int, 3)
	for i, text := range strings.Split(versionPrefix.FindString(version), ".") {
		parts[i], _ = strconv.Atoi(text)
	}
	return parts
}

// CompareVersions orders two versions by their numbers.
func CompareVersions(a, b string) int { return slices.Compare(numbers(a), numbers(b)) }

func compareSeries(a, b string) int { return slices.Compare(numbers(a)[:2], numbers(b)[:2]) }

// Series returns the first two numbers of the release's version.
func (r Release) Series() string { return r.Version[:strings.LastIndex(r.Version, ".")] }

// KnownSeries names the range of the series that fogstorm runs, as in "2.4 to 2.8".
func KnownSeries() string { return Tried[0].Series() + " to " + Tried[len(Tried)-1].Series() }

// Find returns the release with a version such as 2.6.2, or the one that has been tried of a series such as 2.6.
func Find(version string) (Release, error) {
	if !plainVersion.MatchString(version) && !seriesAlone.MatchString(version) {
		return Release{}, fmt.Errorf("%q is not a release of Storm; write it like %s", version, Default.Version)
	}
	r := Nearest(version)
	if !r.SameSeries(version) {
		return Release{}, fmt.Errorf("fogstorm runs Storm %s, and not %s; the nearest is %s", KnownSeries(), version, r.Version)
	}
	return r, nil
}

// Nearest returns the release on which a job that was built for a version is most likely to run.
// For a snapshot or a vendor's build, which Maven Central lacks, that is the one that has been tried of its series.
func Nearest(version string) Release {
	i, found := slices.BinarySearchFunc(Tried, version, func(r Release, version string) int { return compareSeries(r.Version, version) })
	r := Tried[min(i, len(Tried)-1)]
	if found && plainVersion.MatchString(version) {
		r.Version = version
	}
	return r
}

// alternative returns a release to suggest if this one cannot be had.
func (r Release) alternative() Release {
	if tried := Nearest(r.Series()); tried != r {
		return tried
	}
	return Default
}

// SameSeries reports whether a version is of the release's series.
func (r Release) SameSeries(version string) bool { return compareSeries(r.Version, version) == 0 }

// OrDefault returns Default for the zero Release.
func (r Release) OrDefault() Release { return cmp.Or(r, Default) }

// Installed returns the release in a folder that [Release.Install] made.
func Installed(home string) Release {
	const prefix = "storm-client-"
	for _, jar := range glob(home, workerLib, prefix+"*.jar") {
		return Nearest(strings.TrimSuffix(strings.TrimPrefix(filepath.Base(jar), prefix), ".jar"))
	}
	return Release{}
}

// ourJava is the version of Java in which the testbed is written. It is also the first that refuses reflection into its own classes.
const ourJava = 17

// oldestJDK returns the least version of Java that runs both the release and our own classes.
func (r Release) oldestJDK() int { return max(r.java, ourJava) }

// openPackages are those of java.base into which Kryo and the common libraries reach.
const openPackages = "java.io java.lang java.lang.invoke java.lang.reflect java.math java.net java.nio java.text java.time " +
	"java.util java.util.concurrent java.util.concurrent.atomic java.util.concurrent.locks java.util.regex sun.nio.ch sun.util.calendar"

// olderJavaOptions let a release that is made for Java 8 or 11, and its jobs, use reflection as they can there.
func (r Release) olderJavaOptions() (options []string) {
	if r.OrDefault().java >= ourJava {
		return nil
	}
	for name := range strings.FieldsSeq(openPackages) {
		options = append(options, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	return options
}
