package cluster

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/docker/storm"
	"fogstorm/testbed/run"
)

// BuildImage returns the tag of the image and, unless archive is nil, writes it there for "docker load".
func BuildImage(ctx context.Context, progress run.Progress, release storm.Release, archive io.Writer) (tag string, err error) {
	err = withEngine(ctx, progress, func(engine *docker.Engine) error {
		image, err := ImageOn(ctx, engine, release, progress)
		if err != nil {
			return err
		}
		tag = image.Tag
		return engine.Publish(ctx, image, archive)
	})
	return tag, err
}

// ImageOn sees to it that an engine has the image that a rendered file names.
func ImageOn(ctx context.Context, engine *docker.Engine, release storm.Release, progress run.Progress) (docker.Image, error) {
	one, err := checkEngine(ctx, engine)
	if err != nil {
		return docker.Image{}, err
	}
	return prepareImage(ctx, one, release, progress)
}

// prepareImage returns the image. The first time, it runs a small job to find the classes
// for the class-data archives, with which every later JVM starts in half the time.
func prepareImage(ctx context.Context, engine oneEngine, release storm.Release, progress run.Progress) (docker.Image, error) {
	image, err := engine.Image(ctx, release)
	if err != nil || image.Archived {
		return image, err
	}
	progress.Step("Running a small job, to make the JVMs start faster from now on")
	fleet := smallFleet{engines: engine, image: image.Tag}
	err = fleet.use(ctx, func(ctx context.Context, d *deployment) error { return buildArchives(ctx, d, image) })
	if err != nil {
		return image, err
	}
	return engine.Image(ctx, release)
}

func buildArchives(ctx context.Context, d *deployment, image docker.Image) error {
	var dumps errgroup.Group
	dumps.Go(func() error { return addArchive(ctx, d.fleet, image, storm.Daemon, d.control) })
	dumps.Go(func() error { return addArchive(ctx, d.fleet, image, storm.Worker, d.devices[0].node) })
	return dumps.Wait()
}

// addArchive has one node make an archive of the classes that the fleet's JVMs of one kind have loaded.
func addArchive(ctx context.Context, f *fleet, image docker.Image, kind storm.JVM, maker *node) error {
	var classes []string
	for _, n := range []*node{f.control, f.devices[0].node, f.devices[1].node} {
		loaded, err := n.client.Node().LoadedClasses(ctx, kind)
		if err != nil {
			return err
		}
		classes = append(classes, loaded...)
	}
	archive, err := maker.client.Node().DumpArchive(ctx, kind, classes)
	if err != nil {
		return err
	}
	return image.AddArchive(kind, archive)
}
