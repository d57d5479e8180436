package cluster

import (
	"context"
	"errors"
	"fmt"
	"path"

	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/topology"
)

// equip gives a device the packages and the files that a user's job needs beside its jars, unless it has them.
func (f *fleet) equip(ctx context.Context, d *device, t topology.Topology) error {
	if t.Job.Packages != nil && d.unpacked != f.packages {
		d.unpacked = f.packages // After an error the run ends.
		if err := d.container.Unpack(ctx, f.packages); err != nil {
			return err
		}
	}
	given := t.Job.Given
	if given == nil || d.given == given.Digest() {
		return nil
	}
	d.given = given.Digest()
	files, folders := given.Place(t.FilesFolder())
	if d.container == nil {
		return d.files.Put(ctx, files)
	}
	return d.container.PutWithFolders(ctx, files, folders)
}

// jobOf returns a scenario's jar job, which is empty if it has none.
func jobOf(s *scenario.Scenario) jar.Job {
	if !s.HasJar() {
		return jar.Job{}
	}
	return s.Topology.Job
}

// checkAttachable refuses what would lie outside the one folder in which the agent of an attached stack writes.
func checkAttachable(job jar.Job) error {
	if len(job.Packages) > 0 {
		return errors.New("an attached stack cannot be given import.packages; run without --attach")
	}
	for _, f := range job.Given {
		if path.IsAbs(f.Path) {
			return fmt.Errorf("import.files has %s, and an attached stack takes only relative paths; "+
				"mount it into the stack's devices and remove it here, or run without --attach", f.Path)
		}
	}
	return nil
}
