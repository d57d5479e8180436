package cgroup

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// tree makes files, and the folders whose names end in a slash, under a new top.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	top := t.TempDir()
	for name, text := range files {
		dir, file := filepath.Split(name)
		err := os.MkdirAll(filepath.Join(top, dir), 0o755)
		if err == nil && file != "" {
			err = os.WriteFile(filepath.Join(top, name), []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return top
}

// changes returns the files under top that differ from those given.
func changes(t *testing.T, top string, files map[string]string) map[string]string {
	t.Helper()
	changed := map[string]string{}
	err := fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(filepath.Join(top, name)); err == nil && !entry.IsDir() && string(text) != files[name] {
			changed[name] = string(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return changed
}

func TestShieldUnderEachVersionAndDriver(t *testing.T) {
	for name, c := range map[string]struct {
		driver, parent      string
		dirs                []string // the shield's
		weight, high, usual string
		child               string
	}{
		"1, cgroupfs": {"cgroupfs", "/fogstorm_ab", []string{"cpu/fogstorm_ab/", "cpuacct/fogstorm_ab/"}, "cpu.shares", "262144", "1024", "c1"},
		"1, systemd":  {"systemd", "fogstorm_ab.slice", []string{"cpu/fogstorm_ab.slice/", "cpuacct/fogstorm_ab.slice/"}, "cpu.shares", "262144", "1024", "docker-c1.scope"},
		"2, cgroupfs": {"cgroupfs", "/fogstorm_ab", []string{"fogstorm_ab/"}, "cpu.weight", "10000", "100", "c1"},
		"2, systemd":  {"systemd", "fogstorm_ab.slice", []string{"fogstorm_ab.slice/"}, "cpu.weight", "10000", "100", "docker-c1.scope"},
	} {
		t.Run(name, func(t *testing.T) {
			weight := c.dirs[0] + c.weight
			files := map[string]string{weight: c.usual, "cpu/docker/cpu.shares": "1024", "system.slice/cpu.weight": "100"}
			quota := c.dirs[0] + c.child + "/cpu.cfs_quota_us"
			if strings.HasPrefix(name, "2") {
				files["cgroup.controllers"] = "cpu"
				quota = c.dirs[0] + c.child + "/cpu.max"
			}
			files[quota] = "1316"
			movedOut, movedIn := map[string]string{}, map[string]string{}
			for _, dir := range c.dirs {
				files[dir+c.child+"/cgroup.procs"], files[dir+"uncapped/cgroup.procs"] = "7\n8\n", ""
				movedOut[dir+"uncapped/cgroup.procs"] = "8"
				movedIn[dir+"uncapped/cgroup.procs"], movedIn[dir+c.child+"/cgroup.procs"] = "8", "8"
			}
			s := Shield{tree(t, files), ShieldName(c.driver, "ab")}
			if pids, err := s.Processes("c1"); s.Parent() != c.parent || !slices.Equal(pids, []int{7, 8}) {
				t.Errorf("parent %q and processes %v (%v), want %q with 7 and 8", s.Parent(), pids, err, c.parent)
			}
			check := func(step string, err error, want map[string]string) {
				if got := changes(t, s.Top, files); err != nil || !maps.Equal(got, want) {
					t.Errorf("after %s, the changes are %v (%v), want %v", step, got, err, want)
				}
			}
			check("Raise", s.Raise(), map[string]string{weight: c.high})
			check("Lower", s.Lower(), nil)
			check("SetQuota", s.SetQuota("c1", 1266), map[string]string{quota: "1266"})
			files[quota] = "1266"
			check("MoveOut", s.MoveOut(8), movedOut)
			check("MoveIn", s.MoveIn(8, "c1"), movedIn)
		})
	}
}

func TestOnlyAShieldIsEverChanged(t *testing.T) {
	files := map[string]string{"cgroup.controllers": "cpu", "cpu.weight": "100", "system.slice/cpu.weight": "100", "docker/": ""}
	top := tree(t, files)
	for _, name := range []string{ShieldName("none", "ab"), "system.slice", "docker", "fogstorm_ab/../system.slice"} {
		if s := (Shield{top, name}); s.Raise() == nil || s.MoveOut(1) == nil || s.Remove() == nil {
			t.Errorf("%q was taken for a shield", name)
		}
	}
	if err := (Shield{top, "fogstorm_absent"}).Raise(); err == nil || len(changes(t, top, files)) > 0 {
		t.Errorf("a shield that is not there was raised (%v), or files were changed: %v", err, changes(t, top, files))
	}
}

func TestRemoveLeavesNothingButWhatIsInUse(t *testing.T) {
	for left, files := range map[string]map[string]string{
		"cpu/docker":      {"cpu/fogstorm_ab/uncapped/": "", "memory/fogstorm_ab/": "", "cpu/docker/": ""},
		"fogstorm_cd/c1":  {"cgroup.controllers": "", "fogstorm_ab/uncapped/": "", "fogstorm_cd/c1/": ""},
		"cpu/fogstorm_ab": {"cpu/fogstorm_ab/c1/": ""},
	} {
		top := tree(t, files)
		err := Shield{top, "fogstorm_ab"}.Remove()
		found, _ := fs.Glob(os.DirFS(top), "*/*")
		if inUse := left == "cpu/fogstorm_ab"; !slices.Equal(found, []string{left}) || (err != nil) != inUse {
			t.Errorf("left are %q (%v), want %q", found, err, left)
		}
	}
}

func TestUsageUnderEachVersion(t *testing.T) {
	const ms = time.Millisecond
	for want, files := range map[Usage]map[string]string{
		{900 * ms, 0, 650 * ms}: {"cpuacct/cpuacct.usage": "900000000\n", "cpuacct/fogstorm_ab/cpuacct.usage": "650000000\n"},
		{400 * ms, 900 * ms, 650 * ms}: { // The top has missed work between ticks.
			"cgroup.controllers": "", "cpu.stat": "usage_usec 400000\n",
			"fogstorm_ab/cpu.stat": "usage_usec 650000\nuser_usec 1\n", "user.slice/cpu.stat": "usage_usec 250000\n",
		},
		{900 * ms, 650 * ms, 650 * ms}: {"cgroup.controllers": "", "cpu.stat": "usage_usec 900000\n", "fogstorm_ab/cpu.stat": "usage_usec 650000\n"},
	} {
		if got := (Shield{tree(t, files), "fogstorm_ab"}).Usage(); got != want {
			t.Errorf("usage = %v, want %v", got, want)
		}
	}
}
