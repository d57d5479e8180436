package testbed

import (
	"fmt"
	"math"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// BenchmarkFleet starts fleets in which every device has a Supervisor, or only one, and checks their links.
func BenchmarkFleet(b *testing.B) {
	m := &emulator{progress: watcher{}}
	defer m.close()
	if err := m.open(b.Context()); err != nil {
		b.Fatal(err)
	}
	for _, kind := range []string{"sensors", "supervisors"} {
		for _, devices := range []int{10, 30, 100} {
			b.Run(fmt.Sprint(kind, "-", devices), func(b *testing.B) {
				s, err := scenario.Parse("fleet", fmt.Appendf(nil, `
devices: [{name: n, count: %d, cpu: 0.2, memory: 512MiB}]
network: {delay: 10ms}
operators: [{name: in, at: n, rate: 10/s}, {name: out, inputs: [in]}]`, devices))
				if err != nil {
					b.Fatal(err)
				}
				m.cast.idle = map[string]bool{}
				for _, device := range s.Fleet.Names()[1:] {
					m.cast.idle[device] = kind == "sensors"
				}
				startFleet(b, m, s)
			})
		}
	}
}

func startFleet(b *testing.B, m *emulator, s *scenario.Scenario) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	phase := func(unit string, f func() error) {
		var seconds float64
		must(timed(&seconds, f))
		b.ReportMetric(seconds, unit)
	}
	defer phase("stop-s", func() error {
		defer func() { m.bed = nil }()
		return m.bed.close()
	})
	phase("start-s", func() error {
		compose, err := m.cast.render(s, m.image.Tag)
		must(err)
		return m.deploy(b.Context(), compose, 1)
	})
	var worst float64
	phase("check-s", func() error {
		links, err := m.bed.checkLinks(b.Context())
		for _, l := range links {
			worst = max(worst, math.Abs(float64(l.Excess())))
		}
		return err
	})
	b.ReportMetric(worst, "link-error-ms")

	usage := func() (memory model.Bytes, cpu time.Duration) {
		for _, d := range m.bed.devices {
			report, err := d.agent.Device().Report(b.Context(), "")
			must(err)
			memory, cpu = memory+report.Usage.Memory, cpu+report.Usage.CPU
		}
		return memory, cpu
	}
	const rest = 2 * time.Second
	_, before := usage()
	time.Sleep(rest)
	memory, after := usage()
	b.ReportMetric(memory.MiB(), "MiB")
	b.ReportMetric(float64(after-before)/float64(rest), "cores-at-rest")
}
