package scenario

import (
	"cmp"
	"strconv"

	"gopkg.in/yaml.v3"

	"fogstorm/docker/storm"
	"fogstorm/workloads/input/yamlnode"
)

// firstStorm ran every job whose kept submission names no release.
const firstStorm = "2.8.3"

var stormRelease = codec[storm.Release]{
	schema: textSchema,
	write:  func(r storm.Release) string { return strconv.Quote(r.Version) },
	read: func(r *reader, n *yaml.Node, key string) (storm.Release, bool) {
		version, ok := r.Scalar(n, key)
		if !ok {
			return storm.Release{}, false
		}
		release, err := storm.Find(version)
		return release, r.accept(n, err)
	},
}

// askedRelease returns the one that run.storm names, or zero. The job's main needs it before readRun, which tells of any mistake.
func askedRelease(top section) (release storm.Release) {
	if n := yamlnode.Lookup(top.Get("run"), "storm"); n != nil {
		release, _ = storm.Find(n.Value)
	}
	return release
}

// releaseOfJar returns the release for a job whose scenario names none: the one on which a run has
// captured it, or else the one for which it was built. kept may be nil.
func releaseOfJar(s section, t *Topology, kept *submissionFile) storm.Release {
	if kept != nil {
		return kept.release()
	}
	version := t.Job.BuiltFor()
	release := storm.Nearest(cmp.Or(version, storm.Default.Version))
	if version != "" && !release.SameSeries(version) {
		s.r.warnAt(s.Get("jar"), "the job was built for Storm %s, and runs on %s, the nearest that fogstorm has; "+
			"name your cluster's release in run.storm", version, release.Version)
	}
	return release
}

func (f *submissionFile) release() storm.Release { return storm.Nearest(cmp.Or(f.Storm, firstStorm)) }
