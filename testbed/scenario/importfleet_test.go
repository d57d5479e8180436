package scenario

import (
	"fmt"
	"strings"
	"testing"
)

const walledFleet = `services: {app: {image: alpine}}
x-fogify:
  nodes:
    - {name: slow, capabilities: {processor: {cores: 2, clock_speed: 600}, memory: 1G}}
    - {name: fast, capabilities: {processor: {cores: 1, clock_speed: 2400}, memory: 1G}}
  networks:
    - {name: wan, bidirectional: {latency: {delay: 10ms}}, firewall_rules: [%s]}
  topology:
    - {label: gate, service: app, node: slow, networks: [wan]}
    - {label: hub, service: app, node: fast, networks: [wan]}
    - {label: db, service: app, node: fast, networks: [wan]}
`

func TestAFirewallBlocksWhatItDrops(t *testing.T) {
	t.Parallel()
	for rules, want := range map[string]string{
		"{from: gate, to: hub, type: DROP}":                           "gate-hub hub-gate",
		"{from: db, to: gate, protocol: TCP, type: reject}":           "gate-db db-gate",
		"{from: gate, to: hub, protocol: udp, type: DROP}":            "",
		"{from: hub, to: db}, {to: db, type: DROP}":                   "gate-db db-gate",
		"{from: gate, to: hub, to_port: 80}":                          "",
		"{from: gate, to: hub, to_port: 80, type: DROP}":              "fleet.yaml:7: this firewall rule is for some ports only",
		"{to: db, to_port: 5432, type: ACCEPT}, {to: db, type: DROP}": "fleet.yaml:7: this firewall rule is for some ports only",
		"{from: gat, type: DROP}":                                     "is not a label",
	} {
		s, err := importing(t, fmt.Sprintf(walledFleet, rules), "import: {fogify: fleet.yaml}\n"+importJob)
		if err != nil {
			if want == "" || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: error %v, want %q", rules, err, want)
			}
			continue
		}
		var blocked []string
		for a, row := range s.Fleet.Links {
			for b, l := range row {
				if l.Blocked {
					blocked = append(blocked, s.Fleet.Devices[a].Name+"-"+s.Fleet.Devices[b].Name)
				}
			}
		}
		same(t, rules, strings.Join(blocked, " "), want)
	}
}

func TestASlowClockStretchesWorkAndKeepsTheCap(t *testing.T) {
	t.Parallel()
	for amendment, want := range map[string][]float64{"": {0.5, 4}, "cpu: 0.1": {0.1, 4}, "speed: 1": {0.5, 1}} {
		s, err := importing(t, fmt.Sprintf(walledFleet, ""), "import: {fogify: fleet.yaml}\ndevices: [{name: gate, "+amendment+"}]\n"+importJob)
		if err != nil {
			t.Fatal(err)
		}
		gate, hub := s.Fleet.Devices[0], s.Fleet.Devices[1]
		same(t, "cap and stretch with "+amendment, []float64{gate.Cap(), gate.Stretch()}, want)
		same(t, "the hub's stretch", hub.Stretch(), 1)
	}
}
