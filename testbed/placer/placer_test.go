package placer

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/testbed/slowtest"
)

// line is a problem whose sink fits whole only on d1, which costs 3 to reach.
const line = `{"name": "p", "alpha": 1, "beta": 0, "cost": [[0, 3], [3, 0]],` +
	`"devices": [{"name": "d0", "cpu": 2, "ram": 9}, {"name": "d1", "cpu": 4, "ram": 9}],` +
	`"operators": [{"name": "in", "cpu": 1, "ram": 1, "shares": {"d0": 1}}, {"name": "out", "inputs": ["in"], "cpu": 2, "ram": 1}]}`

func read(text string) []Entry { return slices.Collect(ReadProblems("f", strings.NewReader(text))) }

func TestListKeepsACommandWhole(t *testing.T) {
	for text, want := range map[string][]string{
		"a, b,":                             {"a", "b"},
		"ann's.json,b":                      {"ann's.json", "b"},
		"a,m=exec:run --fast,b":             {"a", "m=exec:run --fast", "b"},
		`m=exec:run 'x,"y' "z,'" 1\,2,next`: {`m=exec:run 'x,"y' "z,'" 1\,2`, "next"},
	} {
		var got List
		if err := got.Set(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s splits into %q, %v; want %q", text, got, err, want)
		}
	}
	if err := new(List).Set("m=exec:run 'x,b"); err == nil {
		t.Error("a quote that is not closed is accepted")
	}
	if IsProgram("/home/a=exec:rm") {
		t.Error("an absolute path is taken for a program")
	}
}

func TestProgramsKeepBlockedLinksAndSingleOperators(t *testing.T) {
	halves := Placer{Name: "mine", Command: `echo '{"shares": {"in": {"d0": 1}, "out": {"d0": 0.5, "d1": 0.5}}}'`}
	roomy := strings.Replace(line, `"d0", "cpu": 2`, `"d0", "cpu": 9`, 1)
	for text, want := range map[string]string{
		strings.Replace(roomy, `"cost"`, `"blocked": [["d1", "d0"]], "cost"`, 1): "in on d0 cannot reach out on d1",
		strings.Replace(roomy, `"inputs"`, `"single": true, "inputs"`, 1):        "out cannot be split, and runs on 2 devices",
	} {
		entry := read(text)[0]
		if entry.Err != nil {
			t.Fatal(entry.Err)
		}
		if _, err := halves.Place(t.Context(), entry.Problem, planner.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the plan fails with %v, want %q", err, want)
		}
	}
}

func TestProgramsAreCheckedAndScored(t *testing.T) {
	slowtest.SkipUnderRace(t)
	problem := read(line)[0].Problem
	place := func(ctx context.Context, command string) (planner.Result, error) {
		p, err := Parse("mine=exec:" + command)
		if err != nil {
			t.Fatal(err)
		}
		return p.Place(ctx, problem, planner.Options{Seed: 7})
	}
	answer := func(out string) string { return `echo '{"f": 0, "shares": {"in": {"d0": 1}, "out": ` + out + `}}'` }

	// Half goes over the link: 0.5 × 3, and 1 for opening it. The F that it claims is ignored.
	got, err := place(t.Context(), `grep -q '"name":"d1"' && [ $FOGSTORM_SEED = 7 ] && `+answer(`{"d0": 0.5, "d1": 0.5}`))
	if err != nil || math.Abs(got.F-2.5) > 1e-9 {
		t.Errorf("F = %v, %v; want 2.5", got.F, err)
	}
	for command, want := range map[string]string{
		answer(`{"d0": 1}`):        "d0 is short of CPU by 1",
		answer(`{"d1": 0.9}`):      "sum to 0.9",
		answer(`{"d2": 1}`):        `unknown device "d2"`,
		"echo thinking":            `printed "thinking\n", which is no plan`,
		"echo no luck >&2; exit 3": "exit status 3: no luck",
		"yes":                      "printed over 64 MiB",
	} {
		if _, err := place(t.Context(), command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s fails with %v, want %q", command, err, want)
		}
	}

	problem = read(strings.Replace(line, `"shares": {"d0": 1}`, `"place": "uniform", "forbid": ["d1"]`, 1))[0].Problem
	if _, err := place(t.Context(), `grep -q '"shares":{"d0":1}' && `+answer(`{"d1": 1}`)); err != nil {
		t.Errorf("a program is not told where a source that may move has gone: %v", err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := place(ctx, "sleep 600 | sleep 600"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a program that is cut off fails with %v", err)
	}
}

func TestProblemFilesHoweverSaved(t *testing.T) {
	two := line + "\r\n\r\n" + line + "\r\n"
	for _, text := range []string{two, "\ufeff" + line + "\n\n\ufeff" + line, "\xff\xfe" + strings.Join(strings.Split(two, ""), "\x00") + "\x00"} {
		entries := read(text)
		if len(entries) != 2 || entries[0].Err != nil || entries[1].Err != nil || entries[1].Where != "f:3" || entries[1].Problem.Cost[0][1] != 3 {
			t.Errorf("%.20q reads as %+v", text, entries)
		}
	}
}

func TestProblemFileInLatin1(t *testing.T) {
	if entry := read(strings.Replace(line, `"p"`, "\"K\xfcche\"", 1))[0]; entry.Err != nil || entry.Name != "Küche" {
		t.Errorf("it reads as %+v", entry)
	}
}

func TestBadLineNamesItsCauseAndStopsNothing(t *testing.T) {
	change := func(old, with string) string { return strings.Replace(line, old, with, 1) }
	for bad, want := range map[string]string{
		change(`"beta": 0`, `"beta": 0, "quality": {"children": true}`): `the "quality" of source "in" lacks`,
		change(`"shares"`, `"quality": {"cpu": 1, "ram": 1}, "shares"`): `the problem has none`,
		change(`[0, 3]`, `[0, 1e308]`):                                  "too large",
		line[:50]:                                                       "ends too soon",
		"[" + line + "]":                                                "not one object",
		line + line:                                                     "not one object",
		change(`"alpha": 1`, `"alpha": NaN`):                            "column 24",
		change(`"alpha": 1`, `"alpha": "1"`):                            "alpha cannot take this string",
		change(`"alpha": 1,`, ``):                                       `"alpha" or "beta" is missing`,
		change(`"inputs"`, `"input"`):                                   `unknown field "input"`,
		change(`[3, 0]`, `[null, 0]`):                                   "holds a null",
		change(`"cpu": 4,`, ``):                                         `"d1" lacks`,
		change(`"p"`, "\"p\x00\""):                                      "not UTF-8",
		change(`["in"]`, `["nowhere"]`):                                 `unknown input "nowhere"`,
		change(`2, "ram": 1}`, `9, "ram": 1}`):                          "short of CPU",
	} {
		entries := read(bad + "\n" + line)
		if len(entries) != 2 || entries[0].Err == nil || !strings.Contains(entries[0].Err.Error(), want) || entries[1].Err != nil {
			t.Errorf("%s reads as %+v; want %q, and then a problem", bad, entries, want)
		}
	}
}
