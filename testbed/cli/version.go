package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"fogstorm/docker/storm"
	"fogstorm/reports/record"
)

// The Makefile sets these through the linker. There is no time of building, as
// the image is tagged by the program's content.
var stampedVersion, stampedCommit string

// A release says which fogstorm this is.
type release struct {
	Format   int    `json:"format"` // of run folders, plans and all JSON that is printed
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	Storm    string `json:"storm"`
}

func thisRelease() release {
	info, _ := debug.ReadBuildInfo() // nil if there is none
	return releaseOf(stampedVersion, stampedCommit, info)
}

// releaseOf prefers what was stamped to what a plain "go build" recorded.
func releaseOf(version, commit string, info *debug.BuildInfo) release {
	if info != nil {
		if info.Main.Version != "(devel)" {
			version = cmp.Or(version, info.Main.Version)
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = cmp.Or(commit, setting.Value)
			}
		}
	}
	return release{
		Format: record.Format, Version: cmp.Or(version, "unknown"), Commit: cmp.Or(commit, "unknown"),
		Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Storm: storm.Version,
	}
}

func (r release) String() string {
	return fmt.Sprintf("fogstorm %s\ncommit:   %s\ngo:       %s\nplatform: %s\nstorm:    %s\nformat:   %d\n",
		r.Version, r.Commit, r.Go, r.Platform, r.Storm, r.Format)
}

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the versions of fogstorm, of its Storm, and of the files that it writes",
		Long: "Version says which build this is, and which Storm it runs. The format is that of the run folders\n" +
			"and plans that it writes; it reads none of a later format.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(thisRelease())
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), thisRelease())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

// addVersionFlag makes --version print what the command does.
func addVersionFlag(root *cobra.Command) {
	root.Version = thisRelease().String()
	root.SetVersionTemplate("{{.Version}}")
	root.Flags().Bool("version", false, "print the versions, as 'fogstorm version' does")
}
