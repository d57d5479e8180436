package docker

import "fmt"

const rootUser = 0

// A job's code runs as a user with no rights, whose ids start here. They lie above
// those that hosts give to people, and within the 65,536 that userns-remap maps.
const (
	FirstUser = 40000
	Users     = 20000
)

// UserProcesses bounds the processes and threads of a job's code in one container.
const UserProcesses = 4096

// containerProcesses bounds those of a whole container. It leaves room for the agent's threads.
const containerProcesses int64 = UserProcesses + 128

// Passwd returns a container's /etc/passwd. Storm looks up the name of
// the user that it runs as, which must be the same in every container.
func Passwd(user int) []byte {
	return fmt.Appendf(nil, "root:x:0:0::/tmp:\nstorm:x:%d:%[1]d::/tmp:\n", user)
}
