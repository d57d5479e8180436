package cluster

import (
	"slices"
	"testing"

	"fogstorm/docker"
	"fogstorm/planner/model"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
)

func TestSpreadFollowsLoadAndSize(t *testing.T) {
	var devices []model.Device
	for _, name := range []string{"light-1", "heavy", "light-2", "light-3", "light-4"} {
		devices = append(devices, model.Device{Name: name, CPU: 1, Memory: 4 * model.GiB})
	}
	light := placement.Load{Cores: 0.2}
	loads := map[string]placement.Load{"heavy": {Cores: 0.9, Memory: 3 * model.GiB}, "light-1": light, "light-2": light, "light-3": light, "light-4": light}
	for _, c := range []struct {
		name   string
		second docker.Host
		near   map[string]bool
		want   []int
	}{
		{"equal hosts", docker.Host{Cores: 2, Memory: 16 << 30}, nil, []int{0, 1, 0, 0, 0}},
		{"more cores", docker.Host{Cores: 32, Memory: 64 << 30}, nil, []int{1, 1, 1, 1, 1}},
		{"too little memory for the heavy one", docker.Host{Cores: 32, Memory: 2 << 30}, nil, []int{1, 0, 1, 1, 1}},
		{"two that share a wall clock", docker.Host{Cores: 32, Memory: 64 << 30}, map[string]bool{"light-1": true, "light-4": true}, []int{0, 1, 1, 1, 0}},
	} {
		if got := spread(model.Fleet{Devices: devices}, run.Roles{Loads: loads, SameHost: c.near}, []docker.Host{{Cores: 2, Memory: 16 << 30}, c.second}); !slices.Equal(got, c.want) {
			t.Errorf("%s: hosts = %v, want %v", c.name, got, c.want)
		}
	}
}

func TestASiteWithASharedRateStaysOnOneHost(t *testing.T) {
	fleet := model.Fleet{Sites: []model.Site{{Name: "mill", Downlink: 1e6}, {Name: "centre"}}}
	roles := run.Roles{Loads: map[string]placement.Load{}}
	for _, name := range []string{"mill-1", "mill-2", "centre-1", "centre-2", "centre-3", "centre-4"} {
		fleet.Devices = append(fleet.Devices, model.Device{Name: name, Site: name[:len(name)-2], CPU: 1, Memory: model.GiB})
		roles.Loads[name] = placement.Load{Cores: 0.5}
	}
	hosts := slices.Repeat([]docker.Host{{Cores: 2, Memory: 16 << 30}}, 3)
	if got := spread(fleet, roles, hosts); got[0] != 1 || got[1] != 1 || slices.Min(got[2:]) == slices.Max(got[2:]) {
		t.Errorf("hosts = %v, want the mill on the second, and the centre on several", got)
	}
	roles.SameHost = map[string]bool{"mill-2": true}
	if got := spread(fleet, roles, hosts); got[0] != 0 || got[1] != 0 {
		t.Errorf("hosts = %v, want the mill on the first", got)
	}
}
