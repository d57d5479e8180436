package stack

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/planner/model"
)

func TestARenderedFilesPathsCrossItsSitesOnce(t *testing.T) {
	fleet := model.Fleet{Sites: []model.Site{{Name: "mill", Uplink: 5e6, Downlink: 20e6}}}
	for _, d := range [][2]string{{"a", "mill"}, {"b", "mill"}, {"cloud", ""}} {
		fleet.Devices = append(fleet.Devices, model.Device{Name: d[0], Site: d[1], CPU: 1, Memory: model.GiB})
		fleet.Links = append(fleet.Links, slices.Repeat([]model.Link{{Delay: time.Millisecond}}, 3))
	}
	fleet.Devices[1].Uplink = 9e6
	fleet.Links[0][2].Bandwidth = 1e6
	file, _, err := fogify.Render("mill", fleet, fogify.Options{Image: "i"})
	var root yaml.Node
	if err != nil || yaml.Unmarshal(file, &root) != nil {
		t.Fatal(err)
	}
	d, mistakes := fogify.ReadDeployment(t.Context(), root.Content[0], fogify.DeployOptions{ReadOptions: fogify.ReadOptions{MaxDevices: 4}})
	if mistakes != nil {
		t.Fatal(mistakes)
	}
	var instances []*instance
	for i, b := range d.Blueprints {
		in := newInstance(b, 1)
		in.Member = &docker.Member{Addrs: map[string]netip.Addr{"fogstorm": netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)})}}
		instances = append(instances, in)
	}
	got := map[string][4]model.BitRate{}
	for _, p := range paths(d, instances) {
		got[p.from.blueprint.Label+" to "+p.to.blueprint.Label] = p.rates()
	}
	for way, want := range map[string][4]model.BitRate{
		"a to b": {}, "b to a": {0, 9e6}, "b to nimbus": {},
		"a to cloud": {5e6, 1e6}, "b to cloud": {5e6, 9e6}, "cloud to a": {0, 0, 20e6}, "cloud to b": {0, 0, 20e6},
	} {
		if rates, shaped := got[way]; !shaped || rates != want {
			t.Errorf("the rates from %s are %v (%v), want %v", way, rates, shaped, want)
		}
	}
}
