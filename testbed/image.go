package testbed

import (
	"context"
	"errors"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/reports"
	"fogstorm/testbed/agent"
	"fogstorm/testbed/scenario"
)

// rehearsal is a small job that has each JVM load the classes that any job needs.
const rehearsal = `
devices: [{name: a, cpu: 1, memory: 1GiB}, {name: b, cpu: 1, memory: 1GiB}]
operators:
  - {name: in, at: a, rate: 50/s}
  - {name: out, inputs: [in], work: 0.1ms, memory: 1MiB, deliver: a}
quality: {checks: [completeness], work: 0.1ms}
run: {placements: [default, equal-split], duration: 2s}
`

// prepareImage returns the image. The first time, it runs a rehearsal to make
// the class-data archive, with which every later JVM starts in half the time.
func prepareImage(ctx context.Context, engine *docker.Engine, progress Progress) (docker.Image, error) {
	image, err := engine.Image(ctx)
	if err != nil || image.Archived {
		return image, err
	}
	progress.Step("Rehearsing a job, to make the JVMs start faster from now on")
	b := newBed(engine)
	archive, err := rehearse(ctx, b, image)
	if err := errors.Join(err, b.close()); err != nil {
		return image, err
	}
	if err := image.AddArchive(archive); err != nil {
		return image, err
	}
	return engine.Image(ctx)
}

func rehearse(ctx context.Context, b *bed, image docker.Image) (archive []byte, err error) {
	s, err := scenario.Parse("rehearsal", []byte(rehearsal))
	if err != nil {
		return nil, err
	}
	compose, _, err := fogify.Render(s.Name, s.Fleet, fogify.Options{Image: image.Tag})
	if err != nil {
		return nil, err
	}
	if err := b.deploy(ctx, compose, 0); err != nil {
		return nil, err
	}
	err = b.guard(ctx, func(ctx context.Context) error {
		classes, err := rehearseTrials(ctx, b, s)
		if err == nil {
			archive, err = agent.Call[[]byte](ctx, b.control.agent, "Control.DumpArchive", classes)
		}
		return err
	})
	return archive, err
}

func rehearseTrials(ctx context.Context, b *bed, s *scenario.Scenario) ([]string, error) {
	var classes []string
	collect := func(n *node, method string) error {
		loaded, err := agent.Call[[]string](ctx, n.agent, method, true)
		classes = append(classes, loaded...)
		return err
	}
	for _, name := range s.Run.Placements {
		p, err := resolve(ctx, s, name)
		if err != nil {
			return nil, err
		}
		t := trial{bed: b, scenario: s, placement: p, seconds: &reports.Seconds{}, step: func(string) {}}
		record, err := t.run(ctx, 1)
		if err != nil {
			return nil, err
		}
		if record.Status == reports.Failed {
			return nil, errors.New(record.Reason)
		}
		if err := errors.Join(collect(b.devices[0], "Device.LoadedClasses"), collect(b.devices[1], "Device.LoadedClasses")); err != nil {
			return nil, err
		}
	}
	err := collect(b.control, "Control.LoadedClasses")
	return classes, err
}
