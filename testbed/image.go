package testbed

import (
	"context"
	"errors"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
)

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
	fleet := model.Fleet{
		Devices: []model.Device{{Name: "a", CPU: 1, Memory: model.GiB}, {Name: "b", CPU: 1, Memory: model.GiB}},
		Links:   perfectLinks(2),
	}
	compose, _, err := fogify.Render("rehearsal", fleet, fogify.Options{Image: image.Tag})
	if err != nil {
		return nil, err
	}
	if err := b.deploy(ctx, compose, 0); err != nil {
		return nil, err
	}
	err = b.guard(ctx, func(ctx context.Context) error {
		if err := b.preheat(ctx, fleet.Names()); err != nil {
			return err
		}
		archive, err = b.dumpArchive(ctx)
		return err
	})
	return archive, err
}

// dumpArchive makes an archive of the classes that the bed's JVMs have loaded.
func (b *bed) dumpArchive(ctx context.Context) ([]byte, error) {
	classes, err := agent.Call[[]string](ctx, b.control.agent, "Control.LoadedClasses", true)
	if err != nil {
		return nil, err
	}
	for _, d := range b.devices {
		more, err := agent.Call[[]string](ctx, d.agent, "Device.LoadedClasses", true)
		if err != nil {
			return nil, err
		}
		classes = append(classes, more...)
	}
	return agent.Call[[]byte](ctx, b.control.agent, "Control.DumpArchive", classes)
}
