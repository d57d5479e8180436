package docker

import (
	"context"
	"fmt"
	"os"

	"github.com/docker/docker/api/types/container"

	"fogstorm/docker/debian"
)

// Packages returns the path of an archive with the Debian packages, which it fetches if the cache lacks them. It is "" for none.
func (e *Engine) Packages(ctx context.Context, names []string) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	return debian.Layer(ctx, e.cache, names, e.say)
}

// Unpack unpacks a tar archive of this machine at the container's root. The path "" stands for an empty one.
func (c *Container) Unpack(ctx context.Context, archive string) error {
	if archive == "" {
		return nil
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := c.engine.api.CopyToContainer(ctx, c.id, "/", file, container.CopyToContainerOptions{}); err != nil {
		return fmt.Errorf("copying packages to container %s: %w", c.Name, err)
	}
	return nil
}
