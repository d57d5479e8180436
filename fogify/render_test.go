package fogify

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"fogstorm/planner/model"
)

var awkwardNames = []string{
	"gw", "gw-1", "gw-10", "GW-1", "gw 1", "n", "no", "on", "null", "nimbus", "nimbus-2", "localhost", "d", "d1", "d01-gw-1", "10", "0x1f",
	"<b>", "=1+1", "=", "a|b", "Küche 1", "厨房", "$HOME", "${X:?}", "$$", `"q" \ #`, "-", "a: b", strings.Repeat("x", 70), strings.Repeat("x", 71),
}

var anyName = rapid.OneOf(rapid.SampledFrom(awkwardNames), rapid.StringMatching(`[\pL\pN\pP\pS ]{1,8}`))

var anyLink = rapid.Custom(func(t *rapid.T) model.Link {
	l := model.Link{
		Delay:     time.Duration(rapid.Int64Range(0, int64(time.Minute)).Draw(t, "delay")),
		Jitter:    time.Duration(rapid.Int64Range(0, int64(time.Second)).Draw(t, "jitter")),
		Loss:      float64(rapid.IntRange(0, 990_000).Draw(t, "loss")) / 1e6,
		Bandwidth: anyRate.Draw(t, "bandwidth"),
	}
	if rapid.IntRange(0, 4).Draw(t, "traced") == 4 {
		l.Trace = &model.DelayTrace{}
		for _, delay := range rapid.SliceOfN(rapid.Int64Range(0, int64(time.Minute)), 1, 4).Draw(t, "delays") {
			l.Trace.Samples = append(l.Trace.Samples, model.DelaySample{At: l.Trace.Period, Delay: time.Duration(delay)})
			l.Trace.Period += time.Duration(rapid.Int64Range(1, int64(time.Hour)).Draw(t, "gap"))
		}
		l.Delay = MedianDelay(l.Trace)
	}
	return l
})

var anyRate = rapid.Custom(func(t *rapid.T) model.BitRate {
	return model.BitRate(rapid.IntRange(0, 9999).Draw(t, "digits")) * rapid.SampledFrom([]model.BitRate{0, 1, 1e3, 1e6}).Draw(t, "scale")
})

var tracedLink = model.Link{Delay: 5 * ms, Trace: &model.DelayTrace{
	Samples: []model.DelaySample{{At: 0, Delay: 4 * ms}, {At: time.Second, Delay: 6 * ms}}, Period: 2 * time.Second,
}}

var anyFleet = rapid.Custom(func(t *rapid.T) (fleet model.Fleet) {
	names := rapid.SliceOfNDistinct(anyName, 1, 5, rapid.ID).Draw(t, "names")
	for i, name := range names {
		fleet.Devices = append(fleet.Devices, model.Device{
			Name:   name,
			CPU:    float64(rapid.IntRange(50, 1_024_000).Draw(t, "millicores")) / 1000,
			Memory: model.Bytes(rapid.IntRange(256, 1<<20).Draw(t, "memory")) * rapid.SampledFrom([]model.Bytes{model.MiB, 1e6, 1_048_577}).Draw(t, "unit"),
			Uplink: anyRate.Draw(t, "uplink"), Downlink: anyRate.Draw(t, "downlink"),
		})
		if join := rapid.IntRange(-2, len(fleet.Sites)).Draw(t, "site"); join >= 0 {
			if join == len(fleet.Sites) {
				fleet.Sites = append(fleet.Sites, model.Site{Name: name, Uplink: anyRate.Draw(t, "way out"), Downlink: anyRate.Draw(t, "way in")})
			}
			fleet.Devices[i].Site = fleet.Sites[join].Name
		}
		links := rapid.SliceOfN(anyLink, len(names), len(names)).Draw(t, "links")
		links[i] = model.Link{}
		fleet.Links = append(fleet.Links, links)
		for j := range i {
			if rapid.IntRange(0, 4).Draw(t, "blocked") == 4 {
				links[j], fleet.Links[j][i] = model.Link{Blocked: true}, model.Link{Blocked: true}
			}
		}
	}
	return fleet
})

var anyOptions = rapid.Custom(func(t *rapid.T) Options {
	return Options{Image: "fogstorm:test", CPUFreq: rapid.IntRange(minCPUFreq, 5000).Draw(t, "cpuFreq")}
})

func render(t rapid.TB, fleet model.Fleet, opts Options) []byte {
	t.Helper()
	file, _, err := Render("a $test", fleet, opts)
	if err != nil {
		t.Fatalf("Render: %v", err)
	}
	return file
}

func TestRoundTrip(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		fleet, opts := anyFleet.Draw(t, "fleet"), anyOptions.Draw(t, "options")
		file := render(t, fleet, opts)
		if !bytes.Equal(file, render(t, fleet, opts)) {
			t.Fatal("the same fleet gave two different files")
		}
		stack, err := ReadStack(ctx, file)
		if err != nil {
			t.Fatalf("%v\n%s", err, file)
		}
		if !reflect.DeepEqual(stack.Fleet, fleet) {
			t.Fatalf("read back %+v\nwant %+v\n%s", stack.Fleet, fleet, file)
		}
	})
}

// TestMeansTheSameToFogify works out what Fogify would do from its rules alone,
// with none of this package's reading code.
func TestMeansTheSameToFogify(t *testing.T) {
	type queue struct {
		Latency   struct{ Delay, Deviation string }
		Drop      yaml.Node
		Bandwidth string
	}
	type network struct {
		Name             string
		Bidirectional    map[string]any
		Uplink, Downlink queue
		Links            []struct {
			From             string `yaml:"from_node"`
			To               string `yaml:"to_node"`
			Uplink, Downlink *queue
			Halved           map[string]any `yaml:",inline"`
		}
	}
	type document struct {
		Services map[string]any
		Fogify   struct {
			Nodes []struct {
				Name         string
				Capabilities struct {
					Processor map[string]int
					Memory    string
				}
			}
			Networks []network
			Topology []struct {
				Label, Service, Node string
				Replicas             int
				Networks             []yaml.Node
				Refused              map[string]any `yaml:",inline"`
			}
		} `yaml:"x-fogify"`
	}

	rapid.Check(t, func(t *rapid.T) {
		fleet, opts := anyFleet.Draw(t, "fleet"), anyOptions.Draw(t, "options")
		file := render(t, fleet, opts)
		var doc document
		if err := yaml.Unmarshal(file, &doc); err != nil {
			t.Fatal(err)
		}
		if _, section, _ := bytes.Cut(file, []byte("\nx-fogify:")); bytes.ContainsRune(section, '$') {
			t.Fatal("x-fogify has a $, which Compose expands and Fogify does not")
		}
		// amount reads a number followed by one of the units.
		amount := func(text string, units map[string]float64) float64 {
			if text == "" {
				return 0
			}
			m := regexp.MustCompile(`^([0-9.]+)(.+)$`).FindStringSubmatch(text)
			if m == nil || units[m[2]] == 0 {
				t.Fatalf("Fogify would refuse or misread %q", text)
			}
			number, _ := strconv.ParseFloat(m[1], 64)
			return number * units[m[2]]
		}
		near := func(what string, got, want float64) {
			if math.Abs(got-want) > 1e-12*want {
				t.Fatalf("%s is %v under Fogify, want %v\n%s", what, got, want, file)
			}
		}

		common := doc.Fogify.Networks[0]
		if common.Bidirectional == nil || len(common.Bidirectional) > 0 {
			t.Fatalf("the network's own rule is %v, want {}", common.Bidirectional)
		}
		networkOf := map[string]network{} // a label's own definition replaces the whole of the common one
		for i, entry := range doc.Fogify.Topology {
			own := network{Name: entry.Networks[0].Value, Links: common.Links}
			if own.Name == "" {
				if own.Links = nil; entry.Networks[0].Decode(&own) != nil || own.Uplink.Latency.Delay == "" || own.Downlink.Latency.Delay == "" {
					t.Fatalf("Fogify would ignore the network of %s", entry.Label)
				}
			}
			networkOf[entry.Label] = own
			if entry.Replicas != 1 || len(entry.Refused) > 0 || doc.Services[entry.Service] == nil || len(entry.Networks) != 1 || own.Name != common.Name {
				t.Fatalf("bad topology entry %+v", entry)
			}
			if doc.Fogify.Nodes[i].Name != entry.Node {
				t.Fatalf("label %s is not on node %d", entry.Label, i)
			}
		}
		// ruleOn returns the last link that Fogify installs on one container for another,
		// or else the network's rule, whose rate is shared.
		ruleOn := func(on, peer string) (up, down queue, shared bool) {
			up, down, shared = networkOf[on].Uplink, networkOf[on].Downlink, true
			for _, l := range networkOf[on].Links {
				if l.Uplink == nil || l.Downlink == nil || len(l.Halved) > 0 {
					t.Fatalf("link %+v is not literal", l)
				}
				if l.From == on && strings.HasPrefix(peer, l.To) {
					up, down, shared = *l.Uplink, *l.Downlink, false
				}
			}
			return up, down, shared
		}

		// The control service comes first, and all of its links are perfect.
		for a, from := range doc.Fogify.Topology {
			want := model.Device{CPU: 2, Memory: model.GiB}
			if a > 0 {
				want = fleet.Devices[a-1]
			}
			hardware := doc.Fogify.Nodes[a].Capabilities
			printed := fmt.Sprintf("%.1f", float64(hardware.Processor["cores"]*hardware.Processor["clock_speed"])/float64(opts.CPUFreq))
			if cpu, _ := strconv.ParseFloat(printed, 64); cpu == 0 || math.Abs(cpu-want.CPU) > 0.05+1e-9 {
				t.Fatalf("a cap of %v becomes %s", want.CPU, printed)
			}
			near("memory", amount(hardware.Memory, map[string]float64{"M": 1 << 20, "G": 1 << 30}), float64(want.Memory))

			for b, to := range doc.Fogify.Topology {
				if a == b {
					continue
				}
				up, _, shared := ruleOn(from.Label, to.Label)
				_, down, _ := ruleOn(to.Label, from.Label)
				var want model.Link
				if a > 0 && b > 0 {
					want = fleet.Links[a-1][b-1]
					want.Bandwidth = fleet.Narrowest(a-1, b-1)
					if peer := fleet.Devices[b-1]; fleet.Devices[a-1].Uplink > 0 && peer.Uplink+peer.Downlink == 0 && !shared {
						t.Fatalf("%s sends to %s outside its uplink\n%s", from.Label, to.Label, file)
					}
				}
				var delay, jitter, loss float64
				bandwidth := 10e9
				for _, q := range []queue{up, down} {
					if q.Latency.Delay != "" {
						delay += amount(q.Latency.Delay, map[string]float64{"ms": 1e6, "s": 1e9})
						jitter += amount(q.Latency.Deviation, map[string]float64{"ms": 1e6, "s": 1e9})
					}
					loss += (1 - loss) * amount(q.Drop.Value, map[string]float64{"%": 0.01})
					if q.Bandwidth != "" {
						bandwidth = min(bandwidth, amount(strings.ToLower(q.Bandwidth), map[string]float64{"bit": 1, "kbit": 1e3, "mbit": 1e6, "gbit": 1e9, "mbps": 8e6}))
					}
				}
				if want.Blocked {
					near("loss", loss, 1)
					continue
				}
				if want.Bandwidth == 0 {
					want.Bandwidth = 10e9
				}
				near("delay", delay, float64(want.Delay))
				near("jitter", jitter, float64(want.Jitter))
				near("loss", loss, want.Loss)
				near("bandwidth", bandwidth, float64(want.Bandwidth))
			}
		}
	})
}

func TestLabelsAreSafeHostNames(t *testing.T) {
	dnsLabel := regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	rapid.Check(t, func(t *rapid.T) {
		labels, control := labelsFor(rapid.SliceOfNDistinct(anyName, 1, 20, rapid.ID).Draw(t, "names"))
		labels = append(labels, control)
		for i, label := range labels {
			if !dnsLabel.MatchString(label) || label == "localhost" {
				t.Fatalf("%q is not a usable host name", label)
			}
			for j, other := range labels {
				if i != j && strings.HasPrefix(other, label) {
					t.Fatalf("%q is a prefix of %q", label, other)
				}
			}
		}
	})
}

func TestLabelsKeepNamesWhereSafe(t *testing.T) {
	for names, want := range map[string]string{
		"gw-1,gw-2,cloud":   "gw-1,gw-2,cloud,nimbus",
		"gw-1,gw-2,gw-10":   "d1-gw-1,gw-2,gw-10,nimbus",
		"Küche 1,$HOME,<b>": "kuche-1,home,b,nimbus",
		"GW,gw":             "d1-gw,gw,nimbus",
		"nimbus,localhost":  "nimbus,d2-localhost,d3-nimbus",
	} {
		labels, control := labelsFor(strings.Split(names, ","))
		if got := strings.Join(append(labels, control), ","); got != want {
			t.Errorf("labels for %s = %s, want %s", names, got, want)
		}
	}
}

func pair(cpu float64, link model.Link) model.Fleet {
	return model.Fleet{
		Devices: []model.Device{{Name: "$Gate", CPU: cpu, Memory: 512 * model.MiB}, {Name: "hub", CPU: 1, Memory: model.GiB}},
		Links:   [][]model.Link{{{}, link}, {link, {}}},
	}
}

func TestRenderWarnsWhereFogifyDeparts(t *testing.T) {
	twoUplinks := model.Fleet{Devices: pair(1, model.Link{}).Devices, Links: [][]model.Link{make([]model.Link, 3), make([]model.Link, 3), make([]model.Link, 3)}}
	twoUplinks.Devices = append(twoUplinks.Devices, model.Device{Name: "mast", CPU: 1, Memory: model.GiB, Uplink: 1e6})
	twoUplinks.Devices[1].Uplink = 1e6
	for want, fleet := range map[string]model.Fleet{
		`from "hub" to "mast" (and 1 more) the whole`: twoUplinks,
		"replays no trace":                            pair(1, tracedLink),
		"":                                            pair(0.3, model.Link{Bandwidth: 10e9}),
		"from 0.25 to 0.2":                            pair(0.25, model.Link{}),
		"from 0.04 to 0.1":                            pair(0.04, model.Link{}),
		"to 10Gbit":                                   pair(1, model.Link{Bandwidth: 40e9}),
	} {
		_, warnings, err := Render("test", fleet, Options{Image: "i"})
		if got := strings.Join(warnings, "\n"); err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("warnings = %q, %v; want %q", got, err, want)
		}
	}
}

func TestRenderRefuses(t *testing.T) {
	for want, c := range map[string]struct {
		fleet model.Fleet
		opts  Options
	}{
		"image":           {pair(1, model.Link{}), Options{}},
		"in MHz":          {pair(1, model.Link{}), Options{Image: "i", CPUFreq: 3}},
		"no devices":      {model.Fleet{}, Options{Image: "i"}},
		"caps above zero": {pair(0, model.Link{}), Options{Image: "i"}},
		"stops at 1m0s":   {pair(1, model.Link{Delay: time.Hour}), Options{Image: "i"}},
	} {
		if _, _, err := Render("test", c.fleet, c.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}
