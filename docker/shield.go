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
	// ShieldRemoverRole is the agent's role in the container that removes a shield, where it must call RemoveOwnShield.
	ShieldRemoverRole = "shield-remover"
	// hostCgroups is where a container with the right to them finds the host's cgroups.
	hostCgroups = "/host-cgroups"
	// shieldVariable tells that container the name of the run's shield.
	shieldVariable = "FOGSTORM_SHIELD"
)

// A shieldUse is an engine's use of a [cgroup.Shield]. The engine makes that with the first container in it, but never removes it.
type shieldUse struct {
	mu     sync.Mutex
	shield cgroup.Shield
	image  string // one of ours, from which to remove it; "" until a container is started
}

// enter returns the shield for a new container of our image.
func (u *shieldUse) enter(ctx context.Context, e *Engine, image string) (cgroup.Shield, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.image == "" {
		info, err := e.api.Info(ctx)
		if err != nil {
			return cgroup.Shield{}, err
		}
		u.image = image
		if !slices.Contains(info.SecurityOptions, "name=rootless") { // A rootless engine has no say at the top of the cgroups.
			u.shield.Name = cgroup.ShieldName(info.CgroupDriver, e.owner)
		}
	}
	return u.shield, nil
}

// remove removes the shield once its containers are gone. That takes a container, as the engine may be on another machine,
// and we need not be root. An empty shield does no harm, and the next run takes it over, so a failure is only remarked on.
func (u *shieldUse) remove(e *Engine) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.shield.Name != "" {
		if err := runShieldRemover(e, u.shield, u.image); err != nil {
			e.say(fmt.Sprintf("The cgroup %s stays until the next run ends: %v", u.shield.Name, err))
		}
	}
	u.shield, u.image = cgroup.Shield{}, ""
}

func runShieldRemover(e *Engine, shield cgroup.Shield, image string) error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	s := containerSpec{
		name: ShieldRemoverRole, dockerName: e.name(ShieldRemoverRole),
		config: &container.Config{Image: image, Cmd: AgentCommand(ShieldRemoverRole), Labels: e.labels()},
		host:   &container.HostConfig{NetworkMode: "none", LogConfig: logConfig},
	}
	allowCgroups(s, shield)
	if shield.IsSlice() { // It must reach the host's systemctl.
		s.host.CapAdd = []string{"SYS_PTRACE"}
		s.host.SecurityOpt = []string{"apparmor=unconfined"}
	}
	remover, err := e.start(ctx, s)
	if err != nil {
		return err
	}
	defer func() { _ = remover.Remove(ctx) }() // If this fails, the next run removes it.
	if exit, err := remover.End(ctx); err != nil || exit.Status == 0 {
		return err
	}
	return remover.Wait(ctx)
}

// allowCgroups lets a container change a shield, and move processes within it.
func allowCgroups(s containerSpec, shield cgroup.Shield) {
	if shield.Name == "" {
		return
	}
	s.config.Env = append(slices.Clip(s.config.Env), shieldVariable+"="+shield.Name)
	s.host.PidMode, s.host.UsernsMode, s.host.CgroupnsMode = "host", "host", container.CgroupnsModeHost
	s.host.Mounts = []mount.Mount{{Type: mount.TypeBind, Source: cgroup.Top, Target: hostCgroups}}
}

// OwnShield returns the run's shield, in a container that was started with Spec.Cgroups.
func OwnShield() cgroup.Shield {
	return cgroup.Shield{Top: hostCgroups, Name: os.Getenv(shieldVariable)}
}

// RemoveOwnShield is the work of ShieldRemoverRole.
func RemoveOwnShield() error {
	shield := OwnShield()
	if shield.IsSlice() { // If only the folder were removed, systemd would go on taking the slice to be there.
		stop := exec.Command("/bin/systemctl", "stop", shield.Name)
		stop.Dir = "/"
		stop.SysProcAttr = &syscall.SysProcAttr{Chroot: "/proc/1/root"}
		if output, err := stop.CombinedOutput(); err != nil {
			return fmt.Errorf("systemctl stop: %w: %s", err, output)
		}
	}
	return shield.Remove()
}
