package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/testbed/cluster"
	"fogstorm/testbed/profile"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/scenario/draft"
)

func profileCommand() *cobra.Command {
	var (
		duration time.Duration
		out      string
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "profile SCENARIO",
		Short: "Measure what a job's own spouts and bolts need, and write that into a scenario",
		Long: "Profile runs the job that a scenario imports from a jar, once, with ample CPU and perfect\n" +
			"links. It prints each operator's rate, work, wait, selectivity, tuple size and memory, and\n" +
			"writes a copy of the scenario that has them. It needs Docker, a JDK and Maven.",
		Example: "  fogstorm profile plant.yaml\n  fogstorm profile plant.yaml --duration 1m --out plant.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file := args[0]
			if err := checkNotTaken(file, out); err != nil {
				return badInput{err}
			}
			s, err := loadProfiled(cmd, file, duration)
			if err != nil {
				return err
			}
			if err := checkProfileOut(file, out); err != nil {
				return badInput{err}
			}
			progress := newProgress(cmd.ErrOrStderr())
			found, err := profile.Run(cmd.Context(), &cluster.Own{}, progress, s)
			progress.clear()
			if found == nil {
				return err
			}
			saved, saveErr := saveProfile(cmd, file, out, found) // if it fails, the figures are still shown
			if asJSON {
				return errors.Join(err, saveErr, writeProfileJSON(cmd.OutOrStdout(), s.Name, saved, found))
			}
			return errors.Join(err, saveErr, writeProfileText(cmd.OutOrStdout(), s.Name, saved, found))
		},
	}
	cmd.Flags().DurationVar(&duration, "duration", 0, "how long to measure, such as 30s (default: the scenario's)")
	cmd.Flags().StringVar(&out, "out", "", "write the scenario to this `FILE`, which must be new or SCENARIO itself (default: a new NAME-profiled.yaml beside it)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the figures as JSON")
	return cmd
}

// loadProfiled prints no warnings, which mostly ask for this command. Those that remain come at the end.
func loadProfiled(cmd *cobra.Command, file string, duration time.Duration) (*scenario.Scenario, error) {
	s, err := readScenario(cmd, file)
	if err != nil {
		return nil, err
	}
	if err := profile.Check(s); err != nil {
		return nil, badInput{fmt.Errorf("%s: %w", file, err)}
	}
	if !cmd.Flags().Changed("duration") {
		return s, nil
	}
	s, err = s.With(scenario.Overrides{Duration: &duration, NoEvents: true}) // a profile plays none
	if err != nil {
		return nil, badInput{err}
	}
	return s, nil
}

// checkNotTaken refuses an out that exists and is not the scenario. A link that leads nowhere exists too.
func checkNotTaken(file, out string) error {
	if info, err := os.Lstat(out); err != nil || info.IsDir() {
		return nil //nolint:nilerr // checkProfileOut tells of what cannot be written
	}
	given, errGiven := os.Stat(file)
	found, errFound := os.Stat(out)
	if errGiven != nil || errFound != nil || !os.SameFile(given, found) {
		return fmt.Errorf("--out %s exists, and profile overwrites no file but its scenario; remove it, or give another name", out)
	}
	return nil
}

// checkProfileOut finds, before the job is run, what would keep the scenario from being saved.
func checkProfileOut(file, out string) error {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s cannot be read again to write the figures into it; save the scenario as a file", file)
	}
	if info, err := os.Stat(out); err == nil && !info.Mode().IsRegular() || strings.HasSuffix(out, "/") {
		return fmt.Errorf("--out %s is not a file; name one, such as profiled.yaml", out)
	}
	dir := filepath.Dir(cmp.Or(out, file))
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		var f *os.File
		if f, err = os.CreateTemp(dir, ".fogstorm"); err == nil {
			return errors.Join(f.Close(), os.Remove(f.Name()))
		}
	}
	return fmt.Errorf("%w; give --out a file in a folder that can be written", err)
}

// saveProfile writes the amended scenario, and returns its path. It overwrites no file but the scenario.
func saveProfile(cmd *cobra.Command, file, out string, found *profile.Profile) (string, error) {
	info, err := os.Stat(file)
	if err != nil {
		return "", err
	}
	if err := checkNotTaken(file, out); err != nil { // it appeared while the job ran
		printWarnings(cmd, []string{out + " exists by now, so the scenario is written under another name"})
		out = unusedName(strings.TrimSuffix(out, filepath.Ext(out)))
	} else if out == "" {
		out = unusedName(strings.TrimSuffix(file, filepath.Ext(file)) + "-profiled")
	}
	text, err := draft.Amend(file, out, found.Figures())
	if err == nil {
		err = replaceFile(out, text, info.Mode().Perm()) // a scenario may hold passwords
	}
	if err != nil {
		return "", err
	}
	if s, err := scenario.Load(out); err != nil {
		printWarnings(cmd, []string{"with these figures the scenario cannot run as it is:\n" + err.Error()})
	} else {
		printWarnings(cmd, s.Warnings)
	}
	return out, nil
}

// unusedName returns stem.yaml, or else stem-2.yaml and so on.
func unusedName(stem string) string {
	name := stem + ".yaml"
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s-%d.yaml", stem, n)
	}
}

// replaceFile writes a file whole or not at all. One that exists keeps its mode, and a link stays a link.
func replaceFile(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".fogstorm")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Chmod(mode), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
