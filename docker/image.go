package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/jsonmessage"
	"github.com/google/renameio/v2"

	"fogstorm/docker/storm"
)

const (
	// Program is the path of the running program on this machine. It holds even after the file has been replaced.
	Program = "/proc/self/exe"
	// Binary is the running program's path in our images.
	Binary = storm.Home + "/bin/fogstorm"
	// Latest is a second tag of the image that was assembled last with the default release of Storm.
	Latest = "fogstorm:latest"
	// imageLabel marks our images. Containers inherit it, so it is not ownerLabel:
	// those that someone else starts from the image are not ours to remove.
	imageLabel = "fogstorm.image"
)

// releaseTag comes before the version in what LatestOf returns.
const releaseTag = "fogstorm:storm-"

// LatestOf returns the second tag of the image that was assembled last with a release.
func LatestOf(release storm.Release) string {
	if release == storm.Default {
		return Latest
	}
	return releaseTag + release.Version
}

// ReleaseOf returns the release for which LatestOf gives the tag, if there is one.
func ReleaseOf(tag string) (storm.Release, bool) {
	if tag == Latest {
		return storm.Default, true
	}
	version, ours := strings.CutPrefix(tag, releaseTag)
	release, err := storm.Find(version)
	return release, ours && err == nil
}

// AgentCommand returns the command with which the program plays a role in a container of our images.
func AgentCommand(role string) []string { return []string{Binary, "agent", role} }

// Build returns a digest of the running program, which our images hold unchanged.
var Build = sync.OnceValues(func() (string, error) {
	program, err := os.Open(Program)
	if err != nil {
		return "", err
	}
	defer program.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, program)
	return fmt.Sprintf("%x", sum.Sum(nil)[:6]), err
})

// An Image holds Storm, a Java runtime, our Java and the running program.
type Image struct {
	Tag      string // names its content
	Archived bool   // whether it has its class-data archives; see AddArchive
	Home     string // the folder on this machine that it has as storm.Home
	Storm    storm.Release
}

// Image returns the image with a release, assembling it from this machine's files if the engine lacks it. No registry is involved.
func (e *Engine) Image(ctx context.Context, release storm.Release) (Image, error) {
	build, errBuild := Build()
	home, err := release.Install(ctx, e.cache, e.say)
	if err := cmp.Or(err, errBuild); err != nil {
		return Image{}, err
	}
	img := Image{Home: home, Storm: release, Archived: storm.Worker.Archived(home) && storm.Daemon.Archived(home)}
	if !img.Archived { // A run that was killed may have left one archive, which would keep the next run from making both.
		if err := errors.Join(os.RemoveAll(storm.Worker.Archive(home)), os.RemoveAll(storm.Daemon.Archive(home))); err != nil {
			return Image{}, err
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %t %s", build, filepath.Base(home), img.Archived, storm.FindFaketime()))
	img.Tag = fmt.Sprintf("fogstorm:%x", sum[:6])
	if _, err := e.api.ImageInspect(ctx, img.Tag); !cerrdefs.IsNotFound(err) {
		return img, err
	}
	e.say("Assembling the image")
	root, err := stormRoot(ctx, home)
	if err == nil {
		err = e.importImage(ctx, img.Tag, imageLabel+"="+e.owner, root)
	}
	if err != nil {
		return Image{}, fmt.Errorf("importing the image: %w", err)
	}
	return img, errors.Join(e.api.ImageTag(ctx, img.Tag, LatestOf(release)), e.pruneStormImages(ctx, img.Tag))
}

// ProgramImage returns the tag of an image that holds only the running program.
func (e *Engine) ProgramImage(ctx context.Context) (string, error) {
	build, err := Build()
	if err != nil {
		return "", err
	}
	tag := "fogstorm-shaper:" + build
	if _, err := e.api.ImageInspect(ctx, tag); !cerrdefs.IsNotFound(err) {
		return tag, err
	}
	label := ownerLabel + "=" + e.Stack().owner
	if err := e.importImage(ctx, tag, label, programRoot(libraries(ctx))); err != nil {
		return "", fmt.Errorf("importing the shaper's image: %w", err)
	}
	_ = e.pruneImages(ctx, label, tag, 0) // Another run may be doing the same, as this comes before the lease.
	return tag, nil
}

func (e *Engine) importImage(ctx context.Context, tag, label string, root fileTree) error {
	archive := root.open()
	defer archive.Close()
	options := image.ImportOptions{Changes: []string{"LABEL " + label}}
	return awaitProgress(e.api.ImageImport(ctx, image.ImportSource{Source: archive, SourceName: "-"}, tag, options))
}

// awaitProgress reads the progress messages of a call to their end, and returns any error among them.
func awaitProgress(messages io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(jsonmessage.DisplayJSONMessagesStream(messages, io.Discard, 0, false, nil), messages.Close())
}

// pruneStormImages keeps one image beside the current one, as that may belong to a second build of fogstorm that is in use.
func (e *Engine) pruneStormImages(ctx context.Context, current string) error {
	return e.pruneImages(ctx, imageLabel+"="+e.owner, current, 1)
}

// pruneImages removes the images with a label, but for the current one and so many of the newest others.
func (e *Engine) pruneImages(ctx context.Context, label, current string, keep int) error {
	images, err := e.api.ImageList(ctx, image.ListOptions{Filters: labelled(label)})
	images = slices.DeleteFunc(images, func(i image.Summary) bool { return slices.Contains(i.RepoTags, current) })
	slices.SortFunc(images, func(a, b image.Summary) int { return cmp.Compare(b.Created, a.Created) })
	for _, old := range images[min(keep, len(images)):] {
		// A conflict means that someone has tagged the image or is running it, and then it is theirs.
		if _, err := e.api.ImageRemove(ctx, old.ID, image.RemoveOptions{}); err != nil && !cerrdefs.IsConflict(err) {
			return err
		}
	}
	return err
}

// Publish gives the image its second tag and, unless archive is nil, writes it there with both tags, for "docker load".
func (e *Engine) Publish(ctx context.Context, img Image, archive io.Writer) error {
	if err := e.api.ImageTag(ctx, img.Tag, LatestOf(img.Storm)); err != nil || archive == nil {
		return err
	}
	e.say("Saving the image")
	saved, err := e.api.ImageSave(ctx, []string{img.Tag, LatestOf(img.Storm)})
	if err == nil {
		defer saved.Close()
		_, err = io.Copy(archive, saved)
	}
	if err != nil {
		return fmt.Errorf("saving the image: %w", err)
	}
	return nil
}

// AddArchive keeps a class-data archive, made in a container of this image, for the images assembled from now on.
func (img Image) AddArchive(kind storm.JVM, archive []byte) error {
	// The temporary file lies outside Home, all of which goes into the image.
	return renameio.WriteFile(kind.Archive(img.Home), archive, 0o644, renameio.WithTempDir(filepath.Dir(img.Home)))
}

// Plugin returns the jar that enforces plans, and builds it if need be. It needs no engine,
// but waits for any run to end, since building replaces files in the cache that a run uses.
func Plugin(ctx context.Context, say func(string)) ([]byte, error) {
	cache, held, err := lockCache(ctx, say)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	home, err := storm.Default.Install(ctx, cache, say)
	if err != nil {
		return nil, err
	}
	return storm.Plugin(home)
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
	err := awaitProgress(e.api.ImagePull(ctx, name, image.PullOptions{}))
	if err == nil {
		return nil
	}
	remedy := "put it there with docker pull, build or load"
	if e.private != nil { // That engine ends with the run.
		remedy = "start an engine of your own that has it"
	}
	return fmt.Errorf("the Docker engine at %s lacks the image %s, and could not pull it (%w); check its name, or %s",
		e.Address(), name, err, remedy)
}
