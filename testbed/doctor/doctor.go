// Package doctor checks that a host can give trustworthy figures.
package doctor

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"fogstorm/reports/analysis"
	"fogstorm/reports/record"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/cluster"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// A Finding is one thing that Examine checked.
type Finding struct {
	OK     bool
	Text   string
	Remedy string // It is shown only if the finding is not OK.
}

// probeJob is a job that goes over a link and back, and works for 1 ms between.
const probeJob = `
name: doctor
devices: [{name: near, cpu: 0.5, memory: 512MiB}, {name: far, cpu: 0.5, memory: 512MiB}]
network: {delay: 20ms}
operators:
  - {name: sensor, at: near, rate: 100/s}
  - {name: echo, inputs: [sensor], work: 1ms, only: far, deliver: near}
run: {placements: [equal-split], repeats: 1, duration: 4s, slowdown: 1}
`

const (
	probeJobLeast = 41   // The job must take this many milliseconds.
	probeJobMost  = 46   // It may take this many, with Storm's own time for two hops.
	idleBelow     = 0.25 // A host is idle if its cores are busy for less than this share of the time.
	enoughDevices = 10   // The built-in scenarios have this many.
)

// Examine checks this host without a scenario. It returns an error if no run is possible at all.
func Examine(ctx context.Context, progress run.Progress) ([]Finding, error) {
	idle, err := examineLoad(ctx)
	if err != nil {
		return nil, err
	}
	findings := []Finding{idle}
	dir, err := os.MkdirTemp("", "fogstorm-doctor")
	if err != nil {
		return findings, err
	}
	defer os.RemoveAll(dir)
	s, err := scenario.Parse("doctor", []byte(probeJob))
	if err != nil {
		return findings, err
	}
	e, err := run.Prepare(ctx, s, run.Options{Dir: dir})
	if err != nil {
		return findings, err
	}
	if err := cluster.Emulate(ctx, progress, e); err != nil {
		return findings, err
	}
	return append(findings, examineRun(analysis.Summarize(e.Record))...), nil
}

func examineLoad(ctx context.Context) (Finding, error) {
	before, err := agent.ReadHost()
	if err != nil {
		return Finding{}, err
	}
	if run.Sleep(ctx, time.Second) != nil {
		return Finding{}, run.ErrInterrupted
	}
	after, err := agent.ReadHost()
	busy, steal := after.Since(before)
	text := fmt.Sprintf("at rest, this machine's cores are %.0f%% busy, and %.0f%% stolen", 100*busy, 100*steal)
	return Finding{busy < idleBelow, text, "stop its other work before a run"}, err
}

func examineRun(s *analysis.Summary) []Finding {
	machine := s.Run.Machine
	link := s.Links[0]
	trials := s.Placements[0].Trials
	t := trials[len(trials)-1]
	if t.Status == record.Failed {
		return []Finding{{false, "a small job failed: " + t.Reason, strings.TrimSpace("see what it printed\n" + t.Log)}}
	}
	const quiet = "stop other work on the host, or use one with cores of its own"
	// The devices' workers, the operators and the passing of tuples each get a third of the comfortable load.
	third := run.ComfortableLoad * float64(machine.Cores) / 3
	busy := int(third / placement.WorkerLoad.Cores)
	devices := int((machine.MemoryMiB*run.UsableMemory - placement.ControlLoad.Memory.MiB()) / placement.WorkerLoad.Memory.MiB())
	return []Finding{
		{true, fmt.Sprintf("Docker %s on Linux %s runs Storm %s in capped containers", machine.Docker, machine.Kernel, machine.Storm), ""},
		{true, fmt.Sprintf("at full speed, %d cores carry about %d busy devices and %.1f cores of operators' work; "+
			"more needs slow motion", machine.Cores, busy, third), ""},
		{devices >= enoughDevices, fmt.Sprintf("%.1f GiB hold about %d devices with a worker", machine.MemoryMiB/1024, devices),
			"the built-in scenarios have ten; give Docker more memory"},
		{true, fmt.Sprintf("Storm's own steps cost %.2f times what plan assumes; a run's predictions allow for that",
			machine.Overhead), ""},
		{analysis.LinkExact(link), fmt.Sprintf("a round trip of %.0f ms measures %.2f ms", link.Declared, link.Measured), quiet},
		examinePriority(t.Harm),
		{analysis.HostFault(t.Trial) == "", fmt.Sprintf("during a trial the host is %.0f%% busy, its stalls add %.1f ms to the p99, "+
			"and 99%% of packets leave within %.2f ms of their time", 100*t.Host.Busy, t.Harm.P99.Rise(), t.Shaper.P99), quiet},
		{t.P50 >= probeJobLeast && t.P50 <= probeJobMost,
			fmt.Sprintf("a job that needs %d ms measures %.1f ms", probeJobLeast, t.P50), quiet},
	}
}

func examinePriority(h *record.Harm) Finding {
	if h.Unshielded != "" {
		return Finding{false, "the devices cannot be shielded from other programs: " + h.Unshielded,
			"use an engine that runs as root, or stop other work during a run; a trial that it harms is void"}
	}
	return Finding{true, "the devices win the CPU against other programs", ""}
}
