package run

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"

	"fogstorm/planner/model"
)

// fullBelow is the free space at which a disk counts as full: what failed may have freed some.
const fullBelow = 16 * model.MiB

// freeSpace returns what an ordinary user may still write to a folder's disk, if that can be told.
func freeSpace(dir string) (free model.Bytes, known bool) {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return model.Bytes(disk.Bavail) * model.Bytes(disk.Bsize), true
}

// What a run keeps on disk, in bytes.
const (
	sampleRow   = 85  // of a trial's readings, without the names in it
	sinkInRow   = 20  // for each sink of a job that has several
	hostNames   = 64  // in a row, at a guess
	spooledSize = 160 // of a reading that waits on its device: a header, and a body without padding
)

// readings returns how many a trial has, given the seconds for which it settles.
func readings(e *Experiment, settle float64) (n float64) {
	fastest := map[string]float64{}
	for _, c := range e.Scenario.Conditions() {
		for _, o := range c.Job.Operators {
			fastest[o.Name] = max(fastest[o.Name], o.Rate)
		}
	}
	for _, rate := range fastest {
		n += rate * (settle + e.Record.Duration)
	}
	return n
}

// folderSize returns about how much the trials that the experiment lacks will add to its folder.
func folderSize(e *Experiment) model.Bytes {
	r, names := e.Record, 0
	for _, o := range r.Operators {
		for device := range o.At {
			names = max(names, len(o.Name)+len(device))
		}
	}
	trials := max(0, r.Repeats*len(r.Placements)-len(r.Trials))
	return model.Bytes(float64(trials) * readings(e, 0) * float64(sampleRow+hostNames+names+sinkInRow*len(r.Flows)))
}

// CheckDisk refuses experiments whose readings would fill the disk of their folder.
func CheckDisk(dir string, experiments ...*Experiment) error {
	var need model.Bytes
	for _, e := range experiments {
		need += folderSize(e)
	}
	free, known := freeSpace(dir)
	for !known && filepath.Dir(dir) != dir { // The folder may not exist yet.
		dir = filepath.Dir(dir)
		free, known = freeSpace(dir)
	}
	if known && need > free-fullBelow {
		return fmt.Errorf("the run's readings would take about %.0f MiB, and %.0f are free in %s; "+
			"lower the duration, the repeats or the rate, or give --out a folder on a larger disk", need.MiB(), free.MiB(), dir)
	}
	return nil
}

// checkSpool refuses an experiment whose readings for one trial would fill the engine's disk while they wait to be sent.
func checkSpool(e *Experiment, engineDir string) error {
	timing := e.Record.Timing
	need := model.Bytes(spooledSize * readings(e, timing.Settle+timing.Stagger*float64(e.Record.Repeats-1)))
	if free, known := freeSpace(engineDir); known && need > free-fullBelow {
		return fmt.Errorf("a trial's readings would take about %.0f MiB on its devices, and the Docker engine has %.0f free in %s; "+
			"lower the duration or the rate, or make room there", need.MiB(), free.MiB(), engineDir)
	}
	return nil
}

// IsFull is false for a folder that this machine does not have.
func IsFull(dir string) bool {
	free, known := freeSpace(dir)
	return known && free < fullBelow
}

// blameDisk adds the remedy to an error that a full disk may have caused.
func blameDisk(err error, runDir string, disks Disks) error {
	if err == nil || errors.Is(err, ErrInterrupted) && !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	text := strings.ToLower(err.Error()) // From the engine or a container, the kernel's error comes only as text.
	if !strings.Contains(text, syscall.ENOSPC.Error()) && !strings.Contains(text, syscall.EDQUOT.Error()) && !IsFull(disks.Engine) {
		return err
	}
	remedy := "A disk is full; make room on it."
	list := func(dir, what string) {
		if free, known := freeSpace(dir); known {
			remedy += fmt.Sprintf("\n    %.0f MiB are free for %s, %s", free.MiB(), dir, what)
		}
	}
	list(runDir, "the run's folder")
	list(disks.Cache, "the cache (FOGSTORM_CACHE moves it)")
	list(disks.Engine, "the Docker engine's data")
	return errors.Join(err, errors.New(remedy))
}
