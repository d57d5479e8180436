package scenario

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/testbed/jar"
	"fogstorm/workloads"
)

func pomOf(group, rest string) string {
	return `<?xml version="1.0" encoding="ISO-8859-1"?><project xmlns="http://maven.apache.org/POM/4.0.0"><name>M` + "\xfc" +
		`ller</name><groupId>` + group + "</groupId>" + rest + "</project>"
}

func needing(artifact, version string) string {
	return "<dependencies><dependency><groupId>org.apache.storm</groupId><artifactId>" + artifact + "</artifactId><version>" +
		version + "</version></dependency></dependencies>"
}

// loadWithPoms reads a scenario whose jar has these poms, as if its main had been run.
func loadWithPoms(t *testing.T, run string, poms ...string) *Scenario {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for i, pom := range poms {
		entry, _ := archive.Create(fmt.Sprintf("META-INF/maven/group/artifact%d/pom.xml", i))
		fmt.Fprint(entry, pom)
	}
	dir := t.TempDir()
	if err := errors.Join(archive.Close(), os.WriteFile(filepath.Join(dir, "job.jar"), content.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	text := []byte("import: {jar: job.jar, main: com.example.Job}\ndevices: [{name: a, cpu: 1, memory: 1GiB}]\n" +
		"operators: [{name: in, at: a}]\n" + run)
	_, err := Parse(filepath.Join(dir, "job.yaml"), text)
	unseen, ok := errors.AsType[*jar.Unseen](err)
	if !ok {
		t.Fatal(err)
	}
	err = unseen.Job.Remember(&jar.Submission{Topology: workloads.Topology{Components: []workloads.Component{
		{Name: "in", Spout: true, Parallelism: 1, Streams: map[string][]string{"default": {"n"}}},
		{Name: "out", Parallelism: 1, Inputs: []workloads.Edge{{From: "in", Stream: "default", Grouping: workloads.ShuffleGrouping}}},
	}}})
	s, errParse := Parse(filepath.Join(dir, "job.yaml"), text)
	if err := errors.Join(err, errParse); err != nil {
		t.Fatal(err)
	}
	same(t, "the release on which the main ran", unseen.Job.Storm.Version, s.Run.Storm.Version)
	return s
}

func TestAJarRunsOnTheStormThatItWasBuiltFor(t *testing.T) {
	byProperty := pomOf("com.example", "<properties><a>${b}</a><b> 2.5.0 </b></properties>"+needing("storm-client", "${a}"))
	inherited := pomOf("com.example", needing("storm-client", "${storm.version}"))
	module := pomOf("org.apache.storm", "<parent><groupId>org.apache.storm</groupId><version>2.6.2</version></parent>")
	forStorm1 := pomOf("org.library", needing("storm-core", "1.0.1"))
	endless := pomOf("com.example", "<properties><a>${a}${a}</a></properties>"+needing("storm-client", "${a}"))
	for name, c := range map[string]struct {
		run, want, warning string
		poms               []string
	}{
		"no pom":                {want: "2.8.3"},
		"no version":            {want: "2.8.3", poms: []string{inherited, endless, "<project"}},
		"its own pom first":     {want: "2.5.0", poms: []string{module, byProperty}},
		"the newest of others":  {want: "2.6.2", poms: []string{inherited, forStorm1, module}},
		"Storm 1":               {want: "2.4.0", poms: []string{forStorm1}, warning: "built for Storm 1.0.1, and runs on 2.4.0"},
		"the scenario's before": {want: "2.7.1", poms: []string{forStorm1}, run: "run: {storm: 2.7}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := loadWithPoms(t, c.run, c.poms...)
			same(t, "release", s.Run.Storm.Version, c.want)
			if warnings := strings.Join(s.fileWarnings, "\n"); !strings.Contains(warnings, c.warning) ||
				c.warning == "" && strings.Contains(warnings, "built for") {
				t.Errorf("the warnings are %q, want %q", warnings, c.warning)
			}
		})
	}
}

func TestAKeptScenarioKeepsItsStorm(t *testing.T) {
	dir := t.TempDir()
	kept, err := loadWithPoms(t, "run: {storm: 2.8.3}", pomOf("com.example", needing("storm-client", "2.5.0"))).KeepInputs(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	withKey := func(key string) (*Scenario, error) {
		return Parse(filepath.Join(dir, "scenario.yaml"), bytes.Replace(kept.Resolved(), []byte(`, storm: "2.8.3"`), []byte(key), 1))
	}
	for _, key := range []string{", storm: 2.8.3", ""} { // The first release of fogstorm wrote no such key.
		if s, err := withKey(key); err != nil || s.Run.Storm.Version != "2.8.3" {
			t.Errorf("with %q, it has another release, or the error %v", key, err)
		}
	}
	if _, err := withKey(", storm: 2.4.0"); !errors.As(err, new(*jar.Unseen)) {
		t.Errorf("on another release the main must run again, but the error is %v", err)
	}
}
