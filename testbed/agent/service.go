package agent

import (
	"debug/buildinfo"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"fogstorm/docker/storm"
	"fogstorm/testbed/wire"
)

// Inspect is a shaper's call, as only that container may look into the host's processes.
func (*shaperServer) Inspect(first int, service *wire.Service) error {
	service.Slowed = true
	for _, pid := range append(descendants(first), first) {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue // It has just ended.
		}
		stat, errStat := process.Stat()
		mapped, errMaps := process.ProcMaps()
		if errStat != nil || errMaps == nil && len(mapped) == 0 {
			continue
		}
		service.CPU += time.Duration(stat.CPUTime() * float64(time.Second))
		service.Slowed = service.Slowed && slices.ContainsFunc(mapped, isFaketime) && !isGo(pid)
	}
	return nil
}

func isFaketime(m *procfs.ProcMap) bool { return m.Pathname == storm.Faketime }

// isGo reports whether a process runs a Go program, which reads the clock without the C library even if it has loaded that.
func isGo(pid int) bool {
	_, err := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", pid))
	return err == nil
}
