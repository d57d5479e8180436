package storm

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Paths inside a container.
const (
	Home = "/opt/fogstorm" // what the image holds
	Work = "/run/fogstorm" // what the container writes

	journal = Work + "/workers"
	options = Work + "/worker.options" // what every worker JVM is given, one option a line
	java    = Home + "/jre/bin/java"
)

// The ports on which Storm's daemons serve Thrift.
const (
	NimbusPort     = 6627
	SupervisorPort = 6628
)

// isStock reports whether this container is one of a stock run.
func isStock() bool { return os.Getenv("FOGSTORM_STOCK") != "" }

// Nimbus returns the command that runs Nimbus and ZooKeeper in this container.
func Nimbus(host string) (*exec.Cmd, error) {
	return daemon(host, host, "nimbus", slices.Concat(strings.Fields(frugalJVM), []string{Daemon.classData(Home, "nimbus"), "-Xmx512m", "fogstorm.daemon.Control"}))
}

// Supervisor returns the command that runs a Supervisor in this container.
func Supervisor(host, nimbus string) (*exec.Cmd, error) {
	own := append(strings.Fields(supervisorJVM), "-Dfogstorm.worker.options="+options, "-Dfogstorm.journal="+journal)
	workers := plumbingOptions("worker", host)
	if !isStock() {
		own = append(own, Daemon.classData(Home, "supervisor"), "-Dfogstorm.worker.classpath="+Worker.classPath(Home))
		workers = append(workers, Worker.classData(Home, "worker"), confOption)
	}
	if err := os.WriteFile(options, []byte(strings.Join(workers, "\n")), 0o644); err != nil {
		return nil, err
	}
	return daemon(host, nimbus, "supervisor", append(own, "org.apache.storm.daemon.supervisor.Supervisor"))
}

const confOption = "-Dstorm.conf.file=" + Work + "/storm.yaml"

// daemon writes the container's storm.yaml, and returns the command of a JVM whose arguments end in its main class.
func daemon(host, nimbus, role string, arguments []string) (*exec.Cmd, error) {
	cmd := exec.Command(java, slices.Concat(plumbingOptions(role, host), []string{confOption, "-cp", Daemon.classPath(Home)}, arguments)...)
	cmd.Dir = Work
	cmd.Env = append(os.Environ(), "JAVA_HOME="+Home+"/jre", Locale)
	conf := Settings{
		"storm.local.hostname":    strconv.Quote(host),
		"nimbus.seeds":            "[" + strconv.Quote(nimbus) + "]",
		"storm.zookeeper.servers": "[" + strconv.Quote(nimbus) + "]",
	}
	maps.Copy(conf, ExportedToSupervisor)
	maps.Copy(conf, plumbing)
	if !isStock() {
		maps.Copy(conf, shortcuts)
		cmd.Env = append(cmd.Env, warmEnvironment...)
	}
	return cmd, os.WriteFile(Work+"/storm.yaml", []byte(conf.YAML()), 0o644)
}

// Workers is what has become of the workers that this container's Supervisor started for a topology.
type Workers struct {
	Started int
	Exits   []int // statuses, oldest first; 128+N is signal N
}

// ForgetWorkers empties the journal, so that topologies' names can be used again.
func ForgetWorkers() error { return os.RemoveAll(journal) }

// ReadWorkers reads the journal that the Java class Journal keeps. The topology "" stands for all.
func ReadWorkers(topology string) (Workers, error) {
	var w Workers
	text, err := os.ReadFile(journal)
	if errors.Is(err, os.ErrNotExist) {
		return w, nil
	}
	for line := range strings.Lines(string(text)) {
		id, event, _ := strings.Cut(line, " ")
		if topology != "" && !strings.HasPrefix(id, topology+"-") { // an id is the name, a count and a time
			continue
		}
		var status int
		if event == "started\n" {
			w.Started++
		} else if _, err := fmt.Sscanf(event, "exited %d\n", &status); err == nil {
			w.Exits = append(w.Exits, status)
		}
	}
	return w, err
}
