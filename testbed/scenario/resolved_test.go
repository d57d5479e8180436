package scenario

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"fogstorm/testbed/slowtest"

	"pgregory.net/rapid"
)

// anyScenario draws the text of a valid scenario, with groups, overrides and awkward names.
var anyScenario = rapid.Custom(func(t *rapid.T) string {
	pick := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "option") }
	number := func(low, high float64, units ...string) string {
		return strconv.FormatFloat(rapid.Float64Range(low, high).Draw(t, "number"), 'g', -1, 64) + pick(units...)
	}
	maybe := func(key, value string) string { return pick("", ", "+key+": "+value) }
	names := func(least int) []string {
		name := rapid.OneOf(rapid.SampledFrom([]string{"no", "null", "<<", "$HOME", "“a”", `"\`, " a: #"}), rapid.StringMatching(`[\pL\pN\pS]{1,6}`))
		return rapid.SliceOfNDistinct(rapid.Map(name, strconv.Quote), least, 4, rapid.ID).Draw(t, "names")
	}

	devices, operators := names(1), names(2)
	var b strings.Builder
	fmt.Fprintf(&b, "name: %s\n", pick(devices...))
	site := pick("", ", site: the site")
	if site != "" {
		fmt.Fprintf(&b, "sites: [{name: the site%s%s%s}]\n", maybe("count", "2"), maybe("uplink", "5Mbit"), maybe("delay", number(0, 2, "ms")))
	}
	b.WriteString("devices:\n")
	for i, name := range devices {
		if i > 0 {
			site = pick("", site)
		}
		fmt.Fprintf(&b, "- {name: %s%s, cpu: %se-3, memory: %s%s%s}\n", name, site, pick("1000", "1250", "7001"), number(1, 9, "GB", "GiB"),
			maybe("count", pick("1", "3")), maybe("speed", pick("0.9", "1", "150%")))
	}
	fmt.Fprintf(&b, "network: {links: [")
	for i := 1; i < len(devices); i++ {
		fmt.Fprintf(&b, "{between: [%s, %s], %s: %s%s%s%s},", pick(devices[:i]...), devices[i], pick("delay", "rtt"), number(0, 50, "us", "ms", "s"),
			maybe("jitter", number(0, 9, "ms")), maybe("loss", fmt.Sprint(rapid.IntRange(0, 9900).Draw(t, "loss"), "e-2%")), maybe("bandwidth", number(1, 999, "kbit", "Mbps")))
	}
	fmt.Fprintf(&b, "]%s}\noperators:\n", maybe("delay", "20ms"))
	for i := len(operators) - 1; i > 0; i-- {
		fmt.Fprintf(&b, "- {name: %s, inputs: %s%s%s%s%s%s%s}\n", operators[i], pick(operators[:i]...), maybe("work", number(0, 1, "ms")), maybe("wait", number(0, 1, "ms")),
			maybe("selectivity", number(0.1, 2, "", "%")), maybe("memory", number(0, 99, "MB")), maybe("only", pick(devices...)), maybe("parallelism", "2"))
	}
	fmt.Fprintf(&b, "- {name: %s, at: [%s, %s], rate: %s%s%s%s}\n", operators[0], pick(devices...), pick(devices...),
		number(1, 50, "/s", "/min", "/h"), maybe("batch", "7"), maybe("size", number(1, 9, "kB")), maybe("only", pick(devices...)))
	b.WriteString(pick("", "quality: {checks: completeness"+maybe("share", number(0, 1, "", "%"))+maybe("beta", number(0, 9, ""))+"}\n"))
	if rapid.Bool().Draw(t, "events") {
		after := func() string { return "- {after: " + number(0, 1999, "ms") }
		stopped := pick(devices...)
		fmt.Fprintf(&b, "events:\n- {after: 1s, stop: %s}\n- {after: 1s, start: [%[1]s]}\n", stopped)
		for range rapid.IntRange(0, 6).Draw(t, "actions") {
			actions := []string{"heal: true", "partition: " + pick(devices...), fmt.Sprintf("rate: {source: %s, rate: %s}", operators[0], number(0, 50, "/s", "/min")),
				fmt.Sprintf("%s: {device: %s, cpu: %s}", pick("cap", "load"), pick(devices...), pick("0.2", "1.125"))}
			if len(devices) > 1 {
				actions = append(actions, fmt.Sprintf("partition: [[%s], [%s]]", devices[0], devices[1]),
					fmt.Sprintf("link: {between: [%s, %s], rtt: %s%s}", devices[0], pick(devices[1:]...), number(0, 50, "us", "ms"), maybe("blocked", pick("true", "false"))),
					fmt.Sprintf("link: {from: %s, to: %s, loss: 1.5%%%s}", pick(devices[1:]...), devices[0], maybe("bandwidth", pick("unlimited", "3Mbit"))))
			}
			fmt.Fprintf(&b, "%s, %s}\n", after(), pick(actions...))
		}
	}
	b.WriteString(pick("", "require: {p99: "+number(1, 99, "ms", "s")+maybe("p50", number(1, 99, "ms"))+maybe("lost", "0.1%")+maybe("quality", "0")+"}\n"))
	b.WriteString(pick("", "planner: {alpha: "+number(0, 9, "ms")+maybe("threshold", number(1, 100, "%"))+"}\n"))
	b.WriteString(pick("", "run: {placements: [default, lp], seed: 0, duration: "+number(2, 99, "s", "min")+maybe("failover", pick("true", "false"))+"}\n"))
	return b.String()
})

func checkResolved(t rapid.TB, s *Scenario) {
	t.Helper()
	again, err := Parse("resolved.yaml", s.Resolved())
	if err != nil || !reflect.DeepEqual(again, s) {
		t.Fatalf("%s\nreads back as %+v, %v\nwant %+v", s.Resolved(), again, err, s)
	}
}

func TestResolvedReadsBackTheSame(t *testing.T) {
	t.Parallel()
	checkResolved(t, parse(t, plant))
	rapid.Check(t, func(t *rapid.T) {
		text := anyScenario.Draw(t, "scenario")
		s, err := Parse("any.yaml", []byte(text))
		if err != nil {
			t.Fatalf("%v\nin\n%s", err, text)
		}
		checkResolved(t, s)
	})
}

const thousandDevices = `
devices: [{name: near, count: 100, cpu: 1, memory: 1GiB}, {name: far, count: 900, cpu: 1, memory: 1GiB}]
network: {delay: 30ms, links: [{between: [near, far], delay: 9ms}, {between: [near-1, far-1], blocked: true}]}
operators: [{name: in, at: near-1, rate: 1/s}, {name: out, inputs: in}]`

func TestTheLargestFleetReadsBack(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	s := parse(t, thousandDevices)
	if err := s.CheckResolvedSize(); err != nil {
		t.Fatal(err)
	}
	if again, err := Parse("resolved.yaml", s.Resolved()); err != nil || !reflect.DeepEqual(again, s) {
		t.Errorf("it reads back differently; the error is %v", err)
	}
}

func TestAFleetThatCannotBeReadBackIsRefused(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	s := parse(t, thousandDevices)
	for i, d := range s.Fleet.Devices {
		s.Fleet.Devices[i].Name = fmt.Sprintf("%*s", maxNameLength, d.Name)
	}
	for _, row := range s.Fleet.Links[:350] { // each of these senders' lines names all devices
		for b := range row {
			row[b].Delay = time.Millisecond
		}
	}
	if err := s.CheckResolvedSize(); err == nil || !strings.Contains(err.Error(), "a run can keep 32 MiB") {
		t.Errorf("error = %v, want one that gives the limit", err)
	}
}

// FuzzParse holds that no input panics, and that whatever is accepted resolves.
func FuzzParse(f *testing.F) {
	f.Add(plant)
	f.Add("devices: [&d {name: a, cpu: 1, memory: 1GiB}, {<<: *d, name: b}]\noperators: [{name: s, at: a, rate: 1/s}, {name: k, inputs: s}]")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := Parse("any.yaml", []byte(text)); err == nil {
			s.Warnings = findWarnings(s) // those about the file's encoding do not carry over
			checkResolved(t, s)
		}
	})
}
