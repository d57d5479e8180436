package cli

import (
	"os"
	"strings"

	"fogstorm/reports/secret"
)

// secretsIn returns those of a command line and of DOCKER_HOST, which an error may quote: the passwords of addresses, and programs' commands.
func secretsIn(args []string) secret.Set {
	secrets := secret.Set{}
	secrets.AddLogin(os.Getenv("DOCKER_HOST"))
	for _, arg := range args {
		if _, command, isProgram := strings.Cut(arg, "exec:"); isProgram {
			secrets.Add("", command)
		}
		for address := range strings.SplitSeq(arg, ",") {
			secrets.AddLogin(address)
		}
	}
	return secrets
}
