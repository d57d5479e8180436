package docker

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"fogstorm/docker/cgroup"
)

const (
	// hostCgroups is where a container with the right to them finds the host's cgroups.
	hostCgroups = "/host-cgroups"
	// shieldVariable tells that container the name of the run's shield.
	shieldVariable = "FOGSTORM_SHIELD"
	// removerName is that of the container that removes a shield, and its command.
	removerName = "shield-remover"
)

// A shieldUse is an engine's use of a [cgroup.Shield]. The engine makes that with the first container in it, but never removes it.
type shieldUse struct {
	mu    sync.Mutex
	name  string
	image string // one of ours, from which to remove it; "" until a container is started
}

// The image holds the running program, so any program that can make a shield must be able to remove one.
func init() {
	if len(os.Args) == 2 && os.Args[0] == Binary && os.Args[1] == removerName {
		if err := removeOwnShield(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// OwnShield returns the run's shield, in a container that was started with Spec.Cgroups.
func OwnShield() cgroup.Shield {
	return cgroup.Shield{Top: hostCgroups, Name: os.Getenv(shieldVariable)}
}

// enterShield returns the shield for a new container of our image.
func (e *Engine) enterShield(ctx context.Context, image string) (cgroup.Shield, error) {
	e.shield.mu.Lock()
	defer e.shield.mu.Unlock()
	if e.shield.image == "" {
		info, err := e.api.Info(ctx)
		if err != nil {
			return cgroup.Shield{}, err
		}
		e.shield.image = image
		if !slices.Contains(info.SecurityOptions, "name=rootless") { // which has no say at the top of the cgroups
			e.shield.name = cgroup.ShieldName(info.CgroupDriver, e.owner)
		}
	}
	return cgroup.Shield{Name: e.shield.name}, nil
}

// allowCgroups lets a container change a shield, and move processes within it.
func allowCgroups(config *container.Config, host *container.HostConfig, shield cgroup.Shield) {
	if shield.Name == "" {
		return
	}
	config.Env = append(slices.Clip(config.Env), shieldVariable+"="+shield.Name)
	host.PidMode, host.UsernsMode, host.CgroupnsMode = "host", "host", container.CgroupnsModeHost
	host.Mounts = []mount.Mount{{Type: mount.TypeBind, Source: cgroup.Top, Target: hostCgroups}}
}

// removeShield removes the shield once its containers are gone. That takes a container, as
// the engine may be on another machine, and we need not be root. An empty shield does no harm,
// and the next run takes it over, so a failure is only remarked on.
func (e *Engine) removeShield() {
	e.shield.mu.Lock()
	defer e.shield.mu.Unlock()
	shield, image := cgroup.Shield{Name: e.shield.name}, e.shield.image
	e.shield.name, e.shield.image = "", ""
	if shield.Name == "" {
		return
	}
	if err := e.runRemover(shield, image); err != nil {
		e.say(fmt.Sprintf("The cgroup %s stays until the next run ends: %v", shield.Name, err))
	}
}

func (e *Engine) runRemover(shield cgroup.Shield, image string) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	config := &container.Config{Image: image, Cmd: []string{Binary, removerName}, Labels: e.labels()}
	host := &container.HostConfig{NetworkMode: "none", LogConfig: logConfig}
	allowCgroups(config, host, shield)
	if shield.IsSlice() { // to reach the host's systemctl
		host.CapAdd, host.SecurityOpt = []string{"SYS_PTRACE"}, []string{"apparmor=unconfined"}
	}
	created, err := e.api.ContainerCreate(ctx, config, host, nil, nil, e.name(removerName))
	if err != nil {
		return err
	}
	remover := &Container{Name: removerName, engine: e, id: created.ID}
	defer func() { _ = remover.Remove(ctx) }() // or else the next run does
	if err := e.api.ContainerStart(ctx, remover.id, container.StartOptions{}); err != nil {
		return err
	}
	if why, err := remover.End(ctx); err != nil || why == "exit status 0" {
		return err
	}
	return remover.Wait(ctx)
}

// removeOwnShield is the work of the remover's container.
func removeOwnShield() error {
	shield := OwnShield()
	if shield.IsSlice() {
		// Were the folder only removed, systemd would go on taking the slice to be there.
		stop := exec.Command("/bin/systemctl", "stop", shield.Name)
		stop.Dir, stop.SysProcAttr = "/", &syscall.SysProcAttr{Chroot: "/proc/1/root"}
		if output, err := stop.CombinedOutput(); err != nil {
			return fmt.Errorf("systemctl stop: %w: %s", err, output)
		}
	}
	return shield.Remove()
}
