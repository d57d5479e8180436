package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/docker/storm"
	"fogstorm/planner/model"
)

// Build returns a digest of the running program, which an image holds unchanged.
var Build = sync.OnceValues(func() (string, error) {
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return "", err
	}
	defer program.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, program)
	return fmt.Sprintf("%x", sum.Sum(nil)[:6]), err
})

// OtherBuild is the error for a container whose program is not the driver's.
func OtherBuild(who, theirs, ours string) error {
	return fmt.Errorf("%s runs another build of fogstorm (%.12q, and this is %q); attach with the program that made its image, "+
		"or start the stack again from this one's 'fogstorm image --save'", who, theirs, ours)
}

// An Identity is what a container knows of itself and of its host.
type Identity struct {
	Build  string
	Device string // its name in the scenario; the control container has none
	Caps   Caps

	Boot       string // differs between hosts, and so between monotonic clocks
	Kernel     string
	HostMemory model.Bytes
}

// Caps are a container's limits. Zero is none.
type Caps struct {
	CPU    float64 // cores
	Period time.Duration
	Memory model.Bytes
}

// Caps reads the caps that are in force.
func (*Device) Caps(_ None, caps *Caps) (err error) {
	*caps, err = ownCaps()
	return err
}

func ownCaps() (Caps, error) { return capsIn(os.DirFS("/sys/" + ownCgroup())) }

// Identify describes the container.
func (common) Identify(_ None, id *Identity) error {
	build, errBuild := Build()
	caps, errCaps := ownCaps()
	boot, errBoot := os.ReadFile("/proc/sys/kernel/random/boot_id")
	var name unix.Utsname
	var info unix.Sysinfo_t
	err := errors.Join(errBuild, errCaps, errBoot, unix.Uname(&name), unix.Sysinfo(&info))
	*id = Identity{
		Build: build, Device: os.Getenv("FOGSTORM_DEVICE"), Caps: caps,
		Boot: string(boot), Kernel: unix.ByteSliceToString(name.Release[:]), HostMemory: model.Bytes(info.Totalram) * model.Bytes(info.Unit),
	}
	return err
}

// capsIn reads a container's cgroups, of either version.
func capsIn(cgroup fs.FS) (Caps, error) {
	files := []string{"cpu.max", "memory.max"}
	if _, err := fs.Stat(cgroup, files[0]); err != nil {
		files = []string{"cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us", "memory/memory.limit_in_bytes"}
	}
	var limits []int64 // the quota and the period in µs, and bytes
	for _, file := range files {
		text, err := fs.ReadFile(cgroup, file)
		if err != nil {
			return Caps{}, fmt.Errorf("reading the container's caps: %w", err)
		}
		for word := range strings.FieldsSeq(string(text)) {
			n, _ := strconv.ParseInt(word, 10, 64)
			if n < 0 || n > 1<<62 { // these, like "max", stand for no limit
				n = 0
			}
			limits = append(limits, n)
		}
	}
	if len(limits) != 3 || limits[1] == 0 {
		return Caps{}, fmt.Errorf("cannot make out the container's caps in %v", files)
	}
	return Caps{CPU: float64(limits[0]) / float64(limits[1]), Period: time.Duration(limits[1]) * time.Microsecond, Memory: model.Bytes(limits[2])}, nil
}

// Plugin returns the image's jar that enforces plans.
func (Control) Plugin(_ None, jar *[]byte) (err error) {
	*jar, err = storm.Plugin(storm.Home)
	return err
}
