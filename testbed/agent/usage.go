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

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"fogstorm/docker/cgroup"
	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
	"fogstorm/testbed/wire"
)

// ReadHost reads this host's clock and CPU times.
func ReadHost() (wire.HostTimes, error) { return readHost(cgroup.Shield{Top: cgroup.Top}) }

func readHost(shield cgroup.Shield) (wire.HostTimes, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return wire.HostTimes{}, err
	}
	stat, err := proc.Stat()
	var allowed unix.CPUSet
	if err := errors.Join(err, unix.SchedGetaffinity(0, &allowed)); err != nil {
		return wire.HostTimes{}, err
	}
	duration := func(seconds float64) time.Duration {
		return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
	}
	t := wire.HostTimes{
		At: now(), Slowdown: slowdown, Cores: len(stat.CPU), Used: wire.CgroupTimes(shield.Usage()), CoreIdle: map[int]time.Duration{},
	}
	for core, times := range stat.CPU {
		idle := duration(times.Idle + times.Iowait)
		t.Idle += idle
		t.Steal += duration(times.Steal)
		if allowed.IsSet(int(core)) {
			t.CoreIdle[int(core)] = idle
		}
	}
	return t, nil
}

// readUsage returns the container's counters, with its cap as the scenario has it.
func readUsage() (wire.Usage, error) {
	usage, err := usageIn(os.DirFS("/sys"), ownCgroup(), now())
	usage.Quota *= slowdown.Factor()
	return usage, err
}

// readCaps returns the container's caps as the scenario has them.
func readCaps() (wire.Caps, error) {
	caps, err := capsIn(os.DirFS("/sys/" + ownCgroup()))
	caps.CPU *= slowdown.Factor()
	caps.Period = slowdown.Scenario(caps.Period)
	return caps, err
}

// ownCgroup returns the folder under /sys that has the container's cgroups.
var ownCgroup = sync.OnceValue(func() string {
	membership, _ := os.ReadFile("/proc/self/cgroup") // A kernel without this file has none of the counters either.
	return cgroupIn(os.DirFS("/sys"), string(membership))
})

// cgroupIn finds a container's cgroups from its /proc/self/cgroup. Under version 2, one that
// shares the host's cgroup namespace sees the whole tree, with the host's counters at the top.
func cgroupIn(sys fs.FS, membership string) string {
	const top = "fs/cgroup/"
	for line := range strings.Lines(membership) {
		own, unified := strings.CutPrefix(strings.TrimSpace(line), "0::")
		if dir := path.Join(top, own) + "/"; unified && exists(sys, dir+"cgroup.controllers") {
			return dir
		}
	}
	return top
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}

// usageIn reads a container's /sys, which has its cgroups, of either version, in the folder dir.
func usageIn(sys fs.FS, dir string, at time.Duration) (wire.Usage, error) {
	var errs []error
	count := func(file, key string) int64 {
		n, err := cgroup.ReadCounter(sys, file, key)
		if errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(file, dir) {
			err = fmt.Errorf("the container has no /sys/%s; its host needs the cpu and memory cgroups, "+
				"and under cgroup v1 also cpuacct", file)
		} else if errors.Is(err, cgroup.ErrNoCounter) {
			err = fmt.Errorf("no %q in /sys/%s; its host needs Linux 4.13 or later, with CPU quotas", key, file)
		}
		errs = append(errs, err)
		return n
	}

	u := wire.Usage{At: at}
	cpuStat := dir + "cpu.stat"
	if exists(sys, cpuStat) {
		limit, _ := fs.ReadFile(sys, dir+"cpu.max") // A missing file, like the word "max" in it, means no cap.
		var quota, period float64
		if _, err := fmt.Sscan(string(limit), &quota, &period); err == nil {
			u.Quota = quota / period
		}
		u.CPU = time.Duration(count(cpuStat, "usage_usec ")) * time.Microsecond
		u.Memory = model.Bytes(count(dir+"memory.stat", "anon "))
		u.OOMKills = count(dir+"memory.events", "oom_kill ")
	} else {
		cpuStat = dir + "cpu/cpu.stat"
		u.Quota = float64(max(0, count(dir+"cpu/cpu.cfs_quota_us", ""))) / float64(count(dir+"cpu/cpu.cfs_period_us", ""))
		u.CPU = time.Duration(count(dir+"cpuacct/cpuacct.usage", ""))
		u.Memory = model.Bytes(count(dir+"memory/memory.stat", "rss "))
		u.OOMKills = count(dir+"memory/memory.oom_control", "oom_kill ")
	}
	for _, file := range []string{dir + "pids.current", dir + "pids/pids.current"} {
		if exists(sys, file) {
			u.Processes = count(file, "")
		}
	}
	u.Periods = count(cpuStat, "nr_periods ")
	u.Throttled = count(cpuStat, "nr_throttled ")
	interfaces := []string{"class/net/" + shaper.Interface + "/statistics"}
	if !exists(sys, interfaces[0]) { // Under another shaper, the traffic with Nimbus cannot be told apart.
		interfaces, _ = fs.Glob(sys, "class/net/*/statistics") // It fails only on a bad pattern.
	}
	for _, traffic := range interfaces {
		if traffic != "class/net/lo/statistics" {
			u.Sent += model.Bytes(count(traffic+"/tx_bytes", ""))
			u.Received += model.Bytes(count(traffic+"/rx_bytes", ""))
		}
	}
	return u, errors.Join(errs...)
}

// capsIn reads the caps in a container's cgroups, of either version.
func capsIn(cgroups fs.FS) (wire.Caps, error) {
	files := []string{"cpu.max", "memory.max"}
	if !exists(cgroups, files[0]) {
		files = []string{"cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us", "memory/memory.limit_in_bytes"}
	}
	var limits []int64
	for _, file := range files {
		text, err := fs.ReadFile(cgroups, file)
		if err != nil {
			return wire.Caps{}, fmt.Errorf("reading the container's caps: %w", err)
		}
		for word := range strings.FieldsSeq(string(text)) {
			n, _ := strconv.ParseInt(word, 10, 64)
			if n < 0 || n > 1<<62 { // These, like "max", stand for no limit.
				n = 0
			}
			limits = append(limits, n)
		}
	}
	if len(limits) != 3 || limits[1] == 0 {
		return wire.Caps{}, fmt.Errorf("cannot make out the container's caps in %v", files)
	}
	quota, period, memory := limits[0], limits[1], model.Bytes(limits[2])
	return wire.Caps{CPU: float64(quota) / float64(period), Period: time.Duration(period) * time.Microsecond, Memory: memory}, nil
}
