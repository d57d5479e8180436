package docker

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/docker/docker/api/types/container"
)

// Put copies files into the container, making their folders: each key is an
// absolute path there, and its value a path on this machine.
func (c *Container) Put(ctx context.Context, files map[string]string) error {
	return c.put(ctx, func(out *tar.Writer) error { return writeFiles(out, files, rootUser) })
}

// put unpacks in the container the tar archive that a function writes.
func (c *Container) put(ctx context.Context, write func(*tar.Writer) error) error {
	archive, sink := io.Pipe()
	defer archive.Close()
	go func() { sink.CloseWithError(write(tar.NewWriter(sink))) }()
	if err := c.engine.api.CopyToContainer(ctx, c.id, "/", archive, container.CopyToContainerOptions{}); err != nil {
		return fmt.Errorf("copying files to container %s: %w", c.Name, err)
	}
	return nil
}

// writeFiles ends a tar archive with the files, given as for Put, and owned by that user.
func writeFiles(out *tar.Writer, files map[string]string, owner int) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[name])
		if err != nil {
			return err
		}
		if err := writeFile(out, name, content, owner); err != nil {
			return err
		}
	}
	return out.Close()
}

// get returns the content of a file in the container, which may have ended.
func (c *Container) get(ctx context.Context, file string) ([]byte, error) {
	stream, _, err := c.engine.api.CopyFromContainer(ctx, c.id, file)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	archive := tar.NewReader(stream)
	if _, err := archive.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(archive)
}
