package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Usage is CPU time as the scheduler counts it: to the nanosecond, and not by the timer's tick.
// What cannot be read is zero. A container that is not given the host's cgroups sees only its own use.
type Usage struct {
	Top    time.Duration // of all processes; under version 2, the kernel samples this one at the tick after all
	Groups time.Duration // under version 2, of the cgroups at the top, which hold all but the kernel's own threads
	Shield time.Duration
}

// Usage reads the counters of the host and of the shield.
func (s Shield) Usage() Usage {
	u := Usage{Top: nanoseconds(filepath.Join(s.Top, "cpuacct"))}
	read := nanoseconds
	if unified(s.Top) {
		read = microseconds
		u.Top = read(s.Top)
		entries, _ := os.ReadDir(s.Top) // then there are none
		for _, entry := range entries {
			if entry.IsDir() {
				u.Groups += read(filepath.Join(s.Top, entry.Name()))
			}
		}
	}
	if dirs := s.dirs(); s.Name != "" {
		u.Shield = read(dirs[len(dirs)-1])
	}
	return u
}

// Since returns the CPU time that the host, and the shield within it, have used since an earlier reading.
func (u Usage) Since(before Usage) (host, shield time.Duration) {
	shield = u.Shield - before.Shield
	return max(u.Top-before.Top, u.Groups-before.Groups, shield), shield
}

func nanoseconds(cgroup string) time.Duration {
	return time.Duration(count(filepath.Join(cgroup, "cpuacct.usage"), ""))
}

func microseconds(cgroup string) time.Duration {
	return time.Duration(count(filepath.Join(cgroup, "cpu.stat"), "usage_usec ")) * time.Microsecond
}

// count returns the number after a key in a file, or 0 if there is none.
func count(path, key string) int64 {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
			return n
		}
	}
	return 0
}
