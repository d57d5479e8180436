package agent

import (
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"fogstorm/testbed/wire"
)

var (
	cgroupV1 = map[string]string{
		"cpuacct/cpuacct.usage":        "1500000000\n",
		"pids/pids.current":            "90\n",
		"cpu/cpu.cfs_quota_us":         "2500\n",
		"cpu/cpu.cfs_period_us":        "10000\n",
		"cpu/cpu.stat":                 "nr_periods 40\nnr_throttled 7\nthrottled_time 9\n",
		"memory/memory.limit_in_bytes": "8192\n",
		"memory/memory.stat":           "cache 1\nrss 4096\nrss_huge 0\ntotal_rss 5\n",
		"memory/memory.oom_control":    "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
	}
	cgroupV2 = map[string]string{
		"cgroup.controllers": "cpuset cpu io memory pids\n",
		"cpu.stat":           "usage_usec 1500000\nuser_usec 3\ncore_sched.force_idle_usec 0\nnr_periods 40\nnr_throttled 7\nthrottled_usec 9\n",
		"pids.current":       "90\n",
		"cpu.max":            "2500 10000\n",
		"memory.max":         "8192\n",
		"memory.stat":        "anon 4096\nfile 1\nanon_thp 0\ninactive_anon 5\n",
		"memory.events":      "max 9\noom 3\noom_kill 2\noom_group_kill 0\n",
	}
)

// sysWith returns a container's /sys, with the files in a folder of its cgroups.
func sysWith(dir string, files map[string]string) fstest.MapFS {
	sys := fstest.MapFS{
		"class/net/fogstorm/statistics/tx_bytes": {Data: []byte("11\n")},
		"class/net/fogstorm/statistics/rx_bytes": {Data: []byte("12\n")},
	}
	for name, text := range files {
		sys["fs/cgroup/"+dir+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return sys
}

func TestUsageUnderEitherCgroupVersion(t *testing.T) {
	const scope = "system.slice/docker-1f.scope"
	wholeTree := sysWith(scope+"/", cgroupV2)
	maps.Copy(wholeTree, sysWith("", map[string]string{
		"cgroup.controllers": "cpuset cpu io memory pids\n",
		"cpu.stat":           "usage_usec 99000000\nnr_periods 0\nnr_throttled 0\n",
		"memory.stat":        "anon 99999\n",
	}))
	want := wire.Usage{At: 1, CPU: 1500 * time.Millisecond, Quota: 0.25, Periods: 40, Throttled: 7, Memory: 4096, OOMKills: 2, Processes: 90, Sent: 11, Received: 12}
	wantCaps := wire.Caps{CPU: 0.25, Period: 10 * time.Millisecond, Memory: 8192}
	for name, c := range map[string]struct {
		sys        fstest.MapFS
		membership string
	}{
		"v1":                         {sysWith("", cgroupV1), "4:memory:/docker/1f\n1:cpu:/docker/1f\n0::/docker/1f\n"},
		"v2":                         {sysWith("", cgroupV2), "0::/\n"},
		"v2 in the host's namespace": {wholeTree, "0::/" + scope + "\n"},
		"v2 with its own folder":     {sysWith("", cgroupV2), "0::/" + scope + "\n"},
	} {
		dir := cgroupIn(c.sys, c.membership)
		if got, err := usageIn(c.sys, dir, 1); got != want || err != nil {
			t.Errorf("%s: usage = %+v, %v; want %+v", name, got, err, want)
		}
		own, _ := fs.Sub(c.sys, strings.TrimSuffix(dir, "/"))
		if got, err := capsIn(own); got != wantCaps || err != nil {
			t.Errorf("%s: caps = %+v, %v; want %+v", name, got, err, wantCaps)
		}
	}
}

func TestAMissingCounterIsAnErrorAndNotZero(t *testing.T) {
	noAccounting, noQuotas := sysWith("", cgroupV1), sysWith("", cgroupV2)
	delete(noAccounting, "fs/cgroup/cpuacct/cpuacct.usage")
	noQuotas["fs/cgroup/cpu.stat"].Data = []byte("usage_usec 1500000\n")
	for want, sys := range map[string]fstest.MapFS{"cpuacct.usage": noAccounting, "nr_periods": noQuotas} {
		if _, err := usageIn(sys, cgroupIn(sys, "0::/\n"), 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v; want one that names %s", err, want)
		}
	}
}
