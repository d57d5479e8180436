package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
)

// Usage is a device's counters, all but Memory and Processes since its container started.
type Usage struct {
	At        time.Duration // on the host's monotonic clock
	CPU       time.Duration
	Other     time.Duration // of CPU, what the work of a load event took
	Quota     float64       // the CPU cap, in cores; zero is none
	Periods   int64         // of the CPU cap, in which the device ran
	Throttled int64         // periods in which it used up its quota
	Memory    model.Bytes   // in use by its processes, apart from mapped files
	OOMKills  int64
	Processes int64       // with their threads; zero if the host does not count them
	Sent      model.Bytes // to other devices
	Received  model.Bytes
}

func readUsage() (Usage, error) { return usageIn(os.DirFS("/sys"), ownCgroup(), now()) }

// ownCgroup returns the folder under /sys that has the container's cgroups.
var ownCgroup = sync.OnceValue(func() string {
	membership, _ := os.ReadFile("/proc/self/cgroup") // a kernel without it has none of the files either
	return cgroupIn(os.DirFS("/sys"), string(membership))
})

// cgroupIn finds a container's cgroups from its /proc/self/cgroup. Under version 2, one that
// shares the host's cgroup namespace sees the whole tree, with the host's counters at the top.
func cgroupIn(sys fs.FS, membership string) string {
	const top = "fs/cgroup/"
	for line := range strings.Lines(membership) {
		if own, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok {
			dir := path.Join(top, own) + "/"
			if _, err := fs.Stat(sys, dir+"cgroup.controllers"); err == nil {
				return dir
			}
		}
	}
	return top
}

// usageIn reads a container's /sys, with either version of cgroups in that folder.
func usageIn(sys fs.FS, cgroup string, at time.Duration) (Usage, error) {
	var errs []error
	// count returns the number after the key, or a file's only number.
	count := func(file, key string) int64 {
		text, err := fs.ReadFile(sys, file)
		for line := range strings.Lines(string(text)) {
			if rest, ok := strings.CutPrefix(line, key); ok {
				n, err := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
				errs = append(errs, err)
				return n
			}
		}
		if errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(file, cgroup) {
			err = fmt.Errorf("the container has no /sys/%s; its host needs the cpu and memory cgroups, and under cgroup v1 also cpuacct", file)
		} else if err == nil {
			err = fmt.Errorf("no %q in /sys/%s; its host needs Linux 4.13 or later, with CPU quotas", key, file)
		}
		errs = append(errs, err)
		return 0
	}

	u := Usage{At: at}
	cpuStat := cgroup + "cpu.stat"
	if _, err := fs.Stat(sys, cpuStat); err == nil {
		limit, _ := fs.ReadFile(sys, cgroup+"cpu.max") // "max" or a missing file is no cap
		var quota, period float64
		if _, err := fmt.Sscan(string(limit), &quota, &period); err == nil {
			u.Quota = quota / period
		}
		u.CPU = time.Duration(count(cpuStat, "usage_usec ")) * time.Microsecond
		u.Memory = model.Bytes(count(cgroup+"memory.stat", "anon "))
		u.OOMKills = count(cgroup+"memory.events", "oom_kill ")
	} else {
		cpuStat = cgroup + "cpu/cpu.stat"
		u.Quota = float64(max(0, count(cgroup+"cpu/cpu.cfs_quota_us", ""))) / float64(count(cgroup+"cpu/cpu.cfs_period_us", ""))
		u.CPU = time.Duration(count(cgroup+"cpuacct/cpuacct.usage", ""))
		u.Memory = model.Bytes(count(cgroup+"memory/memory.stat", "rss "))
		u.OOMKills = count(cgroup+"memory/memory.oom_control", "oom_kill ")
	}
	for _, file := range []string{"pids.current", "pids/pids.current"} {
		if _, err := fs.Stat(sys, cgroup+file); err == nil {
			u.Processes = count(cgroup+file, "")
		}
	}
	u.Periods, u.Throttled = count(cpuStat, "nr_periods "), count(cpuStat, "nr_throttled ")
	interfaces, _ := fs.Glob(sys, "class/net/"+shaper.Interface+"/statistics") // fails only on a bad pattern
	if interfaces == nil {                                                     // under another shaper, the traffic with Nimbus cannot be told apart
		interfaces, _ = fs.Glob(sys, "class/net/*/statistics")
	}
	for _, traffic := range interfaces {
		if traffic != "class/net/lo/statistics" {
			u.Sent, u.Received = u.Sent+model.Bytes(count(traffic+"/tx_bytes", "")), u.Received+model.Bytes(count(traffic+"/rx_bytes", ""))
		}
	}
	return u, errors.Join(errs...)
}
