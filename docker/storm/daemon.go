package storm

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Paths inside a container.
const (
	Home = "/opt/fogstorm" // what the image holds
	Work = "/run/fogstorm" // what the container writes

	journal = Work + "/workers"
	options = Work + "/worker.options" // what every worker JVM is given, one option a line
	java    = Home + "/jre/bin/java"

	confFile   = Work + "/storm.yaml"
	confOption = "-Dstorm.conf.file=" + confFile
)

// The ports on which Storm's daemons serve Thrift.
const (
	NimbusPort     = 6627
	SupervisorPort = 6628
)

// ZooKeeperPort is that of the ZooKeeper beside Nimbus. The Java class Control has it too.
const ZooKeeperPort = 2181

// IsStock reports whether this container is one of a stock run.
func IsStock() bool { return os.Getenv("FOGSTORM_STOCK") != "" }

// Nimbus returns the command that runs Nimbus and ZooKeeper in this container.
func Nimbus(host string) (*exec.Cmd, error) {
	main := "fogstorm.daemon.QuickControl"
	if IsStock() {
		main = "fogstorm.daemon.Control"
	}
	return daemon(host, host, "nimbus", append(strings.Fields(frugalJVM), Daemon.classData(Home, "nimbus"), "-Xmx512m", main))
}

// Supervisor returns the command that runs a Supervisor in this container.
func Supervisor(host, nimbus string) (*exec.Cmd, error) {
	main := "org.apache.storm.daemon.supervisor.Supervisor"
	own := append(strings.Fields(supervisorJVM), "-Dfogstorm.worker.options="+options, "-Dfogstorm.journal="+journal)
	workers := plumbingOptions(Home, "worker", host)
	if !IsStock() {
		main = "fogstorm.daemon.QuickSupervisor"
		own = append(own, Daemon.classData(Home, "supervisor"), "-Dfogstorm.worker.classpath="+Worker.classPath(Home))
		workers = append(workers, Worker.classData(Home, "worker"), confOption)
	}
	if err := os.WriteFile(options, []byte(strings.Join(workers, "\n")), 0o644); err != nil {
		return nil, err
	}
	return daemon(host, nimbus, "supervisor", append(own, main))
}

// daemon writes the container's storm.yaml, and returns the command of a JVM whose arguments end in its main class.
func daemon(host, nimbus, role string, arguments []string) (*exec.Cmd, error) {
	common := append(plumbingOptions(Home, role, host), confOption, "-cp", Daemon.classPath(Home))
	cmd := exec.Command(java, append(common, arguments...)...)
	cmd.Dir = Work
	cmd.Env = append(os.Environ(), "JAVA_HOME="+Home+"/jre", Locale)
	conf := Settings{
		"storm.local.hostname":    strconv.Quote(host),
		"nimbus.seeds":            "[" + strconv.Quote(nimbus) + "]",
		"storm.zookeeper.servers": "[" + strconv.Quote(nimbus) + "]",
	}
	maps.Copy(conf, ExportedToSupervisor)
	maps.Copy(conf, plumbing)
	if !IsStock() {
		maps.Copy(conf, shortcuts)
		cmd.Env = append(cmd.Env, warmEnvironment...)
	}
	return cmd, os.WriteFile(confFile, []byte(conf.YAML()), 0o644)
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
		if topology != "" && !strings.HasPrefix(id, topology+"-") { // A topology's id is its name, a count and a time.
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

// Captured is the file in which the command of Capture leaves a JSON object:
// the "submission", or the "cause" and "trace" of a failure.
const Captured = Work + "/captured.json"

// Capture returns the command that runs a job's main as "storm jar" would, in a
// container of the image with that home, but only records what it submits.
// The jars are paths in the container.
func Capture(home string, jars []string, main string, args []string, limit time.Duration) []string {
	const role = "main"
	classPath := strings.Join(append([]string{Worker.classPath(home)}, JobClassPath(jars)...), ":")
	command := slices.Concat([]string{java, Worker.classData(home, role)}, plumbingOptions(home, role, "localhost"))
	command = append(command, strings.Fields(frugalJVM)...)
	command = append(command, "-XX:MaxRAMPercentage=75", "-Dstorm.jar="+jars[0], "-cp", classPath, "fogstorm.capture.Capture")
	for _, arg := range append([]string{Captured, fmt.Sprintf("%.0f", limit.Seconds()), main}, args...) {
		command = append(command, url.QueryEscape(arg))
	}
	return command
}

// CaptureVersion changes with the code that records a job's submission, and with Storm.
func (r Release) CaptureVersion() string {
	sum := sha256.New()
	files, _ := fs.Glob(sources, "testbed/fogstorm/capture/*") // The pattern is well formed.
	for _, file := range files {
		text, _ := sources.ReadFile(file) // An embedded file can always be read.
		sum.Write(text)
	}
	return fmt.Sprintf("%s-%x", r.Version, sum.Sum(nil)[:8])
}
