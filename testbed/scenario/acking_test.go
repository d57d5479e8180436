package scenario

import (
	"strings"
	"testing"
)

func TestADescribedJobAcksOnlyIfAsked(t *testing.T) {
	t.Parallel()
	const job = jobFleet + "operators: [{name: in, at: gw, rate: 5/s}, {name: out, inputs: [in]}]\n"
	same(t, "acking by default", resolvedAlike(t, parse(t, job)).Job.Acking, false)
	same(t, "acking", resolvedAlike(t, parse(t, job+"acking: true\n")).Job.Acking, true)
	wantMistakes(t, job+"acking: 2\n", "4: neither true nor false")
}

func TestAnImportedJobAcksAsItsSettingsSay(t *testing.T) {
	inProject(t)
	for _, c := range []struct {
		setting string
		acking  bool
		ackers  int
	}{{"topology.debug: false", true, 0}, {"topology.acker.executors: 0", false, 0}, {"topology.acker.executors: 3", true, 3}} {
		for kind, s := range map[string]*Scenario{
			"Flux": fluxJob(t, "className: a.It", "config: {"+c.setting+"}\n", "work: 1ms"),
			"jar":  mustParseJob(t, "{jar: job.jar, main: a.Job, conf: {"+c.setting+"}}", ownSpout),
		} {
			if s.Job.Acking != c.acking || s.Job.Ackers != c.ackers {
				t.Errorf("%s with %s: acking %t, with %d ackers", kind, c.setting, s.Job.Acking, s.Job.Ackers)
			}
		}
	}
	const imports = "{jar: job.jar, main: a.Job}"
	if _, err := parseJob(t, imports+"\nacking: true", ownSpout); err != nil {
		t.Errorf("repeating the job's setting gave %v", err)
	}
	if _, err := parseJob(t, imports+"\nacking: false", ownSpout); err == nil || !strings.Contains(err.Error(), "s.yaml:2: acking is false") {
		t.Errorf("contradicting the job's setting gave %v", err)
	}
}

func TestAStandInsAnchorsCanOnlyBeTurnedOff(t *testing.T) {
	inProject(t)
	same(t, "anchors", operatorNamed(fluxJob(t, "className: a.It", "", "anchors: 0"), "it").Anchors, new(0.0))
	if _, err := parseJob(t, "{flux: job.yaml}", standInSpout+", {name: it, anchors: 2}"); err == nil || !strings.Contains(err.Error(), "can only be 0") {
		t.Errorf("two anchors of a stand-in gave %v", err)
	}
}
