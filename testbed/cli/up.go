package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/testbed/cluster"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/stack"
)

type upFlags struct {
	cpuFreq       int
	scenario, out string
	json          bool
}

func upCommand() *cobra.Command {
	var f upFlags
	cmd := &cobra.Command{
		Use:   "up FILE",
		Short: "Start any Fogify file, with its caps and its shaped networks",
		Long: "Up starts the containers of a Fogify file, and returns once their shaping has been measured to\n" +
			"be in place. They run until 'fogstorm down'. With --scenario, it then plays one of the file's\n" +
			"scenarios, and records each container's CPU, memory and traffic as CSV.",
		Example: "  fogstorm up docker-compose.yaml\n  fogstorm up docker-compose.yaml --scenario slow-gate --out slow-gate",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	cmd.Flags().IntVar(&f.cpuFreq, "cpu-freq", 0, "Fogify's CPU_FREQ, in `MHz` (default: that of a rendered file, or 2400)")
	cmd.Flags().StringVar(&f.scenario, "scenario", "", "play the file's scenario of this `NAME`")
	cmd.Flags().StringVar(&f.out, "out", "", "record the scenario in this `DIR` (default: a new one under runs)")
	cmd.Flags().Bool("yes", false, "grant the host mounts and privileges that the file asks for")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the containers and the measured links as JSON")
	return cmd
}

func (f *upFlags) run(cmd *cobra.Command, file string) (err error) {
	d, warnings, err := f.load(cmd, file)
	if err != nil {
		return badInput{err}
	}
	ctx, progress := cmd.Context(), newProgress(cmd.ErrOrStderr())
	progress.bar = nil // there are no trials to count
	say := progress.Note
	engine, err := docker.ConnectForStack(ctx, say)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	if err := useOwnImage(ctx, engine, d, progress); err != nil {
		return err
	}
	s, err := stack.Up(ctx, engine, d, say)
	if err != nil {
		return err
	}
	defer s.Close()
	if !f.json {
		err = printStack(cmd.OutOrStdout(), s, engine)
	}
	if f.scenario != "" && err == nil {
		say(fmt.Sprintf("Playing %q", f.scenario))
		if err = os.MkdirAll(f.out, 0o755); err == nil {
			err = s.Play(ctx, f.out)
			say("The recording is in " + f.out)
		}
		say("The stack is still up, until 'fogstorm down'")
	}
	if f.json {
		err = errors.Join(err, writeJSON(cmd.OutOrStdout(), upJSON{1, secretsIn(nil).Hide(engine.Address()), s.Containers(), s.Links, append(append([]string{}, warnings...), s.Warnings...), f.out}))
	}
	return err
}

type upJSON struct {
	Format     int               `json:"format"`
	DockerHost string            `json:"docker_host"`
	Containers []stack.Container `json:"containers"`
	Links      []stack.Link      `json:"links"`
	Warnings   []string          `json:"warnings"`
	Recording  string            `json:"recording,omitempty"`
}

// load does all that needs no engine. Its errors are the user's to mend.
func (f *upFlags) load(cmd *cobra.Command, file string) (*fogify.Deployment, []string, error) {
	if cmd.Flags().Changed("cpu-freq") {
		if err := fogify.CheckCPUFreq(f.cpuFreq); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case f.scenario == "" && f.out != "":
		return nil, nil, errors.New("--out is where a scenario is recorded; name one with --scenario")
	case f.scenario != "" && f.out == "":
		f.out = filepath.Join("runs", "up-"+time.Now().Format("20060102-150405"))
	}
	if err := checkRecording(f.out); err != nil {
		return nil, nil, err
	}
	d, warnings, err := scenario.LoadDeployment(cmd.Context(), file, f.cpuFreq, f.scenario)
	if err != nil {
		return nil, nil, err
	}
	printWarnings(cmd, warnings)
	var requests []string
	for _, r := range d.Requests {
		requests = append(requests, fmt.Sprintf("%s:%d: %s", file, r.Line, r.Text))
	}
	return d, warnings, consent(cmd, requests)
}

// checkRecording returns an error if a recording in dir, unless that is empty, would overwrite a file.
func checkRecording(dir string) error {
	if dir == "" {
		return nil
	}
	for _, name := range []string{stack.MetricsFile, stack.StepsFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds a recording, or another %s; give --out another folder", dir, name)
		} else if !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%w; give --out another folder", err)
		}
	}
	return nil
}

// useOwnImage assembles the image that a rendered file names, which no registry has.
func useOwnImage(ctx context.Context, engine *docker.Engine, d *fogify.Deployment, progress run.Progress) (err error) {
	var tag string
	for i := range d.Blueprints {
		if image := &d.Blueprints[i].Service.Image; *image == docker.Latest {
			if tag == "" {
				own, err := cluster.ImageOn(ctx, engine, progress)
				if err != nil {
					return err
				}
				tag = own.Tag
			}
			*image = tag
		}
	}
	return nil
}

func printStack(out io.Writer, s *stack.Stack, engine *docker.Engine) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	limit := func(value *float64, unit string) string {
		if value == nil {
			return "no limit"
		}
		return fmt.Sprintf("%.6g%s", *value, unit)
	}
	fmt.Fprintln(w, "NAME\tCONTAINER\tCPU CAP\tMEMORY CAP\tADDRESSES")
	for _, c := range s.Containers() {
		var addresses []string
		for _, network := range slices.Sorted(maps.Keys(c.Addresses)) {
			addresses = append(addresses, fmt.Sprintf("%s on %s", c.Addresses[network], network))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", c.Name, c.Docker, limit(c.CPU, ""), limit(c.MemoryMiB, "MiB"), strings.Join(append(addresses, c.Ports...), ", "))
	}
	fmt.Fprintf(w, "\nShaped links, each probed one way: %d. 'fogstorm down' removes the stack.\n", len(s.Links))
	if engine.Private() {
		fmt.Fprintf(w, "It runs on a private engine. For docker to reach that:\n  export DOCKER_HOST=%s\n", engine.Address())
	}
	return w.Flush()
}
