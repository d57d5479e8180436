package cluster

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/docker/storm"
	"fogstorm/planner"
	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// BuildImage returns the tag of the image and, unless archive is nil, writes it there for "docker load".
func BuildImage(ctx context.Context, progress run.Progress, archive io.Writer) (tag string, err error) {
	err = withEngine(ctx, progress, func(engine *docker.Engine) error {
		image, err := ImageOn(ctx, engine, progress)
		if err != nil {
			return err
		}
		tag = image.Tag
		return engine.Publish(ctx, image, archive)
	})
	return tag, err
}

// ImageOn sees to it that an engine has the image that a rendered file names.
func ImageOn(ctx context.Context, engine *docker.Engine, progress run.Progress) (docker.Image, error) {
	one, err := checkEngine(ctx, engine)
	if err != nil {
		return docker.Image{}, err
	}
	return prepareImage(ctx, one, progress)
}

// prepareImage returns the image. The first time, it runs a small job to find the classes
// for the class-data archives, with which every later JVM starts in half the time.
func prepareImage(ctx context.Context, engine oneEngine, progress run.Progress) (docker.Image, error) {
	image, err := engine.Image(ctx)
	if err != nil || image.Archived {
		return image, err
	}
	progress.Step("Running a small job, to make the JVMs start faster from now on")
	s, err := scenario.Parse("archives", []byte(twoDevices))
	if err != nil {
		return image, err
	}
	stack, err := stackOf(ctx, s, run.Roles{}, image.Tag)
	if err != nil {
		return image, err
	}
	d := newDeployment(engine, s, stack)
	err = d.guard(ctx, func(ctx context.Context) error {
		if err := d.start(ctx, stack, run.Roles{}); err != nil {
			return err
		}
		return buildArchives(ctx, d, s, image)
	})
	if err := errors.Join(err, d.close()); err != nil {
		return image, err
	}
	return engine.Image(ctx)
}

// twoDevices is a scenario whose even split has a worker on each of two devices.
const twoDevices = `
devices: [{name: a, cpu: 1, memory: 1GiB}, {name: b, cpu: 1, memory: 1GiB}]
operators: [{name: in, at: a, rate: 1/s}, {name: out, inputs: [in]}]
`

func buildArchives(ctx context.Context, d *deployment, s *scenario.Scenario, image docker.Image) error {
	plan, err := placement.Plan(ctx, s, "equal-split", planner.Options{})
	if err != nil {
		return err
	}
	spec := run.TrialSpec{Scenario: s, Seconds: &record.Seconds{}, Step: func(string) {}}
	if err := d.runner.Preheat(ctx, spec, true, placement.Placement{Plan: &plan}); err != nil {
		return err
	}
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
