package docker

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
)

// A Task is a program that runs to its end in a container with no network, as a user with no rights.
type Task struct {
	Image   string
	Command []string
	Env     []string
	Dir     string            // in which it starts, and may write
	Files   map[string]string // as for Put
	Result  string            // the file that it writes
	Memory  int64             // bytes, with no swap
	Time    time.Duration
}

// An Outcome is what a task left.
type Outcome struct {
	Result []byte // nil if it wrote none
	Log    []byte
	End    string // how it ended, such as "exit status 1"
}

// Run runs a task, and removes its container and no other.
func (e *Engine) Run(ctx context.Context, t Task) (out Outcome, err error) {
	lasting := context.WithoutCancel(ctx) // as in CreateNetwork
	created, err := e.api.ContainerCreate(lasting,
		// With no network, no other host name resolves.
		&container.Config{
			Hostname: "localhost", Image: t.Image, Cmd: t.Command, Env: t.Env, WorkingDir: t.Dir, Labels: e.labels(),
			User: fmt.Sprintf("%d:%[1]d", FirstUser),
		},
		&container.HostConfig{
			NetworkMode: "none", CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
			LogConfig: container.LogConfig{Type: "json-file", Config: map[string]string{"max-size": "20m"}},
			Resources: container.Resources{Memory: t.Memory, MemorySwap: t.Memory, PidsLimit: new(int64(UserProcesses))},
		}, nil, nil, e.name("task-"+rand.Text()))
	if err != nil {
		return out, fmt.Errorf("creating a container: %w", err)
	}
	c := &Container{Name: "task", engine: e, id: created.ID}
	defer func() {
		err = errors.Join(err, e.api.ContainerRemove(lasting, c.id, container.RemoveOptions{Force: true}))
	}()
	if err := c.put(ctx, func(out *tar.Writer) error { return writeTask(out, t) }); err != nil {
		return out, err
	}
	if err := e.api.ContainerStart(ctx, c.id, container.StartOptions{}); err != nil {
		return out, fmt.Errorf("starting a container: %w", err)
	}
	if out.End, err = c.finish(ctx, t); err != nil {
		return out, err
	}
	if out.Result, err = c.get(ctx, t.Result); err != nil && !cerrdefs.IsNotFound(err) {
		return out, err
	}
	out.Log, err = c.Log(ctx)
	return out, err
}

// writeTask writes a task's files, and gives its user those and its folder with all that is in there.
func writeTask(out *tar.Writer, t Task) error {
	dirs := []string{t.Dir}
	for name := range t.Files {
		for dir := path.Dir(name); strings.HasPrefix(dir, t.Dir+"/"); dir = path.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if err := out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:], Mode: 0o755, Uid: FirstUser, ModTime: fileDate}); err != nil {
			return err
		}
	}
	return writeFiles(out, t.Files, FirstUser)
}

// finish waits for the task to end or use up its time, and says which.
func (c *Container) finish(ctx context.Context, t Task) (string, error) {
	ended, failed := c.engine.api.ContainerWait(ctx, c.id, container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		return "", err
	case <-time.After(t.Time):
		return fmt.Sprintf("stopped after %v", t.Time), nil
	case exit := <-ended:
		if state, err := c.engine.api.ContainerInspect(ctx, c.id); err == nil && state.State.OOMKilled {
			return fmt.Sprintf("out of memory under a cap of %d MiB", t.Memory>>20), nil
		}
		return fmt.Sprintf("exit status %d", exit.StatusCode), nil
	}
}
