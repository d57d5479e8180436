package scenario

import (
	"fmt"
	"strings"
	"testing"

	"fogstorm/testbed/slowtest"
)

// wantMistakes demands exactly one line of error for each of want: "LINE: a part of its text".
func wantMistakes(t *testing.T, text string, want ...string) {
	t.Helper()
	_, err := Parse("f.yaml", []byte(text))
	if err == nil {
		t.Errorf("no error, want %q", want)
		return
	}
	got := strings.Split(err.Error(), "\n")
	ok := len(got) == len(want)
	for i := 0; ok && i < len(got); i++ {
		line, part, _ := strings.Cut(want[i], " ")
		ok = strings.HasPrefix(got[i], "f.yaml:"+line+" ") && strings.Contains(got[i], part) && strings.Contains(got[i], "; ")
	}
	if !ok {
		t.Errorf("got\n%v\nwant, each with a remedy,\n%s", err, strings.Join(want, "\n"))
	}
}

func TestOneSlipIsOneMistake(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for _, c := range []struct{ old, new, want string }{
		// Keys and shape.
		{"devices:", "devcies:", `2: did you mean "devices"?`},
		{"name: gw", "naem: gw", `3: did you mean "name"?`},
		{"name: gw", "name:gw", `3: lacks a space`},
		{"name: gw, ", "", "3: a device has no name"},
		{"memory: 512MiB", "ram: 512MiB", `3: did you mean "memory"?`},
		{"cpu: 0.2", "cpu: 0.2, cpu: 0.3", `3: "cpu" is given twice`},
		{"cpu: 0.2", "cpu: 0.2, gpu_model: none", `3: unknown key "gpu_model"`},
		{"cpu: 0.2", "cpu: 0.2, speed: 0.2", "3: is 0.04 of a core of the host"},
		{"name: plant", "name: plant\nrequire: {p99: 100}", "2: no unit"},
		{"name: plant", "name: plant\nrequire: {lost: 1}", "2: no unit"},
		{"name: plant", "name: plant\nrequire: {p90: 10ms}", `2: unknown key "p90"`},
		{"beta: 1}", "beta: 1, share: 50%}\nrequire: {quality: 80%}", "17: quality.share fixes 50%"},
		{"cpu: 0.2", "cpu: [0.2]", "3: single value"},
		{"cpu: 0.2", "cpu: ", "3: no value"},
		{"cpu: 0.2, ", "", "3: a device has no cpu"},
		{"{name: cloud, cpu: 1, memory: 2GiB}", "cloud", "5: must be a map"},
		{"inputs: [sensors]", "input: [sensors]", `14: did you mean "inputs"?`},
		{"forbid: [cloud]", "forbid: cloud, gw", `14: [brackets]`},
		{"name: plant", "name: plant\nname: again", "2: first on line 1"},

		// Numbers and units.
		{"cpu: 0.2", "cpu: 0,2", `3: "0,2" has a comma`},
		{"delay: 10ms", "delay: 1,5ms", `9: "1,5ms" has a comma`},
		{"50/s", "1,000,000/s", `13: "1,000,000/s" has a comma`},
		{"0.8, gw-2", "0,8, gw-2", `13: "0,8" has a comma`},
		{"cpu: 0.2", "cpu: 200m", "3: not a plain number"},
		{"cpu: 0.2", "cpu: .nan", "3: not a number"},
		{"cpu: 0.2", "cpu: .inf", "3: not a number"},
		{"cpu: 0.2", "cpu: 1e999", "3: out of range"},
		{"cpu: 0.2", "cpu: 0.04", "3: write 0.05 to"},
		{"cpu: 0.2", "cpu: 0.3333", "3: write 0.333"},
		{"512MiB", "512", "3: no unit"},
		{"512MiB", "512M", "3: write 512MiB (powers of 1024) or 512MB"},
		{"512MiB", "256MB", "3: write 256MiB to"},
		{"count: 2", "count: 99999999999999999999", "3: out of range"},
		{"count: 2", "count: 2.5", "3: not a whole number"},
		{"count: 3", "count: 1024", "4: at most 1024"},
		{"60ms", "60", "7: no unit"},
		{"60ms", "-1ms", "7: out of range"},
		{"60ms", "1m", "7: unknown unit"},
		{"20Mbit", "20MBps", "9: may mean bytes"},
		{"20Mbit", "0Mbit", "9: out of range"},
		{"0.1%", "0.1", "9: no unit"},
		{"50/s", "50", "13: no unit"},
		{"50/s", "50/s, size: 63B", "13: write 64B to"},
		{"selectivity: 0.8", "selectivity: 0", "14: out of range"},
		{"10s", "1s", "17: write 2s to"},
		{"seed: 1", "seed: -1", "17: not a whole number"},

		// Names.
		{"name: plant", `name: "a\nb"`, "1: control character"},
		{"name: plant", "name: ~", "1: no value"},
		{"name: plant", "name: " + strings.Repeat("x", 101), "1: longer than 100"},
		{"name: cloud", "name: “cloud”", "5: curly quotes"},
		{"network:", "  - {name: gw-2, cpu: 1, memory: 1GiB}\nnetwork:", `6: "gw-2" is already taken on line 3`},
		{"network:", "  - {name: fog, cpu: 1, memory: 1GiB}\nnetwork:", `6: "fog" is already taken on line 4`},
		{"name: alert", "name: clean", "15: already taken on line 14"},
		{"name: alert", "name: __acker", "15: Storm"},
		{"name: clean, ", "", "14: an operator has no name"},

		// Links.
		{"[gw, fog]", "[gw, fgo]", `9: did you mean "fog"?`},
		{"[gw, fog]", "[gw, fog, cloud]", "9: exactly two"},
		{"[fog, fog]", "[cloud, cloud]", "10: to itself"},
		{"rtt: 8ms", "rtt: 8ms, delay: 4ms", "10: both delay and rtt"},
		{", rtt: 8ms", "", "10: changes nothing"},
		{"delay: 35ms", "rtt: 70ms", "11: both directions"},
		{"to: fog-1, ", "", "11: lacks an end"},
		{"to: fog-1", "between: [gw, fog]", "11: both between and from"},

		// The job.
		{"gw-2: 0.2", "gw-2: 0.1", "13: sum to 0.9"},
		{"gw-2: 0.2", "gw: 0.2", "13: two shares"},
		{"gw-2: 0.2", "gw-7: 0.2", "13: unknown device"},
		{", rate: 50/s", "", "13: this source has no rate"},
		{"50/s", "50/s, selectivity: 0.5", "13: a source takes no selectivity"},
		{"[sensors]", "[sensor]", `14: did you mean "sensors"?`},
		{"[sensors]", "[sensors, sensors]", "14: listed twice"},
		{"[sensors]", "[sensors, alert]", `15: "clean" -> "alert" -> "clean"`},
		{"[sensors]", "[clean]", `14: "clean" -> "clean"`},
		{"inputs: [sensors], ", "", "14: no inputs"},
		{"work: 1ms", "at: fog", "14: at is for sources"},
		{"work: 1ms", "deliver: cloud", "14: only a sink"},
		{"forbid: [cloud]", "only: cloud, forbid: cloud", "14: leaves no device"},
		{"only: [fog, cloud]", "only: []", "15: empty list"},
		{"deliver: cloud", "deliver: fog", "15: a group of 3"},
		{"quality:", "  - {name: idle, at: gw, rate: 1/s}\nquality:", `16: nothing reads the source "idle"`},
		{"completeness", "accuracy", "16: unknown check"},
		{"checks: [completeness], ", "", "16: quality has no checks"},

		// The run.
		{"equality", "equalty", `17: did you mean "equality"?`},
		{"equality", "default", "17: listed twice"},
		{"equality", "on:clod", `17: did you mean "cloud"?`},
		{"equality", "on: cloud", "17: one word"},
		{"equality", "missing.json", "17: no plan file"},

		// The file.
		{"  delay: 60ms", "\tdelay: 60ms", "7: tab"},
		{"60ms", "60\u200bms", "7: U+200B"},
		{"name: plant", "```yaml\nname: plant", "1: code fence"},
		{"60ms", "*slow", "7: no anchor"},
		{"60ms", "!!binary AAAA", "7: tag"},
		{"[fog, fog]", "&a [*a]", "10: its own anchor"},
		{"quality:", "---\nquality:", "16: second YAML document"},
		{"60ms", "60ms: x", "7: not valid YAML"},
		{"network:", "x-fogify: {}\nnetwork:", "6: Fogify file"},
	} {
		t.Run(c.new, func(t *testing.T) { wantMistakes(t, edit(t, c.old, c.new), c.want) })
	}
}

func TestAllMistakesComeAtOnceInLineOrder(t *testing.T) {
	t.Parallel()
	text := "planner: {alpha: 1}\n" + edit(t, "512MiB", "512", "jitter", "jiter", "gw-2: 0.2", "gw-2: 0.3", "[sensors]", "[alert]", "deliver: cloud", "deliver: clod")
	wantMistakes(t, text, "1: no unit", "4: no unit", "10: unknown key", "14: sum to 1.1", "16: unknown device", "16: loop")
}

func TestFilesThatAreNoScenario(t *testing.T) {
	t.Parallel()
	bomb := "a0: &a0 [x, x]\n"
	for i := range 99 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	wantMistakes(t, bomb, "15: aliases stand for more than")
	wantMistakes(t, "", "1: empty")
	wantMistakes(t, "# nothing\n", "1: empty")
	wantMistakes(t, "a,b\n1,2\n", "1: must be a map")
	wantMistakes(t, "n\x00a\x00", "1: UTF-16")
	wantMistakes(t, strings.Repeat("#", maxFileSize+1), "1: too large")
	wantMistakes(t, "name: x\n", "1: no devices", "1: no operators")
	wantMistakes(t, "devices: []\noperators: [{name: s, at: gw, rate: 1/s}]\nrun: {placements: [on:gw]}", "1: empty list", "2: only sources")
}

func TestAJobThatCannotFitIsAnError(t *testing.T) {
	t.Parallel()
	_, err := Parse("f.yaml", []byte(edit(t, "64MiB", "64GiB")))
	if err == nil || !strings.HasPrefix(err.Error(), "f.yaml: the job cannot fit") || !strings.Contains(err.Error(), "memory") {
		t.Errorf("error = %v, want one that names the file and the memory", err)
	}
}
