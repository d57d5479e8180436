package cli

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"fogstorm/docker"
	"fogstorm/testbed/cluster"
)

func imageCommand() *cobra.Command {
	var save string
	cmd := &cobra.Command{
		Use:   "image",
		Short: "Build the image that devices run, and print its tag",
		Long: "Image assembles Storm, a Java runtime and this program as a Docker image, unless the engine has it, and\n" +
			"prints its tag. It is also tagged fogstorm:latest. It needs Docker, a JDK and Maven.",
		Example: "  fogstorm image\n  fogstorm render plant.yaml --image \"$(fogstorm image --save fogstorm.tar)\" > docker-compose.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var tag string
			build := func(archive io.Writer) (err error) {
				progress := newProgress(cmd.ErrOrStderr())
				defer progress.clear()
				tag, err = cluster.BuildImage(cmd.Context(), progress, archive)
				return err
			}
			var err error
			if cmd.Flags().Changed("save") {
				err = saveWhole(save, build)
			} else {
				err = build(nil)
			}
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), tag)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&save, "save", "", "also write the image to this `FILE`, for 'docker load'")
	return cmd
}

// saveWhole replaces only an earlier image, and only once all of it has been written.
func saveWhole(name string, write func(io.Writer) error) error {
	if info, err := os.Lstat(name); name == "" || name == "-" || err == nil && !info.Mode().IsRegular() {
		return badInput{fmt.Errorf("--save %q is not a plain file; give a name such as fogstorm.tar", name)}
	}
	if hasContent(name) && !isSavedImage(name) {
		return badInput{fmt.Errorf("--save %s exists, and is no image that fogstorm saved; remove it, or give another name", name)}
	}
	file, err := os.OpenFile(fmt.Sprintf("%s.%d.part", name, os.Getpid()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return badInput{fmt.Errorf("--save %s: %w; give the path of a file that can be written", name, errors.Unwrap(err))}
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

// isSavedImage reports whether a file is an archive, as "docker save" writes it, of our image.
func isSavedImage(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	archive := tar.NewReader(file)
	for {
		entry, err := archive.Next()
		if err != nil {
			return false
		}
		if entry.Name == "manifest.json" {
			var images []struct{ RepoTags []string }
			return json.NewDecoder(archive).Decode(&images) == nil && len(images) == 1 && slices.Contains(images[0].RepoTags, docker.Latest)
		}
	}
}
