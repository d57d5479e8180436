package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/jsonmessage"
)

// A Guest describes a container of a user's image in another container's
// network namespace. It has that one's address, routes and /etc/hosts, but not its caps.
type Guest struct {
	Name    string
	Image   string
	Command []string
	Env     []string
	Files   map[string]string // as for Put
}

// Provide pulls a user's image if the engine lacks it, and returns the TCP ports that it exposes.
func (e *Engine) Provide(ctx context.Context, name string) (ports []uint16, err error) {
	found, err := e.api.ImageInspect(ctx, name)
	if cerrdefs.IsNotFound(err) {
		if err := e.pull(ctx, name); err != nil {
			return nil, err
		}
		found, err = e.api.ImageInspect(ctx, name)
	}
	if err != nil || found.Config == nil {
		return nil, err
	}
	for exposed := range found.Config.ExposedPorts {
		var port uint16
		if _, err := fmt.Sscanf(exposed, "%d/tcp", &port); err == nil {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return ports, nil
}

func (e *Engine) pull(ctx context.Context, name string) error {
	e.say("Pulling the image " + name)
	reply, err := e.api.ImagePull(ctx, name, image.PullOptions{})
	if err == nil {
		err = errors.Join(jsonmessage.DisplayJSONMessagesStream(reply, io.Discard, 0, false, nil), reply.Close())
	}
	if err == nil {
		return nil
	}
	remedy := "put it there with docker pull, build or load"
	if e.private != nil { // which ends with the run
		remedy = "start an engine of your own that has it"
	}
	return fmt.Errorf("the Docker engine at %s lacks the image %s, and could not pull it (%w); check its name, or %s", e.Address(), name, err, remedy)
}

// StartGuest creates and starts a guest, which may already have ended when it returns. Remove or Sweep removes it.
func (c *Container) StartGuest(ctx context.Context, g Guest) (*Container, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*cleanupTime) // as in CreateNetwork
	defer cancel()
	e := c.engine
	created, err := e.api.ContainerCreate(ctx,
		&container.Config{Image: g.Image, Cmd: g.Command, Env: g.Env, Labels: e.labels()},
		&container.HostConfig{
			NetworkMode: container.NetworkMode("container:" + c.id), LogConfig: logConfig,
			CapDrop:   []string{"NET_RAW"}, // with which it could read or forge the driver's calls
			Resources: container.Resources{CgroupParent: c.parent, PidsLimit: new(containerProcesses)},
		},
		nil, nil, e.name(c.Name+"_"+g.Name))
	if err != nil {
		return nil, err
	}
	guest := &Container{Name: g.Name, Addr: c.Addr, engine: e, id: created.ID}
	// Copies, unlike mounts, also reach an engine on another machine, and the guest may change them.
	if len(g.Files) > 0 {
		err = guest.Put(ctx, g.Files)
	}
	if err == nil {
		err = e.api.ContainerStart(ctx, guest.id, container.StartOptions{})
	}
	if err != nil {
		return nil, errors.Join(err, guest.Remove(ctx))
	}
	return guest, nil
}
