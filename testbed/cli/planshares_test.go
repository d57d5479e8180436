package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fogstorm/reports/record"
)

// planMills plans a routed plan file for some sites of two gateways each, and returns what is printed.
func planMills(t *testing.T, sites int, flags ...string) string {
	t.Helper()
	var names, devices, spouts []string
	for i := 1; i <= sites; i++ {
		names = append(names, fmt.Sprintf("{name: mill%d}", i))
		devices = append(devices, fmt.Sprintf("{name: gw%d, count: 2, site: mill%[1]d, cpu: 1, memory: 1GiB}", i))
		spouts = append(spouts, fmt.Sprintf(`"gw%d-2": {"gw%[1]d-1": 1}`, i))
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"mills.yaml": fmt.Sprintf(`
sites: [%s]
devices: [%s, {name: cloud, cpu: 4, memory: 4GiB}]
network: {delay: 10ms}
acking: true
operators:
  - {name: in, at: [%s], rate: 100/s, size: 100B}
  - {name: mid, inputs: [in]}
  - {name: out, inputs: [mid]}`, strings.Join(names, ", "), strings.Join(devices, ", "),
			strings.NewReplacer("{name: mill", "gw", "}", "").Replace(strings.Join(names, ", "))),
		"plan.json": fmt.Sprintf(`{"shares": {"out": {"cloud": 1}}, "routes": {"in": {%s}, "mid": "local"},
			"instances": {"out": {"cloud": 3}}, "ackers": ["cloud", "cloud"]}`, strings.Join(spouts, ", ")),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("fogstorm", append([]string{"plan", "mills.yaml", "--placements", "plan.json"}, flags...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestPlanShowsRoutesBriefly(t *testing.T) {
	for sites, wanted := range map[int][]string{
		2:  {"gw1-1 50%, gw2-1 50%", "from gw1-2 to gw1-1\n", "other tuples stay on their devices"},
		20: {"100% over 20 of gw*-*\n", "of its tuples, 50% stay on their device, 50% go to another in their site\n"},
	} {
		out := planMills(t, sites)
		for _, want := range append(wanted, "BETWEEN SITES", "each tuple stays on its device", "cloud 100% (3 instances)", "2, on cloud") {
			if !strings.Contains(out, want) {
				t.Errorf("the plan for %d sites does not say %q:\n%s", sites, want, out)
			}
		}
	}
}

func TestPlanGivesRoutesAndTheTrafficOfSitesAsJSON(t *testing.T) {
	var line struct {
		Format    int
		Routes    map[string]any
		Instances map[string]map[string]int
		Ackers    []string
		Traffic   float64 `json:"traffic_bps"`
		WAN       float64 `json:"wan_bps"`
		Sites     []record.SiteTraffic
	}
	out := planMills(t, 2, "--json")
	if err := json.Unmarshal([]byte(out), &line); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if line.Format != 2 || line.Routes["mid"] != "local" || line.Instances["out"]["cloud"] != 3 || len(line.Ackers) != 2 {
		t.Errorf("the line lacks format 2, a route, instances or ackers: %s", out)
	}
	// Half of the readings cross a LAN, each with 28 bytes of framing in a packet of its own, which is acknowledged.
	const lan = 50 * 8 * (100 + 28 + 2*52)
	if inside := line.Traffic - line.WAN; inside < 0.97*lan || inside > 1.03*lan || len(line.Sites) != 3 {
		t.Errorf("%.0f bit/s stay inside the sites %v, want %d and three sites", inside, line.Sites, lan)
	}
}
