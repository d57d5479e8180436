package study

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/reports"
	"fogstorm/testbed/slowtest"
)

// listener is a Progress that passes on the steps.
type listener func(step string)

func (l listener) Step(text string) { l(text) }
func (listener) Note(string)        {}
func (listener) Trials(int, int)    {}

func quick(t *testing.T, problems int, placements ...string) Options {
	return Options{Seed: 3, Problems: problems, Effort: 0.002, TimeLimit: 200 * time.Millisecond, Placements: placements, Dir: t.TempDir()}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func do(name string, opts Options) *reports.Findings {
	return must(must(Prepare(name, opts)).Do(context.Background(), listener(func(string) {})))
}

func read(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

// results returns the rows of results.csv, without the heading and the seconds.
func results(dir string) [][]string {
	rows := must(csv.NewReader(strings.NewReader(read(dir, "results.csv"))).ReadAll())[1:]
	for i, row := range rows {
		rows[i] = row[:len(row)-1]
	}
	return rows
}

func savedProblems(dir string) map[string]*planner.Problem {
	problems := map[string]*planner.Problem{}
	for _, file := range must(filepath.Glob(filepath.Join(dir, "problems", "*.jsonl"))) {
		for line := range strings.Lines(read("", file)) {
			p := new(planner.Problem)
			must(p, json.Unmarshal([]byte(line), p))
			problems[p.Name] = p
		}
	}
	return problems
}

func TestEveryStudyFillsItsTablesAndCharts(t *testing.T) {
	slowtest.SkipUnderRace(t)
	opts := quick(t, 2)
	found := do("all", opts)
	if len(found.Studies) != len(All()) {
		t.Fatalf("%d studies ran, want %d", len(found.Studies), len(All()))
	}
	for _, s := range found.Studies {
		if charts := must(filepath.Glob(filepath.Join(opts.Dir, "charts", s.Name+"-*.svg"))); len(charts) == 0 {
			t.Errorf("%s saved no chart", s.Name)
		}
		for _, r := range s.Tables[0].Rows {
			if len(r.Cells) != len(s.Tables[0].Columns) || slices.ContainsFunc(r.Cells, func(e reports.Estimate) bool { return !e.Value.Finite() }) {
				t.Errorf("%s: row %v does not fill the columns %q", s.Name, r, s.Tables[0].Columns)
			}
		}
	}
	if strings.Contains(read(opts.Dir, "report.html"), "NaN") {
		t.Error("the page shows NaN")
	}
}

func TestOnlyTheSeedDecides(t *testing.T) {
	slowtest.SkipUnderRace(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	run := func(cores int, seed uint64) ([][]string, string) {
		runtime.GOMAXPROCS(cores)
		opts := quick(t, 3)
		opts.Seed = seed
		do("threshold", opts)
		return results(opts.Dir), read(opts.Dir, "report.html")
	}
	rows, page := run(1, 5)
	if again, samePage := run(4, 5); !reflect.DeepEqual(rows, again) || page != samePage {
		t.Error("the results depend on the number of cores")
	}
	if other, _ := run(1, 6); reflect.DeepEqual(rows, other) {
		t.Error("another seed gave the same results")
	}
}

// The folder must be enough to check the study: each row of results.csv follows
// from the saved problems, and the tables follow from the rows.
func TestTheFolderBearsOutTheTables(t *testing.T) {
	slowtest.SkipUnderRace(t)
	opts := quick(t, 2)
	found := do("wrong-costs", opts)
	problems, f := savedProblems(opts.Dir), map[string]float64{}
	for _, row := range results(opts.Dir) {
		actual, placement, told := problems[row[0]], row[1], problems[row[7]]
		if told == nil {
			told = actual
		}
		plan := must(planner.Place(context.Background(), told, placement, planner.Options{Seed: opts.Seed, Effort: opts.Effort}))
		want := must(actual.Score(plan.Shares)).F
		if got := must(strconv.ParseFloat(row[2], 64)); math.Abs(got/want-1) > 1e-8 {
			t.Errorf("%s by %s: saved F is %g, but planning again gives %g", row[0], placement, got, want)
		}
		f[row[0]+" "+placement] = want
	}
	want := 0.0
	for _, number := range []string{"001", "002"} {
		want += math.Abs(f["diamond10-costs-50-"+number+" equality"]/f["diamond10-costs-0-"+number+" equality"]-1) / 2
	}
	r := found.Studies[0].Tables[0].Rows[4]
	if got := r.Cells[0]; r.Label != "diamond10, ±50%" || want == 0 || math.Abs(float64(got.Value)-want) > 1e-9 || got.Published != 0.107 {
		t.Errorf("got %+v, want %g beside the paper's 0.107", r, want)
	}
}

func TestAFailingProgramIsCountedAndItsWordsStayText(t *testing.T) {
	slowtest.SkipUnderRace(t)
	// The program answers with saved plans, of which there are only the first problems'.
	first := quick(t, 1)
	do("threshold", first)
	plans := t.TempDir()
	for name, p := range savedProblems(first.Dir) {
		plan := must(planner.Place(context.Background(), p, baseline, planner.Options{}))
		must(0, os.WriteFile(filepath.Join(plans, name), must(json.Marshal(plan)), 0o644))
	}
	opts := quick(t, 2, `+<b>=exec:cat '`+plans+`'/$(cut -d'"' -f4)`)
	s := do("threshold", opts).Studies[0]

	if got := s.Tables[2].Rows[0].Cells[0].String(); got != "1.000 (1 of 2)" {
		t.Errorf("the program's cell is %q, want the equal split's ratio on one problem of two", got)
	}
	if len(s.Warnings) != 1 || !strings.HasPrefix(s.Warnings[0], "+<b> failed on 15 of 30 problems") {
		t.Errorf("the warnings are %q", s.Warnings)
	}
	if page := read(opts.Dir, "report.html"); strings.Contains(page, "<b>") || !strings.Contains(page, "&lt;b&gt; failed on 15") {
		t.Error("the page does not show the warning as text")
	}
	if name := results(opts.Dir)[3][1]; name != "'+<b>" {
		t.Errorf("a spreadsheet would take %q for a formula", name)
	}
}

func TestAnInterruptKeepsFinishedStudies(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	opts := quick(t, 1)
	found, err := must(Prepare("all", opts)).Do(ctx, listener(func(step string) {
		if strings.HasPrefix(step, "alpha") {
			cancel()
		}
	}))
	if err == nil || !strings.Contains(err.Error(), `interrupted during the study "alpha"`) || len(found.Studies) != 1 {
		t.Fatalf("got %d studies and error %v", len(found.Studies), err)
	}
	if page := read(opts.Dir, "report.html"); !strings.Contains(page, "Table 4") || strings.Contains(page, "Table 5") {
		t.Error("the page must hold the finished study alone")
	}
}

func TestAStudyThatCannotSaveItsProblemsGivesNoFigures(t *testing.T) {
	for _, s := range All() {
		opts := quick(t, 2)
		must(0, os.WriteFile(filepath.Join(opts.Dir, "problems"), nil, 0o644))
		found, err := must(Prepare(s.Name, opts)).Do(t.Context(), listener(func(step string) { t.Errorf("it went on to %s", step) }))
		if err == nil || len(found.Studies) > 0 {
			t.Errorf("%s gave %d studies and the error %v", s.Name, len(found.Studies), err)
		}
	}
}
