// Package cgroup works on a host's cgroups, of version 1 or 2. It changes only
// a run's shield: the parent cgroup of the run's containers, and of no others.
package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// Top is where a host has its cgroups.
	Top = "/sys/fs/cgroup"
	// MostShares is the highest CPU weight under version 1, in which Docker takes it too.
	MostShares = 262144
	// These are the usual CPU weight under version 1, and the highest and the usual under version 2.
	usualShares, mostWeight, usualWeight = 1024, 10000, 100
	// prefix starts the name of every shield. It has no dash, with which systemd would nest one slice in another.
	prefix = "fogstorm_"
	// outside is the cgroup, in a shield, of the processes that have left their containers' caps.
	outside = "uncapped"
)

// A Shield lies at the top of a host's cgroups, where its weight counts against all other programs.
type Shield struct {
	Top  string // where the host's cgroups are mounted
	Name string // "" if the run has none
}

// ShieldName returns the name of an owner's shield under one of Docker's cgroup drivers, or "" if that allows none.
func ShieldName(driver, owner string) string {
	switch driver {
	case "cgroupfs":
		return prefix + owner
	case "systemd":
		return prefix + owner + ".slice"
	}
	return ""
}

// IsSlice reports whether systemd manages the shield.
func (s Shield) IsSlice() bool { return strings.HasSuffix(s.Name, ".slice") }

// Parent returns the shield's name as Docker takes it for a container's cgroup parent.
func (s Shield) Parent() string {
	if s.Name == "" || s.IsSlice() {
		return s.Name
	}
	return "/" + s.Name
}

func (s Shield) check() error {
	if !strings.HasPrefix(s.Name, prefix) || strings.Contains(s.Name, "/") {
		return fmt.Errorf("the cgroup %q is not one of fogstorm's", s.Name)
	}
	return nil
}

// unified reports whether the cgroups mounted at top are of version 2.
func unified(top string) bool {
	_, err := os.Stat(filepath.Join(top, "cgroup.controllers"))
	return err == nil
}

// dirs returns the shield's folders: first the one that limits CPU time, and under version 1 also the one that counts it.
func (s Shield) dirs() []string {
	if unified(s.Top) {
		return []string{filepath.Join(s.Top, s.Name)}
	}
	return []string{filepath.Join(s.Top, "cpu", s.Name), filepath.Join(s.Top, "cpuacct", s.Name)}
}

// Raise gives the shield the highest weight there is.
func (s Shield) Raise() error { return s.setWeight(MostShares, mostWeight) }

// Lower gives the shield the weight of any other cgroup.
func (s Shield) Lower() error { return s.setWeight(usualShares, usualWeight) }

func (s Shield) setWeight(shares, weight int) error {
	if unified(s.Top) {
		return s.write(s.dirs()[0], "cpu.weight", weight)
	}
	return s.write(s.dirs()[0], "cpu.shares", shares)
}

// SetQuota sets a container's CPU time in each of its periods, in microseconds.
func (s Shield) SetQuota(container string, quota int) error {
	file := "cpu.cfs_quota_us"
	if unified(s.Top) {
		file = "cpu.max" // Given one number, it keeps its period.
	}
	return s.write(filepath.Join(s.dirs()[0], s.child(container)), file, quota)
}

// Processes returns the ids of the processes in a container's cgroup.
func (s Shield) Processes(container string) (pids []int, err error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	list, err := os.ReadFile(filepath.Join(s.dirs()[0], s.child(container), "cgroup.procs"))
	for word := range strings.FieldsSeq(string(list)) {
		pid, _ := strconv.Atoi(word) // The kernel writes only numbers.
		pids = append(pids, pid)
	}
	return pids, err
}

// child returns the name of a container's cgroup, from the container's id.
func (s Shield) child(container string) string {
	if s.IsSlice() {
		return "docker-" + container + ".scope"
	}
	return container
}

// MoveOut takes a process out of its container's CPU cap and count. It stays in the shield, and ends with its container.
func (s Shield) MoveOut(pid int) error {
	if err := s.check(); err != nil {
		return err
	}
	for _, dir := range s.dirs() {
		if err := os.Mkdir(filepath.Join(dir, outside), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return s.move(pid, outside)
}

// MoveIn undoes MoveOut.
func (s Shield) MoveIn(pid int, container string) error { return s.move(pid, s.child(container)) }

func (s Shield) move(pid int, child string) error {
	for _, dir := range s.dirs() {
		if err := s.write(filepath.Join(dir, child), "cgroup.procs", pid); err != nil {
			return err
		}
	}
	return nil
}

// Remove removes a shield whose containers are gone. The kernel refuses to remove a cgroup that is in use.
func (s Shield) Remove() error {
	if err := s.check(); err != nil {
		return err
	}
	dirs := s.dirs()
	if !unified(s.Top) {
		dirs, _ = filepath.Glob(filepath.Join(s.Top, "*", s.Name)) // There is one for each controller. Glob fails only on a bad pattern.
	}
	var errs []error
	for _, dir := range dirs {
		for _, path := range []string{filepath.Join(dir, outside), dir} {
			if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// write sets a number in a file that the kernel has made in the shield.
func (s Shield) write(dir, name string, n int) error {
	if err := s.check(); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strconv.Itoa(n))
	return errors.Join(err, file.Close())
}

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
