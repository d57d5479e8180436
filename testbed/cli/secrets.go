package cli

import (
	"os"
	"strings"

	"fogstorm/reports/secret"
	"fogstorm/testbed/placer"
)

// secretsIn returns those of a command line and of DOCKER_HOST, which an error may quote: the passwords of addresses, and programs' commands.
func secretsIn(args []string) secret.Set {
	secrets := secret.Set{}
	secrets.AddLogin(os.Getenv("DOCKER_HOST"))
	for _, arg := range args {
		var placements placer.List
		_ = placements.Set(strings.TrimPrefix(arg, "--placements=")) // an error about the list quotes all of it
		for _, text := range append(placements, arg) {
			for _, command := range strings.Split(text, "exec:")[1:] {
				secrets.AddExact(command) // its words may also be those of a folder that the user needs to see
			}
		}
		for address := range strings.SplitSeq(arg, ",") {
			secrets.AddLogin(address)
		}
	}
	return secrets
}
