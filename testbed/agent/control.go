package agent

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/docker/cgroup"
)

// Control serves the driver's calls in the container of Nimbus.
type Control struct{ common }

// HostTimes is how a host's cores have spent their time since it booted, summed over the cores.
type HostTimes struct {
	At    time.Duration // on the host's monotonic clock
	Cores int
	Idle  time.Duration
	Steal time.Duration // taken by the hypervisor for other guests
	Used  cgroup.Usage

	CoreIdle map[int]time.Duration // by number, of each core that this process may use
}

// Host reads the host's clock and CPU times.
func (Control) Host(_ None, t *HostTimes) (err error) {
	*t, err = ReadHost()
	return err
}

// ReadHost reads this host's clock and CPU times.
func ReadHost() (HostTimes, error) { return readHost(cgroup.Shield{Top: cgroup.Top}) }

func readHost(shield cgroup.Shield) (HostTimes, error) {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil {
		return HostTimes{}, err
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return HostTimes{}, err
	}
	const tick = 10 * time.Millisecond // USER_HZ
	t := HostTimes{At: now(), Used: shield.Usage(), CoreIdle: map[int]time.Duration{}}
	for line := range strings.Lines(string(stat)) {
		if !strings.HasPrefix(line, "cpu") || strings.HasPrefix(line, "cpu ") {
			continue
		}
		var core int
		var skip, idle, iowait, steal time.Duration
		if _, err := fmt.Sscanf(line, "cpu%d %d %d %d %d %d %d %d %d", &core, &skip, &skip, &skip, &idle, &iowait, &skip, &skip, &steal); err != nil {
			return HostTimes{}, fmt.Errorf("/proc/stat: %w", err)
		}
		t.Cores, t.Idle, t.Steal = t.Cores+1, t.Idle+(idle+iowait)*tick, t.Steal+steal*tick
		if allowed.IsSet(core) {
			t.CoreIdle[core] = (idle + iowait) * tick
		}
	}
	return t, nil
}

// Since returns the shares of the host's CPU time, between an earlier reading and this one, that were
// busy and that were stolen. Two counts can each fall short of the busy time, so it takes the greater:
// the time not idle misses work between two ticks on some kernels, and the cgroups' misses interrupts.
func (t HostTimes) Since(before HostTimes) (busy, steal float64) {
	used, _ := t.Used.Since(before.Used)
	return min(max(1-t.share(t.Idle-before.Idle, before), t.share(used, before)), 1), t.share(t.Steal-before.Steal, before)
}

// FleetSince returns the share of the host's CPU time that went to the run's containers, or 0 if that is not known.
func (t HostTimes) FleetSince(before HostTimes) float64 {
	_, shield := t.Used.Since(before.Used)
	return t.share(shield, before)
}

func (t HostTimes) share(cpu time.Duration, before HostTimes) float64 {
	return float64(cpu) / float64(t.At-before.At) / float64(t.Cores)
}
