package testbed

import (
	"context"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// recordCaps reads the caps in each device's cgroups, and adds to the trial those readings that it lacks.
// "declared" is the bed's devices as the scenario has them now.
func recordCaps(ctx context.Context, b *bed, declared []model.Device, trial *record.Trial) error {
	for i, d := range declared {
		caps, err := b.devices[i].agent.Device().Caps(ctx)
		if err != nil {
			return err
		}
		reading := record.CapReading{Device: d.Name, CPU: d.Cap(), MemoryMiB: d.Memory.MiB(), Found: foundCap(caps)}
		if !slices.Contains(trial.Caps, reading) {
			trial.Caps = append(trial.Caps, reading)
		}
	}
	return nil
}

func sameCap(a, b model.Device) bool { return a.Cap() == b.Cap() }

func foundCap(c wire.Caps) record.FoundCap {
	return record.FoundCap{CPU: c.CPU, Period: model.Millis(c.Period), MemoryMiB: c.Memory.MiB()}
}
