package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/reports"
	"fogstorm/reports/record"
)

// withoutEngine runs emulate where the cache cannot be made, so that it ends just as it would first touch Docker.
func withoutEngine(t *testing.T, status int, want string, args ...string) {
	t.Helper()
	t.Setenv("FOGSTORM_CACHE", filepath.Join(os.DevNull, "cache"))
	var out bytes.Buffer
	if got := Main(append([]string{"emulate"}, args...), &out, &out); got != status || !strings.Contains(out.String(), want) {
		t.Errorf("emulate %s ends with %d, want %d and %q:\n%s", args, got, status, want, &out)
	}
}

func amend(t *testing.T, dir string, change func(*record.Run) error) {
	t.Helper()
	r, err := record.Load(dir)
	if err == nil {
		err = errors.Join(change(r), reports.Save(r))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func inFolderWithPair(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("pair.yaml", []byte(pair), 0o644); err != nil {
		t.Fatal(err)
	}
}

func finished(r *record.Run) error {
	r.Finished = true
	return nil
}

func TestResumeOfOneRun(t *testing.T) {
	inFolderWithPair(t)
	const again = "To run the trials that are missing: fogstorm emulate --resume 'my run'\n"
	withoutEngine(t, exitFailed, again, "pair.yaml", "--out", "my run")
	withoutEngine(t, exitBadInput, "has not finished", "pair.yaml", "--out", "my run")
	if err := os.Remove("pair.yaml"); err != nil {
		t.Fatal(err)
	}
	withoutEngine(t, exitFailed, again, "--resume", "my run")

	for _, flag := range []string{"--placements=default", "--repeats=2", "--duration=5s", "--seed=2", "--vary=cpu=1", "--out=other"} {
		withoutEngine(t, exitBadInput, "cannot go with --resume", "--resume", "my run", flag)
	}
	withoutEngine(t, exitBadInput, "leave out diamond", "diamond", "--resume", "my run")
	withoutEngine(t, exitBadInput, "no such file", "--resume", "nowhere")
	withoutEngine(t, exitBadInput, "has no run.json", "--resume", ".")

	release, err := record.Folder("my run").Lock()
	if err != nil {
		t.Fatal(err)
	}
	withoutEngine(t, exitBadInput, "is in use", "--resume", "my run")
	release()

	amend(t, "my run", func(r *record.Run) error {
		return reports.AddTrial(r, record.Trial{Placement: "equal-split", Repeat: 1, Status: record.Void})
	})
	withoutEngine(t, exitBadInput, "leave out --attach", "--resume", "my run", "--attach", "localhost")
	amend(t, "my run", func(r *record.Run) error {
		r.Attached = &record.Attached{Address: "stack"}
		return nil
	})
	withoutEngine(t, exitBadInput, "add --attach stack", "--resume", "my run")

	amend(t, "my run", finished)
	withoutEngine(t, exitDone, "is finished", "--resume", "my run")
	amend(t, "my run", func(r *record.Run) error {
		r.Gate = &record.Gate{}
		return nil
	})
	withoutEngine(t, exitBadInput, "is a validation", "--resume", "my run")
}

func TestResumeOfASweep(t *testing.T) {
	inFolderWithPair(t)
	withoutEngine(t, exitFailed, "--resume sweep\n", "pair.yaml", "--vary", "delay=1,3", "--out", "sweep")
	amend(t, "sweep/01-delay-1", finished)
	withoutEngine(t, exitFailed, "--resume sweep\n", "--resume", "sweep")

	release, err := record.Folder("sweep/02-delay-3").Lock()
	if err != nil {
		t.Fatal(err)
	}
	withoutEngine(t, exitBadInput, "02-delay-3 is in use", "--resume", "sweep")
	release()

	amend(t, "sweep/02-delay-3", finished)
	if err := os.Remove("sweep/report.html"); err != nil {
		t.Fatal(err)
	}
	withoutEngine(t, exitDone, "is finished", "--resume", "sweep")
	if page, err := os.ReadFile("sweep/report.html"); !bytes.Contains(page, []byte("delay=3")) {
		t.Errorf("the sweep's report lacks its last value (%v)", err)
	}

	// It must not pass for a shorter sweep.
	if err := os.RemoveAll("sweep/02-delay-3"); err != nil {
		t.Fatal(err)
	}
	withoutEngine(t, exitBadInput, "02-delay-3: no such file", "--resume", "sweep")
	if err := os.Remove("sweep/sweep.json"); err != nil {
		t.Fatal(err)
	}
	withoutEngine(t, exitBadInput, "cut off before it had saved its inputs", "--resume", "sweep")
}
