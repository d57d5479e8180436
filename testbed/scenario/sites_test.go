package scenario

import (
	"fmt"
	"strings"
	"testing"

	"fogstorm/planner/model"
)

// mills has its sites on lines 2 and 3, its devices on lines 5 to 7, and its operators on lines 13 and 14.
const mills = `sites:
  - {name: mill, count: 2, uplink: 5Mbit, downlink: 20Mbit, delay: 0.5ms}
  - {name: centre}
devices:
  - {name: gw, count: 2, site: mill, cpu: 1, memory: 1GiB}
  - {name: server, site: mill-2, cpu: 1, memory: 1GiB}
  - {name: cloud, count: 2, site: centre, cpu: 1, memory: 1GiB}
network:
  {delay: 40ms, jitter: 4ms, loss: 1%, bandwidth: 10Mbit,
   links: [{between: [mill-1, centre], delay: 30ms}, {from: server, to: mill-2-gw, loss: 2%}]}
services: [{name: db, image: redis, at: cloud-1}]
operators:
  - {name: in, at: gw, rate: 10/s}
  - {name: out, inputs: in, uses: {db: 0.5}}
`

func TestSites(t *testing.T) {
	t.Parallel()
	s := parse(t, mills)
	f := s.Fleet
	same(t, "sites", f.Sites, []model.Site{
		{Name: "mill-1", Uplink: 5e6, Downlink: 20e6}, {Name: "mill-2", Uplink: 5e6, Downlink: 20e6}, {Name: "centre"},
	})
	same(t, "devices", transform(f.Devices, func(d model.Device) string { return d.Name + " at " + d.Site }), []string{
		"mill-1-gw-1 at mill-1", "mill-1-gw-2 at mill-1", "mill-2-gw-1 at mill-2", "mill-2-gw-2 at mill-2",
		"server at mill-2", "cloud-1 at centre", "cloud-2 at centre",
	})
	far := model.Link{Delay: 40 * ms, Jitter: 4 * ms, Loss: 0.01, Bandwidth: 10e6}
	same(t, "between mills", f.Links[0][2], far)
	far.Delay = 30 * ms
	same(t, "to the centre", f.Links[6][1], far)
	same(t, "within a mill", f.Links[2][4], model.Link{Delay: ms / 2})
	same(t, "overridden within a mill", f.Links[4][2], model.Link{Delay: ms / 2, Loss: 0.02})
	same(t, "within the centre", f.Links[5][6], model.Link{Delay: ms / 4})
	same(t, "sensors", len(s.operator("in").At), 4)
	same(t, "uses", s.operator("out").Uses, map[string]float64{"db": 0.5})
	checkResolved(t, s)
}

func TestMistakesInSites(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, new, want string }{
		{"site: mill-2", "site: mil", `6: did you mean "mill"?`},
		{"{name: centre}", "{name: centre}\n  - {name: yard}", `4: no device is at the site "yard"`},
		{"{name: centre}", "{name: centre}\n  - {name: mill-2}", `4: already taken on line 2`},
		{"network:", "  - {name: centre, cpu: 1, memory: 1GiB}\nnetwork:", `3: names both this site and other devices`},
		{"count: 2, uplink", "count: 0, uplink", "2: write 1 to 1024"},
		{"count: 2, uplink", "count: 513, uplink", "5: use at most 1024"},
		{"5Mbit", "5", "2: no unit"},
		{"{db: 0.5}", "{dB: 0.5}", `14: did you mean "db"?`},
		{"rate: 10/s", "rate: 10/s, uses: {db: 1}", "13: a source takes no uses"},
		{"rate: 10/s", "rate: 10/s, forbid: [mill, centre]", "13: leaves no device"},
		{"uses: {db: 0.5}", "key_scope: site", "14: has no key"},
		{"uses: {db: 0.5}", "key: sensor, key_scope: mill", "14: unknown key_scope"},
	} {
		wantMistakes(t, strings.Replace(mills, c.old, c.new, 1), c.want)
	}
}

func TestWhereASpoutMayRun(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string][]string{
		"":                                    nil,
		", only: server":                      {"mill-1-gw-1", "mill-1-gw-2", "server"},
		", only: server, forbid: gw":          {"server"},
		", forbid: [mill-1-gw-1, mill-2]":     {"mill-1-gw-2", "cloud-1", "cloud-2"},
		", only: centre, forbid: [mill-1-gw]": {"cloud-1", "cloud-2"},
	} {
		s := parse(t, strings.Replace(mills, "at: gw", "at: mill-1"+keys, 1))
		same(t, keys, s.operator("in").Allowed, want)
		checkResolved(t, s)
	}
}

// BenchmarkAThousandGateways reads a fleet of 250 sites, written briefly and spelled out.
func BenchmarkAThousandGateways(b *testing.B) {
	const rest = `- {name: cloud, cpu: 64, memory: 64GiB}
network: {delay: 40ms, jitter: 4ms}
operators: [{name: in, at: [%s], rate: 20000/s, keys: 20000}, {name: out, inputs: in, key: sensor, work: 0.1ms}]`
	var sites, devices, groups string
	for i := range 250 {
		sites += fmt.Sprintf("- {name: s%d, uplink: 5Mbit}\n", i)
		devices += fmt.Sprintf("- {name: gw%d, count: 4, site: s%[1]d, cpu: 1, memory: 1GiB}\n", i)
		groups += fmt.Sprintf("gw%d, ", i)
	}
	for name, text := range map[string]string{
		"brief": "sites: [{name: mill, count: 250, uplink: 5Mbit}]\ndevices:\n- {name: gw, count: 4, site: mill, cpu: 1, memory: 1GiB}\n" +
			fmt.Sprintf(rest, "gw"),
		"spelled": "sites:\n" + sites + "devices:\n" + devices + fmt.Sprintf(rest, groups),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse("mills.yaml", []byte(text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
