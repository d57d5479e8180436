package cli

import (
	"errors"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"fogstorm/testbed/cluster"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// A site is where trials run, if not in fogstorm's own containers on one host.
type site struct {
	attach cluster.Address
	swarm  bool
	nodes  []string
}

func (s *site) register(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(&s.attach), "attach", "", "run on a stack that was started from the rendered file, whose control container is at this `host[:port]`")
	cmd.Flags().BoolVar(&s.swarm, "swarm", false, "spread the devices over all ready nodes of the Docker Swarm that the engine manages, reaching their engines by SSH")
	cmd.Flags().StringSliceVar(&s.nodes, "nodes", nil, "as --swarm, over the manager and the nodes whose engines have these `addresses` or Docker contexts")
}

// checkSite refuses flags that contradict each other, and what cannot be done on someone else's stack.
func (s *site) checkSite(cmd *cobra.Command, what *scenario.Scenario, vary string) error {
	changed := cmd.Flags().Changed
	switch {
	case changed("nodes") && (len(s.nodes) == 0 || slices.Contains(s.nodes, "")):
		return errors.New("--nodes has an empty address; give each as DOCKER_HOST would, such as ssh://me@node-2, with commas between")
	case changed("attach") && (s.swarm || changed("nodes")):
		return errors.New("--attach uses a stack that is running, and --swarm and --nodes start one; keep one of them")
	case changed("attach"):
		return s.attach.Check(what, vary)
	}
	return nil
}

func (s *site) emulation() run.Emulation {
	switch {
	case s.attach != "":
		return s.attach.Emulate
	case s.swarm || s.nodes != nil:
		return cluster.Swarm{Engines: s.nodes}.Emulate
	}
	return cluster.Emulate
}

// words returns the flags as they would follow a command.
func (s *site) words() string {
	switch {
	case s.attach != "":
		return " --attach " + shellescape.Quote(string(s.attach))
	case s.nodes != nil:
		return " --nodes " + shellescape.Quote(strings.Join(s.nodes, ","))
	case s.swarm:
		return " --swarm"
	}
	return ""
}
