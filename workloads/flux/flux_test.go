package flux

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"fogstorm/workloads"
)

// words is the file that the tests edit. They depend on its line numbers.
const words = `name: words
spouts:
  - {id: lines, className: a.Lines}
bolts:
  - id: count
    className: a.Count
    parallelism: 3
streams:
  - from: lines
    to: count
    grouping:
      type: FIELDS
      args: [word]
`

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(words) }

// read returns a line for each component, and then the warnings or the error.
func read(text string, o Options) string {
	d, err := Read(File{"f.yaml", text}, o)
	if err != nil {
		return err.Error()
	}
	t, err := d.Topology()
	if err != nil {
		return err.Error()
	}
	lines := []string{t.Name}
	for _, c := range t.Components {
		lines = append(lines, fmt.Sprintf("%s %s x%d %v", c.Name, c.Class, c.Parallelism, c.Inputs))
	}
	return strings.Join(append(lines, d.Warnings...), "\n")
}

func opening(files map[string]string) Options {
	return Options{Open: func(i Include) (*File, error) {
		if text, found := files[i.Name]; found {
			return &File{i.Name, text}, nil
		}
		return nil, nil
	}}
}

func wantAll(t *testing.T, o Options, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if got := read(c[0], o); !strings.Contains(got+"\n.", c[1]) {
			t.Errorf("%.600s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestGraph(t *testing.T) {
	wantAll(t, Options{}, [][2]string{
		{words, "words\nlines a.Lines x1 []\ncount a.Count x3 [{lines default fields [word]}]\n."},
		{edit("args: [word]", "args: []\n      streamId: late"), "[{lines late global []}]"},
		{edit("FIELDS", "LOCAL_OR_SHUFFLE"), "[{lines default local-or-shuffle []}]"},
		{edit(": 3", ": 3\n    numTasks: 2"), "a.Count x2"},
		{edit(": 3", ": 3\n    numTasks: 8"), "a.Count x3"},
		{edit(": 3", `: "010"`), "a.Count x8"},
		{words + "config: {topology.max.task.parallelism: 2}", "a.Count x2"},
		{edit("{id", "&s {id", "id: count\n    className: a.Count", "<<: *s\n    id: count"), "count a.Lines x3"},
		{edit("bolts:", "bolts:\n  - {id: idle, className: a.Idle}"), "[word]}]\nf.yaml:5: no stream leads to the bolt \"idle\""},
		{edit("bolts:", "bolts:\n  - {id: count, className: a.Old}"), "a.Count x3 [{lines default fields [word]}]\nf.yaml:6: the bolt \"count\" is on line 5 too"},
		{words + "  - {from: lines, to: count, grouping: {type: ALL}}", "[{lines default all []}]\nf.yaml:14: \"count\" already reads"},
	})
}

func TestMistakes(t *testing.T) {
	bomb := "config:\n  a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	wantAll(t, Options{}, [][2]string{
		{"", "f.yaml:1: the file is empty"},
		{edit("parallelism", "paralelism"), `f.yaml:7: Flux knows no key "paralelism"`},
		{edit(": 3", ": 2.5", "FIELDS", "fields"), "write one, like 2\nf.yaml:12: Flux knows no grouping \"fields\""},
		{edit(": 3", ": 0"), `f.yaml:7: parallelism "0" is not`},
		{edit("[word]", "word"), "f.yaml:13: args must be a list"},
		{edit("args: [word]", ""), "f.yaml:12: a FIELDS grouping needs"},
		{edit("to: count", "to: cont"), `f.yaml:9: the stream leads to "cont", which is no bolt`},
		{edit("from: lines", "from: line"), `f.yaml:9: the stream comes from "line"`},
		{edit("to: count", "to: lines"), "f.yaml:9: the stream leads to the spout"},
		{edit(", className: a.Lines", ""), "f.yaml:3: a spout has no className"},
		{edit("    to:", "\tto:"), "f.yaml:10: this line is indented with a tab"},
		{words + "---\nname: more", "f.yaml:14: a second YAML document"},
		{"topologySource: {className: a.Job}", "f.yaml:1: a topologySource builds the graph in Java"},
		{"config: &c {<<: *c}", "f.yaml:1: the alias *c lies inside"},
		{bomb, "the aliases stand for more than"},
		{words + "#" + strings.Repeat("x", MaxSize), "f.yaml:14: the file is over 3 MiB"},
		{"includes:\n" + strings.Repeat("- file: a\n", 101), "f.yaml:102: there are over 100 includes"},
	})
}

func TestSubstitution(t *testing.T) {
	o := Options{Env: map[string]string{"N": "5"}, Properties: map[string]string{
		"n": "4", "keys": `["a", "b"]`, "two": "1\n    numTasks: 1", "huge": strings.Repeat("x", MaxSize/2),
	}}
	wantAll(t, o, [][2]string{
		{edit(": 3", ": ${n}"), "a.Count x4"},
		{edit(": 3", ": ${ENV-N}"), "a.Count x5"},
		{edit("[word]", "${keys}"), "fields [a b]}]\n."},
		{edit("[word]", `["${keys[1]}"]`), "fields [b]}]\n."},
		{words + "# ${unset}", "[word]}]\n."},
		{edit("words", "${n}-${n}"), "4-4\n"},
		{edit("words", "${n}-${ENV-N}"), "f.yaml:1: Flux fills in only the last"},
		{edit(": 3", ": ${m}"), "f.yaml:7: ${m} has no value"},
		{edit(": 3", ": ${ENV-PATH}"), "f.yaml:7: ${ENV-PATH} has no value; set PATH in import.env"},
		{edit(": 3", ": ${keys[2]}"), "f.yaml:7: the property keys has no item 2"},
		{edit("a.Lines}", "a.Lines, parallelism: ${n}}"), "f.yaml:3: Flux takes all up to"},
		{edit(": 3", ": ${two}", "FIELDS", "F"), "f.yaml:12: Flux knows no grouping"},
		{edit("words", "${huge}${huge}${huge}"), "f.yaml:1: the file is over"},
	})
}

func TestIncludes(t *testing.T) {
	const more = `name: more
bolts: [{id: count, className: b.Count}, {id: log, className: b.Log}]
streams: [{from: count, to: log, grouping: {type: NONE}}]`
	loop := words + "includes: [{file: loop, override: true}]"
	wantAll(t, opening(map[string]string{"more": more, "loop": loop, "cap": "config: {topology.tasks: 1}", "bad": "\nbolt: []"}), [][2]string{
		{words + "includes: [{file: more}]", "words\nlines a.Lines x1 []\ncount a.Count x3 [{lines default fields [word]}]\nlog b.Log x1 [{count default none []}]\n."},
		{words + "includes: [{file: more, override: yes}]", "more\nlines a.Lines x1 []\ncount b.Count x1"},
		{words + "config: {topology.tasks: 2}\nincludes: [{file: cap}]", "a.Count x2"},
		{words + "config: {topology.tasks: 2}\nincludes: [{file: cap, override: true}]", "a.Count x1"},
		{loop, "x3 [{lines default fields [word]}]\nloop:14: Flux ignores the includes of an included file"},
		{words + "includes: [{file: bad}]", `bad:2: Flux knows no key "bolt"`},
		{edit("to: count", "to: log") + "includes: [{file: gone}]", `or supply the include "gone"`},
	})
}

func TestProperties(t *testing.T) {
	got, err := ReadProperties(File{"p", "# no \\\na=1\n ! no\nb : two \nc three\nd\\:e=x\\\n   y\nf\ng=\\u00e9\\ud83d\\ude00\\t\\\\u\na==2\nh=\\"})
	want := map[string]string{"a": "=2", "b": "two ", "c": "three", "d:e": "xy", "f": "", "g": "é😀\t\\u", "h": ""}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
	if _, err := ReadProperties(File{"p", "\ndir=C:\\users"}); err == nil || !strings.HasPrefix(err.Error(), `p:2: \u lacks`) {
		t.Errorf("a broken escape gives %v", err)
	}
}

// The files in testdata are written in the styles of real projects.
func TestWholeFiles(t *testing.T) {
	for name, want := range map[string][4]int{ // spouts, bolts, streams, and those by fields
		"diamond.yaml": {1, 4, 5, 1}, "components.yaml": {1, 3, 3, 1}, "window.yaml": {1, 2, 2, 1}, "named-streams.flux": {1, 4, 5, 2},
	} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		d, err := Read(File{name, string(text)}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		topology, err := d.Topology()
		var got [4]int
		for _, c := range topology.Components {
			if c.Spout {
				got[0]++
			} else {
				got[1]++
			}
			for _, e := range c.Inputs {
				if got[2]++; e.Grouping == workloads.FieldsGrouping {
					got[3]++
				}
			}
		}
		if err != nil || got != want || d.Warnings != nil {
			t.Errorf("%s: got %v, %v, %q; want %v", name, got, err, d.Warnings, want)
		}
	}
}

// FuzzRead holds that no input panics, and that an accepted graph is whole.
func FuzzRead(f *testing.F) {
	f.Add(words, "", "")
	f.Add(edit(": 3", ": ${n[0]}")+"includes: [{file: i, override: true}]", "bolts: [&b {id: b, className: B}, {<<: *b}]", "n=['\\u0032']")
	f.Fuzz(func(t *testing.T, text, included, properties string) {
		o := opening(map[string]string{"i": included})
		o.Properties, _ = ReadProperties(File{"p", properties})
		d, err := Read(File{"f", text}, o)
		if err != nil {
			return
		}
		topology, err := d.Topology()
		names := map[string]bool{}
		for _, c := range topology.Components {
			if err == nil && (names[c.Name] || c.Name == "" || c.Parallelism < 1 || c.Spout != (c.Inputs == nil)) {
				t.Errorf("accepted %+v", c)
			}
			names[c.Name] = true
		}
	})
}

func TestAComponentsLoadsAndConfig(t *testing.T) {
	type found struct {
		executors              int
		cpu, memory            float64
		capped, ticks, windows bool
	}
	for keys, want := range map[string]found{
		"cpuLoad: 80\n    onHeapMemoryLoad: 900\n    offHeapMemoryLoad: 100": {executors: 3, cpu: 80, memory: 1000},
		"offHeapMemoryLoad: 100\n    cpuLoad: -1":                            {executors: 3, cpu: 10},
		"cpuLoad: ${unset}": {executors: 3, cpu: 10},
		"cpuLoad: 80\n    config: {topology.component.cpu.pcore.percent: 2.5}": {executors: 3, cpu: 2.5},
		"numTasks: 1\n    config: {topology.tasks: 2}":                         {executors: 2, cpu: 10},
		"config: {topology.max.task.parallelism: 1}":                           {executors: 1, cpu: 10, capped: true},
		"config: {topology.tick.tuple.freq.secs: 5}":                           {executors: 3, cpu: 10, ticks: true},
		"config: {topology.bolts.window.length.count: 5}":                      {executors: 3, cpu: 10, windows: true},
	} {
		d, err := Read(File{"f.yaml", edit(": 3", ": 3\n    "+keys) + "config: {topology.component.cpu.pcore.percent: 10}"}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		topology, _ := d.Topology()
		c := topology.Components[1]
		if got := (found{c.Parallelism, c.CPULoad, c.MemoryLoad, c.Capped, c.Ticks, c.State == workloads.WindowState}); got != want {
			t.Errorf("%s: got %+v, want %+v", keys, got, want)
		}
	}
	wantAll(t, Options{}, [][2]string{
		{edit(": 3", ": 3\n    cpuLoad: lots"), `f.yaml:8: cpuLoad "lots" is not a number`},
		{edit(": 3", ": 3\n    config: 5"), "f.yaml:8: config must be"},
	})
}

func TestStandInsNeedOnlyThePlaceholdersOfTheGraph(t *testing.T) {
	o := Options{StandIns: true, Properties: map[string]string{"n": "4", "unit": "SECONDS"}}
	unused := edit(": 3", ": ${n}\n    constructorArgs: [${n}, \"${unit}\"]")
	wantAll(t, o, [][2]string{
		{unused, "a.Count x4 [{lines default fields [word]}]\nf.yaml:8: Flux fills in only the last"},
		{edit("a.Lines}", "a.Lines, factoryArgs: [${unset}]}"), "[word]}]\nf.yaml:3: Flux takes all up to"},
	})
	for text, want := range map[string]string{
		edit("[word]", "[${unset}]"):                    "f.yaml:13: ${unset} has no value",
		edit("a.Lines}", "a.Lines, parallelism: ${n}}"): "f.yaml:3: Flux takes all up to",
		strings.Replace(unused, "FIELDS", "NO_SUCH", 1): "f.yaml:13: Flux knows no grouping",
	} {
		if got := read(text, o); !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
	o.StandIns = false
	if got := read(unused, o); !strings.HasPrefix(got, "f.yaml:8: Flux fills in only the last") {
		t.Errorf("for a jar, got %s", got)
	}
}
