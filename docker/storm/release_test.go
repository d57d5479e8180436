package storm

import (
	"slices"
	"strings"
	"testing"
)

func TestFindTakesAnyReleaseOfAKnownSeries(t *testing.T) {
	for version, want := range map[string]Release{"2.4.0": {"2.4.0", 8}, "2.6.2": {"2.6.2", 11}, "2.6": {"2.6.4", 11}, "2.8.3": Default} {
		if got, err := Find(version); got != want || err != nil {
			t.Errorf("Find(%q) = %v, %v; want %v", version, got, err, want)
		}
	}
	for version, want := range map[string]string{
		"2.3.1": "the nearest is 2.4.0", "2.40.0": "and not 2.40.0", "99.0.0": "and not 99.0.0",
		"": "write it like", "2": "write it like", "2.8.3-SNAPSHOT": "write it like", "2.08.3": "write it like",
	} {
		if _, err := Find(version); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Find(%q) gives the error %v, want %q in it", version, err, want)
		}
	}
}

func TestNearestIsAReleaseThatMavenHas(t *testing.T) {
	newest := Tried[len(Tried)-1].Version
	for version, want := range map[string]string{"1.0.1": "2.4.0", "2.7.0": "2.7.0", "2.6.3-SNAPSHOT": "2.6.4", "99.1.0": newest} {
		if got := Nearest(version).Version; got != want {
			t.Errorf("Nearest(%q) = %s, want %s", version, got, want)
		}
	}
}

func TestOneLineAddsARelease(t *testing.T) {
	before := Tried
	t.Cleanup(func() { Tried = before })
	Tried = parseReleases(releasesText + "9.0.0 21\n")
	if !slices.IsSortedFunc(Tried, func(a, b Release) int { return CompareVersions(a.Version, b.Version) }) {
		t.Errorf("the releases are not in order: %v", Tried)
	}
	r, err := Find("9.0.1")
	if err != nil || r.oldestJDK() != 21 || r.olderJavaOptions() != nil || KnownSeries() != "2.4 to 9.0" {
		t.Errorf("found %v (%v) among %s", r, err, KnownSeries())
	}
}
