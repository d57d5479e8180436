package cli

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"fogstorm/docker"
	"fogstorm/reports/record"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// addConsentFlag is for each command that reads a scenario, since reading one may run its jar in a container.
func addConsentFlag(commands ...*cobra.Command) {
	for _, cmd := range commands {
		cmd.Flags().Bool("yes", false, "grant the files outside its folder that the scenario asks for")
	}
}

func saidYes(cmd *cobra.Command) bool {
	yes, _ := cmd.Flags().GetBool("yes") // a command without the flag has no consent
	return yes
}

// consent shows what a file asks of the host, and returns nil if the user grants it.
func consent[Request any](cmd *cobra.Command, requests []Request) error {
	if len(requests) == 0 {
		return nil
	}
	out := cmd.ErrOrStderr()
	fmt.Fprintln(out, "This file asks for access to the host:")
	for _, request := range requests {
		fmt.Fprintf(out, "  %v\n", request)
	}
	if saidYes(cmd) {
		return nil
	}
	if shown, ok := out.(*os.File); !ok || !term.IsTerminal(int(shown.Fd())) || !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New("nothing was started; to grant this, run again with --yes")
	}
	fmt.Fprint(out, "Grant it? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was started")
}

// consentToResume asks for the files outside a run's folder, but not for those that this user started the run with.
func consentToResume(cmd *cobra.Command, e *run.Experiment) error {
	var granted []string
	if cache, name, err := grantsOf(e); err == nil {
		text, _ := os.ReadFile(filepath.Join(cache, name)) // without it, nothing is granted
		_ = json.Unmarshal(text, &granted)                 // likewise
	}
	asked := slices.DeleteFunc(e.Scenario.Files.Outside(), func(f scenario.HostFile) bool { return slices.Contains(granted, f.Path) })
	if err := consent(cmd, asked); err != nil {
		return err
	}
	rememberGrants(e)
	return nil
}

// rememberGrants notes the files that a run may copy. If that fails, resuming the run asks for them.
func rememberGrants(e *run.Experiment) {
	var paths []string
	for _, f := range e.Scenario.Files {
		paths = append(paths, f.Path)
	}
	if cache, name, err := grantsOf(e); err == nil && paths != nil {
		_ = record.Folder(cache).WriteJSON(name, paths)
	}
}

// grantsOf names the list of a run's granted files. It is in the user's cache, as a run's folder may come from anyone.
func grantsOf(e *run.Experiment) (cache, name string, err error) {
	dir, err := filepath.Abs(e.Record.Dir)
	if err != nil {
		return "", "", err
	}
	cache, err = docker.CacheDir()
	return cache, fmt.Sprintf("grants/%x.json", sha256.Sum256([]byte(dir))), err
}
