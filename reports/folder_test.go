package reports

import (
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/slowtest"
)

// seeded makes a property test try the same cases each time, unless -rapid.seed is given.
func seeded(t *testing.T) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	must(t, flag.Set("rapid.nofailfile", "true"))
}

// save writes a run as an emulation does.
func save(t *testing.T, r *record.Run, dir string) string {
	t.Helper()
	trials := r.Trials
	r.Dir, r.Trials = dir, nil
	must(t, errors.Join(r.Folder().WriteFile("scenario.yaml", nil), r.Folder().WriteFile("compose.yaml", nil), Save(r)))
	for _, trial := range trials {
		must(t, AddTrial(r, trial))
	}
	return dir
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	clone := t.TempDir()
	must(t, os.CopyFS(clone, os.DirFS(dir)))
	return clone
}

func TestAFolderGivesBackWhatWasSaved(t *testing.T) {
	slowtest.SkipUnderRace(t)
	seeded(t)
	names := rapid.OneOf(rapid.SampledFrom(hostileNames), rapid.StringMatching(`[ '",=/.\pL]{1,8}`))
	samples := rapid.Custom(func(t *rapid.T) record.Sample {
		due := record.Stamp{Host: names.Draw(t, "host"), Clock: time.Duration(rapid.Int64Range(0, 1<<61).Draw(t, "due"))}
		return record.Sample{
			Source: names.Draw(t, "source"), Device: names.Draw(t, "device"), N: rapid.IntMin(0).Draw(t, "n"),
			Outcome: rapid.SampledFrom([]record.Outcome{record.Done, record.Filtered, record.Lost}).Draw(t, "outcome"),
			Due:     due, End: record.Stamp{Host: due.Host, Clock: due.Clock + time.Duration(rapid.Int64Range(0, 1e11).Draw(t, "latency"))},
			Checked: rapid.Bool().Draw(t, "checked"), Found: model.Finding(rapid.IntRange(0, 1).Draw(t, "found")),
		}
	})
	rapid.Check(t, func(rt *rapid.T) {
		some := rapid.SliceOfNDistinct(names, 1, 3, rapid.ID)
		r := cast{names.Draw(rt, "scenario"), some.Draw(rt, "devices"), some.Draw(rt, "operators"), some.Draw(rt, "placements")}.run()
		r.Links, r.Seed = nil, rapid.Uint64().Draw(rt, "seed")
		r.Trials = r.Trials[:rapid.IntRange(1, 3).Draw(rt, "trials")]
		for i := range r.Trials {
			r.Trials[i].Status = rapid.SampledFrom([]record.Status{record.OK, record.Overloaded, record.Failed, record.Void}).Draw(rt, "status")
			r.Trials[i].Samples.List = rapid.SliceOfN(samples, 0, 6).Draw(rt, "samples")
		}
		first := r.Trials[0].Samples.List
		loaded, err := record.Load(save(t, r, t.TempDir()))
		if err != nil || !reflect.DeepEqual(loaded, r) {
			rt.Fatalf("error %v\nloaded %+v\nsaved  %+v", err, loaded, r)
		}
		if got := slices.Collect(loaded.Trials[0].Samples.All()); len(got)+len(first) > 0 && !reflect.DeepEqual(got, first) {
			rt.Fatalf("loaded the samples %+v\nsaved %+v", got, first)
		}
		if page, err := os.ReadFile(filepath.Join(r.Dir, record.PageFile)); err != nil || string(page) != written(t, "html", analysis.Summarize(loaded)) {
			rt.Fatalf("the saved page is not the one drawn again (error %v)", err)
		}
	})
}

// An edit changes a file's content. A nil one removes the file.
type edit func(string) string

func (e edit) apply(t *testing.T, path string) {
	t.Helper()
	if e == nil {
		must(t, os.RemoveAll(path))
		return
	}
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(e(string(content))), 0o644))
}

func replace(pattern, with string) edit {
	return func(s string) string { return regexp.MustCompile(pattern).ReplaceAllString(s, with) }
}

func halve(s string) string { return s[:len(s)/2] }

func TestDamagedFolders(t *testing.T) {
	slowtest.SkipUnderRace(t)
	whole := save(t, ordinary.run(), t.TempDir())
	const second = "trials/002-default"
	for _, c := range []struct {
		edits  map[string]edit
		trials int
		valid  bool
		says   string
	}{
		{map[string]edit{second + ".csv": nil}, 8, false, second + ".csv is missing"},
		{map[string]edit{second + ".json": nil}, 8, false, second + ".json is missing"},
		{map[string]edit{second + ".json": halve}, 8, false, second + ".json is damaged"},
		{map[string]edit{second + ".json": replace(`"ok"`, `"fine"`)}, 8, false, `"fine" is no status`},
		{map[string]edit{second + ".json": replace(`"default"`, `"other"`)}, 9, false, "placement other, which run.json does not list"},
		{map[string]edit{second + ".csv": replace(`(?s)sensors,gw,150,.*`, "")}, 8, false, "has 150 of its 200 readings"},
		{map[string]edit{second + ".csv": replace(`(?s)(sensors,gw,150,).*`, "$1")}, 8, false, "line 152"},
		{map[string]edit{second + ".csv": replace(`3600000000000`, "3.6E+12")}, 8, false, `line 2: due_ns cannot be "3.6E+12"`},
		{map[string]edit{second + ".csv": replace(`(?s).*`, "")}, 8, false, "line 1 is not the header"},
		{map[string]edit{second + ".csv": replace(`\n`, "\r\n"), record.RunFile: replace(`^`, "\ufeff")}, 9, true, "Valid:"},
		{map[string]edit{record.TrialsDir: nil}, 0, false, "trial 009-equality is left out"},
		{map[string]edit{record.RunFile: replace(`,\s*"009-equality"`, "")}, 9, true, "trial 009-equality is counted, though run.json does not list it"},
		{map[string]edit{record.RunFile: replace(`"009-equality"`, `"009-equality", "009-equality"`)}, 9, true, "Valid:"},
		{map[string]edit{"scenario.yaml": nil}, 9, true, "scenario.yaml is missing"},
		{map[string]edit{"compose.yaml": nil, record.SummaryFile: halve}, 9, true, "compose.yaml is missing"},
		{map[string]edit{record.RunFile: halve}, 9, false, "default is one way to place the job"},
		{map[string]edit{record.RunFile: replace(`(?s).+`, "null")}, 9, false, "run.json is damaged"},
		{map[string]edit{record.RunFile: nil, record.SummaryFile: nil}, 9, false, "run.json is missing"},
		{map[string]edit{record.RunFile: nil, second + ".json": nil}, 8, false, second + ".json is missing"},
	} {
		t.Run(c.says, func(t *testing.T) {
			dir := copyOf(t, whole)
			for name, e := range c.edits {
				e.apply(t, filepath.Join(dir, name))
			}
			r, err := record.Load(dir)
			must(t, err)
			s := analysis.Summarize(r)
			if len(r.Trials) != c.trials || s.Valid != c.valid {
				t.Errorf("%d trials, valid %v; want %d, %v", len(r.Trials), s.Valid, c.trials, c.valid)
			}
			wantAll(t, written(t, "text", s), c.says)
			wantAll(t, written(t, "html", s), "equality")
		})
	}
}

func TestDamagedValuesNeverPanic(t *testing.T) {
	slowtest.SkipUnderRace(t)
	seeded(t)
	r := troubled()
	r.Trials = r.Trials[:5]
	dir := save(t, r, t.TempDir())
	value := regexp.MustCompile(`"[^"\n]*"|\b\d[\d.]*|\[[^\[\]]*\]|\{[^{}]*\}`)
	wrong := rapid.SampledFrom([]string{"0", "-1", "1e308", "-1e308", "1e-320", "9223372036854775807", "-9223372036854775808", "null", `""`, `"gw"`, `"alert"`, "[]", "{}"})
	files := rapid.SampledFrom([]string{record.RunFile, "trials/001-lossy.json", "trials/002-default.json", "trials/002-default.csv", "trials/003-swamped.json"})
	rapid.Check(t, func(rt *rapid.T) {
		path := filepath.Join(dir, files.Draw(rt, "file"))
		content, err := os.ReadFile(path)
		must(t, err)
		defer func() { must(t, os.WriteFile(path, content, 0o644)) }()
		all := value.FindAllIndex(content, -1)
		at := rapid.SampledFrom(all).Draw(rt, "at")
		must(t, os.WriteFile(path, []byte(string(content[:at[0]])+wrong.Draw(rt, "value")+string(content[at[1]:])), 0o644))
		loaded, err := record.Load(dir)
		if err != nil && strings.Contains(err.Error(), "has format") {
			return
		}
		must(t, err)
		for _, format := range Formats() {
			if err := Write(io.Discard, format, analysis.Summarize(loaded)); err != nil {
				rt.Fatalf("%s: %v", format, err)
			}
		}
	})
}

func TestLoadAll(t *testing.T) {
	sweep := t.TempDir()
	for i, s := range sweepOf("rate=50", "rate=100") {
		s.Run.Trials = s.Run.Trials[:1]
		save(t, s.Run, filepath.Join(sweep, []string{"01-rate-50", "02-rate-100"}[i]))
	}
	must(t, errors.Join(os.Mkdir(filepath.Join(sweep, "03-rate-200"), 0o755), os.Mkdir(filepath.Join(sweep, "notes"), 0o755)))
	runs, err := record.LoadAll(sweep)
	if err != nil || len(runs) != 3 || runs[1].Setting != "rate=100" || len(runs[2].Missing) == 0 {
		t.Fatalf("a sweep with an empty step gave %v, %v", runs, err)
	}
	wantAll(t, written(t, "text", analysis.Summarize(runs[0]), analysis.Summarize(runs[1]), analysis.Summarize(runs[2])), "plant, by rate", "1 of 3 runs: 03-rate-200")

	if runs, err = record.LoadAll(filepath.Join(sweep, "01-rate-50", record.SummaryFile)); err != nil || len(runs[0].Trials) != 1 {
		t.Errorf("a summary's path gave %v, %v", runs, err)
	}
	replace(`"format": 1`, `"format": 3`).apply(t, filepath.Join(sweep, "01-rate-50", record.RunFile))
	for path, want := range map[string]string{
		"notes": "is not a run's folder", "absent": "no such file", "02-rate-100/compose.yaml": "is not a run's folder", "01-rate-50": "has format 3",
	} {
		if _, err := record.LoadAll(filepath.Join(sweep, path)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", path, err, want)
		}
	}
}
