package docker

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/jsonmessage"

	"fogstorm/docker/storm"
)

// A Stack is the containers and networks that outlive a command. They have an
// owner of their own, so that no run sweeps them. An engine has at most one.
type Stack struct{ engine *Engine }

// stackSuffix ends the owner of a stack.
const stackSuffix = "-stack"

// Stack returns the engine's stack, which may be empty.
func (e *Engine) Stack() Stack { return Stack{e} }

func (s Stack) owner() string           { return s.engine.owner + stackSuffix }
func (s Stack) name(name string) string { return "fogstorm-" + s.engine.owner + "_" + name }

// labels also hide the label that a container would inherit from our image.
func (s Stack) labels() map[string]string { return map[string]string{ownerLabel: s.owner()} }

func (s Stack) filter() filters.Args {
	return filters.NewArgs(filters.Arg("label", ownerLabel+"="+s.owner()))
}

// Size returns how many containers it has, running or not.
func (s Stack) Size(ctx context.Context) (int, error) {
	containers, err := s.engine.api.ContainerList(ctx, container.ListOptions{All: true, Filters: s.filter()})
	return len(containers), err
}

// Remove removes its containers, their volumes and its networks.
func (s Stack) Remove() error { return s.engine.sweep(s.filter()) }

// CreateNetwork makes a network, which has no way out if it is internal.
func (s Stack) CreateNetwork(ctx context.Context, name string, internal bool) error {
	return s.engine.createBridge(ctx, s.name(name), internal, s.labels())
}

// StartShaper starts a container with no network, and with the rights of Spec.Shaper.
func (s Stack) StartShaper(ctx context.Context, command ...string) (*Container, error) {
	tag, err := s.Image(ctx)
	if err != nil {
		return nil, err
	}
	host := &container.HostConfig{NetworkMode: "none", LogConfig: logConfig}
	allowShaping(host)
	m, err := s.start(ctx, "shaper", &container.Config{Image: tag, Cmd: command, Labels: s.labels()}, host, nil, "")
	if err != nil {
		return nil, err
	}
	return m.Container, nil
}

// Image returns the tag of an image that holds only the running program, as Binary.
func (s Stack) Image(ctx context.Context) (string, error) {
	api := s.engine.api
	binary, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(binary)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(program)
	tag := fmt.Sprintf("fogstorm-shaper:%x", sum[:6])
	if _, err := api.ImageInspect(ctx, tag); !cerrdefs.IsNotFound(err) {
		return tag, err
	}
	archive, sink := io.Pipe()
	defer archive.Close()
	go func() { sink.CloseWithError(writeProgram(ctx, tar.NewWriter(sink), binary)) }()
	reply, err := api.ImageImport(ctx, image.ImportSource{Source: archive, SourceName: "-"}, tag,
		image.ImportOptions{Changes: []string{"LABEL " + ownerLabel + "=" + s.owner()}})
	if err == nil {
		err = errors.Join(jsonmessage.DisplayJSONMessagesStream(reply, io.Discard, 0, false, nil), reply.Close())
	}
	if err != nil {
		return "", fmt.Errorf("importing the shaper's image: %w", err)
	}
	images, err := api.ImageList(ctx, image.ListOptions{Filters: s.filter()})
	for _, old := range images {
		if !slices.Contains(old.RepoTags, tag) {
			_, _ = api.ImageRemove(ctx, old.ID, image.RemoveOptions{}) // one that is in use stays
		}
	}
	return tag, err
}

// writeProgram writes a file system with a program, and the libraries that it needs if it is not static.
func writeProgram(ctx context.Context, out *tar.Writer, binary string) error {
	for _, dir := range []string{"/tmp", storm.Work} {
		if err := out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:], Mode: 0o1777, ModTime: fileDate}); err != nil {
			return err
		}
	}
	files := map[string]string{Binary: binary}
	for _, library := range libraries(ctx, []string{binary}) {
		files[library] = library
	}
	return writeFiles(out, files, rootUser)
}
