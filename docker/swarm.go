package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/swarm"
	"github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"
)

const (
	overlayLabel = "fogstorm.overlay" // This marks our overlay networks. It is not ownerLabel, since only a manager can remove one.
	nodeTime     = 5 * time.Second    // A node that does not answer in this time has dropped out.
	leaveTime    = 3 * time.Second    // The manager learns in this time that containers have left a network.
)

// A Swarm is the nodes of a Docker Swarm that a run uses. It lends them its overlay network. The containers
// are started on each node's own engine, as a Swarm's services could get their image only from a registry.
type Swarm struct {
	Nodes []Node // the manager first
}

// A Node is one of a Swarm's hosts. No two have the same Name.
type Node struct {
	Host
	Engine *Engine
	id     string
}

// Swarm connects to other nodes of the Swarm that the engine manages: those whose engines
// have the addresses or, with none, all that are ready, by SSH. Close must follow, unless it fails.
func (e *Engine) Swarm(ctx context.Context, addresses []string) (*Swarm, error) {
	info, err := e.api.Info(ctx)
	if err != nil {
		return nil, err
	}
	if !info.Swarm.ControlAvailable {
		return nil, fmt.Errorf("the Docker engine at %s is no Swarm manager; "+
			"run 'docker swarm init' there and join the other hosts to it, or set DOCKER_HOST to a manager", e.Address())
	}
	members, err := e.api.NodeList(ctx, swarm.NodeListOptions{})
	if err != nil {
		return nil, err
	}
	byID := map[string]swarm.Node{}
	var ready []string
	for _, m := range members {
		byID[m.ID] = m
		if m.ID != info.Swarm.NodeID && m.Status.State == swarm.NodeStateReady && checkActive(m) == nil {
			ready = append(ready, "ssh://"+addressOf(m))
		}
	}
	if len(addresses) == 0 {
		addresses = ready
	}
	if len(addresses) == 0 {
		return nil, errors.New("the Swarm has no other node that is ready and active; see 'docker node ls', or leave out --swarm")
	}
	if manager, listed := byID[info.Swarm.NodeID]; listed && checkActive(manager) != nil {
		return nil, checkActive(manager)
	}
	s := &Swarm{Nodes: []Node{{hostOf(info), e, info.Swarm.NodeID}}}
	for _, address := range addresses {
		other := &Engine{address: address, owner: e.owner, say: e.say}
		if err := s.add(ctx, other, byID); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot use the node at %s: %w", address, err), other.release(), s.Close())
		}
	}
	return s, nil
}

// addressOf returns a node's IP address, as a URL has it. A manager may have only its own peer address.
func addressOf(n swarm.Node) string {
	if n.ManagerStatus != nil {
		return n.ManagerStatus.Addr[:max(0, strings.LastIndex(n.ManagerStatus.Addr, ":"))]
	} else if strings.Contains(n.Status.Addr, ":") {
		return "[" + n.Status.Addr + "]"
	}
	return n.Status.Addr
}

// add connects to an engine, and takes its lease if it is one of the members and fit for a run.
func (s *Swarm) add(ctx context.Context, e *Engine, members map[string]swarm.Node) (err error) {
	e.api, err = dial(ctx, withAddress(e.address))
	if err != nil {
		return fmt.Errorf("%w; see that 'docker -H %s info' works, or give the nodes' engines with --nodes", err, e.address)
	}
	info, err := e.api.Info(ctx)
	n := Node{hostOf(info), e, info.Swarm.NodeID}
	member, listed := members[n.id]
	switch {
	case err != nil:
		return err
	case !listed:
		return errors.New("it is not in this Swarm; join it with the command that 'docker swarm join-token worker' prints")
	case slices.ContainsFunc(s.Nodes, func(other Node) bool { return other.id == n.id }):
		return errors.New("it is the manager, or is listed twice; name each other node once")
	case member.Status.State != swarm.NodeStateReady:
		return fmt.Errorf("the Swarm has it as %q; wait until 'docker node ls' shows it as ready", member.Status.State)
	case !n.CanCap:
		return errors.New("its engine cannot cap CPU and memory; choose other nodes with --nodes")
	}
	if err := errors.Join(checkActive(member), checkVersion(ctx, e.api, e.address)); err != nil {
		return err
	}
	// We wait only for as long as a dead run's lease can last: a live run may be waiting for our manager in turn.
	limited, cancel := context.WithTimeout(ctx, leaseSilence+2*leaseBeat)
	defer cancel()
	e.lease = &lease{engine: e}
	if err := e.lease.await(limited); ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return errors.New("another fogstorm run uses it; try again when that has ended, or choose other nodes with --nodes")
	} else if err != nil {
		return err
	}
	if slices.ContainsFunc(s.Nodes, func(other Node) bool { return other.Name == n.Name }) {
		n.Name += "-" + n.id[:6]
	}
	if err := e.sweep(isRun); err != nil {
		return err
	}
	s.Nodes = append(s.Nodes, n)
	return nil
}

// checkActive refuses a node to which the Swarm would not give the overlay network.
func checkActive(n swarm.Node) error {
	if n.Spec.Availability == swarm.NodeAvailabilityActive {
		return nil
	}
	return fmt.Errorf("the node %s has the availability %q, so its containers could join no overlay network; "+
		"run 'docker node update --availability active %s'", n.Description.Hostname, n.Spec.Availability, n.ID)
}

// Share gives every node the image, and removes the networks of killed runs.
func (s *Swarm) Share(ctx context.Context, img Image) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, n := range s.Nodes[1:] {
		group.Go(func() error {
			if err := s.Copy(ctx, img.Tag, n.Engine); err != nil {
				return err
			}
			return n.Engine.pruneStormImages(ctx, img.Tag)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.removeOverlays()
}

// Copy gives a node's engine one of the manager's images, unless it has the same.
func (s *Swarm) Copy(ctx context.Context, image string, to *Engine) error {
	from := s.Nodes[0].Engine
	ours, err := from.api.ImageInspect(ctx, image)
	if err != nil {
		return err
	}
	theirs, err := to.api.ImageInspect(ctx, image)
	// The ids are no use here, as the two kinds of image store give one image different ones.
	if err == nil && theirs.Created == ours.Created && slices.Equal(theirs.RootFS.Layers, ours.RootFS.Layers) {
		return nil
	}
	name := s.Nodes[slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Engine == to })].Name
	if err == nil || cerrdefs.IsNotFound(err) {
		from.say(fmt.Sprintf("Copying the image %s to %s", image, name))
		err = copyImage(ctx, image, from.api, to.api)
	}
	if err != nil {
		return fmt.Errorf("copying the image %s to %s: %w", image, name, err)
	}
	return nil
}

func copyImage(ctx context.Context, image string, from, to *client.Client) error {
	archive, err := from.ImageSave(ctx, []string{image})
	if err != nil {
		return err
	}
	defer archive.Close()
	reply, err := to.ImageLoad(ctx, archive, client.ImageLoadWithQuiet(true))
	return awaitProgress(reply.Body, err)
}

// CreateNetwork is [Engine.CreateNetwork] over all nodes.
func (s *Swarm) CreateNetwork(ctx context.Context, name string) (string, error) {
	var engines []*client.Client
	for _, n := range s.Nodes {
		engines = append(engines, n.Engine.api)
	}
	manager := s.Nodes[0].Engine
	name = manager.networkName(name)
	labels := map[string]string{overlayLabel: manager.owner}
	options := network.CreateOptions{Driver: "overlay", Internal: true, Attachable: true, Labels: labels}
	return name, createNetwork(ctx, name, options, engines...)
}

// Sweep removes our containers from every node that answers, and then our overlay networks.
// What is on a node that has dropped out stays until the next run there.
func (s *Swarm) Sweep() error {
	var group errgroup.Group
	for _, n := range s.Nodes {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(context.Background(), nodeTime)
			defer cancel()
			if _, err := n.Engine.api.Ping(ctx); err != nil && n.id != s.Nodes[0].id {
				return fmt.Errorf("cleaning up: the engine of %s does not answer; the next run on it removes what is left", n.Name)
			}
			return n.Engine.Sweep()
		})
	}
	return errors.Join(group.Wait(), s.removeOverlays())
}

func (s *Swarm) removeOverlays() error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	manager := s.Nodes[0].Engine
	networks, err := manager.api.NetworkList(ctx, network.ListOptions{Filters: labelled(overlayLabel)})
	for start := time.Now(); len(networks) > 0 && time.Since(start) < leaveTime; time.Sleep(pollTime) {
		networks = slices.DeleteFunc(networks, func(n network.Summary) bool {
			err := manager.api.NetworkRemove(ctx, n.ID)
			return err == nil || cerrdefs.IsNotFound(err)
		})
	}
	for _, n := range networks {
		manager.say("The network " + n.Name + " is still in use, as by a node that is gone; " +
			"the next run on the Swarm tries again to remove it")
	}
	return err
}

// Close lets go of the other nodes.
func (s *Swarm) Close() error {
	var errs []error
	for _, n := range s.Nodes[1:] {
		errs = append(errs, n.Engine.release())
	}
	return errors.Join(errs...)
}
