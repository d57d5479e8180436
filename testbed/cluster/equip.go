package cluster

import (
	"context"
	"fmt"
	"path"

	"fogstorm/testbed/topology"
)

// equip gives a device the files that a user's job needs beside its jars, unless it has them.
func equip(ctx context.Context, d *device, t topology.Topology) (err error) {
	given := t.Job.Given
	if given == nil || d.given == given.Digest() {
		return nil
	}
	files, folders := given.Place(t.FilesFolder())
	if d.container != nil {
		err = d.container.PutWithFolders(ctx, files, folders)
	} else if err = checkRelative(t); err == nil {
		err = d.files.Put(ctx, files)
	}
	if err == nil {
		d.given = given.Digest()
	}
	return err
}

// checkRelative refuses a full path, as the agent of an attached stack writes only in its own folder.
func checkRelative(t topology.Topology) error {
	for _, f := range t.Job.Given {
		if path.IsAbs(f.Path) {
			return fmt.Errorf("import.files has %s, and an attached stack takes only relative paths; "+
				"mount it into the stack's devices and remove it here, or run without --attach", f.Path)
		}
	}
	return nil
}
