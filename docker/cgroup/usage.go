package cgroup

import (
	"cmp"
	"errors"
	"io/fs"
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
func (s Shield) Usage() (u Usage) {
	read := func(dir, file, key string) time.Duration {
		n, _ := ReadCounter(os.DirFS(dir), file, key)
		return time.Duration(n)
	}
	if !unified(s.Top) {
		u.Top = read(filepath.Join(s.Top, "cpuacct"), "cpuacct.usage", "")
		if s.Name != "" {
			u.Shield = read(filepath.Join(s.Top, "cpuacct", s.Name), "cpuacct.usage", "")
		}
		return u
	}
	used := func(name string) time.Duration {
		return read(filepath.Join(s.Top, name), "cpu.stat", "usage_usec ") * time.Microsecond
	}
	u.Top = used("")
	entries, _ := os.ReadDir(s.Top) // After an error there are none.
	for _, entry := range entries {
		if entry.IsDir() {
			u.Groups += used(entry.Name())
		}
	}
	if s.Name != "" {
		u.Shield = used(s.Name)
	}
	return u
}

// ErrNoCounter is the error of ReadCounter for a file that lacks the key.
var ErrNoCounter = errors.New("no such counter")

// ReadCounter returns the number that follows a key at the start of a line, or with the key "" a file's only number.
func ReadCounter(files fs.FS, file, key string) (int64, error) {
	text, err := fs.ReadFile(files, file)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			return strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
		}
	}
	return 0, cmp.Or(err, ErrNoCounter)
}
