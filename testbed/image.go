package testbed

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/docker/storm"
	"fogstorm/fogify"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

// BuildImage returns the tag of the image and, unless archive is nil, writes it there for "docker load".
func BuildImage(ctx context.Context, progress Progress, archive io.Writer) (tag string, err error) {
	m := &emulator{progress: progress}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = ErrInterrupted
		}
		err = errors.Join(err, m.close())
	}()
	if err := m.open(ctx); err != nil {
		return "", err
	}
	return m.image.Tag, m.engine.Publish(ctx, m.image, archive)
}

// prepareImage returns the image. The first time, it runs a rehearsal to make
// the class-data archives, with which every later JVM starts in half the time.
func prepareImage(ctx context.Context, engine *docker.Engine, progress Progress) (docker.Image, error) {
	image, err := engine.Image(ctx)
	if err != nil || image.Archived {
		return image, err
	}
	progress.Step("Rehearsing a job, to make the JVMs start faster from now on")
	b := newBed(&ownStack{engine: engine})
	if err := errors.Join(rehearse(ctx, b, image), b.close()); err != nil {
		return image, err
	}
	return engine.Image(ctx)
}

func rehearse(ctx context.Context, b *bed, image docker.Image) error {
	fleet := model.Fleet{
		Devices: []model.Device{{Name: "a", CPU: 1, Memory: model.GiB}, {Name: "b", CPU: 1, Memory: model.GiB}},
		Links:   perfectLinks(2),
	}
	compose, _, err := fogify.Render("rehearsal", fleet, fogify.Options{Image: image.Tag})
	if err != nil {
		return err
	}
	if err := b.deploy(ctx, compose, 0); err != nil {
		return err
	}
	return b.guard(ctx, func(ctx context.Context) error {
		if err := b.loadJob(ctx, &scenario.Scenario{}); err != nil {
			return err
		}
		if err := b.preheat(ctx, fleet.Names(), true, longestWarm); err != nil {
			return err
		}
		var dumps errgroup.Group
		dumps.Go(func() error { return b.addArchive(ctx, image, storm.Daemon, b.control) })
		dumps.Go(func() error { return b.addArchive(ctx, image, storm.Worker, b.devices[0]) })
		return dumps.Wait()
	})
}

// addArchive has a node make an archive of the classes that the bed's JVMs of one kind have loaded.
func (b *bed) addArchive(ctx context.Context, image docker.Image, kind storm.JVM, maker *node) error {
	classes, err := b.control.agent.Control().LoadedClasses(ctx, kind)
	if err != nil {
		return err
	}
	for _, d := range b.devices {
		more, err := d.agent.Device().LoadedClasses(ctx, kind)
		if err != nil {
			return err
		}
		classes = append(classes, more...)
	}
	archive, err := maker.agent.Node().DumpArchive(ctx, kind, classes)
	if err != nil {
		return err
	}
	return image.AddArchive(kind, archive)
}
