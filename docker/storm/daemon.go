package storm

import (
	_ "embed" // for storm.yaml
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Paths inside a container.
const (
	Home = "/opt/fogstorm" // what the image holds
	Work = "/run/fogstorm" // what the container writes

	// Archive is the JVM's class-data archive, if the image has one. Without it,
	// every JVM lists the classes that it loads, in a file matching classLists.
	Archive    = Home + "/classes.jsa"
	classLists = Work + "/*.classes"

	journal = Work + "/workers"
	java    = Home + "/jre/bin/java"
)

// The ports on which Storm's daemons serve Thrift.
const (
	NimbusPort     = 6627
	SupervisorPort = 6628
)

//go:embed storm.yaml
var settings string

// Nimbus returns the command that runs Nimbus and ZooKeeper in this container.
func Nimbus(host string) (*exec.Cmd, error) {
	return daemon(host, host, arguments("nimbus", host, "fogstorm.daemon.Control", "-Xmx512m"))
}

// Supervisor returns the command that runs a Supervisor in this container.
func Supervisor(host, nimbus string) (*exec.Cmd, error) {
	// A worker's heap starts small and grows only for a backlog. The memory that
	// operators hold lies outside it, limited by nothing but the device's cap.
	worker := arguments("worker", host, "fogstorm.daemon.WorkerJvm",
		"-Xms48m", "-Xmn24m", "-XX:MaxRAMPercentage=60", "-XX:MaxDirectMemorySize=1024g")
	file := Work + "/worker.options"
	if err := os.WriteFile(file, []byte(strings.Join(worker, "\n")), 0o644); err != nil {
		return nil, err
	}
	return daemon(host, nimbus, arguments("supervisor", host, "org.apache.storm.daemon.supervisor.Supervisor",
		"-Xms24m", "-Xmn12m", "-Xmx96m", "-Dfogstorm.worker.options="+file, "-Dfogstorm.journal="+journal))
}

func daemon(host, nimbus string, args []string) (*exec.Cmd, error) {
	conf := fmt.Appendf([]byte(settings), "\nstorm.local.hostname: %q\nnimbus.seeds: [%q]\nstorm.zookeeper.servers: [%[2]q]\n", host, nimbus)
	cmd := exec.Command(java, args...)
	cmd.Dir = Work
	// Large blocks are mapped singly, so that memory which an operator frees leaves the process.
	cmd.Env = append(os.Environ(), "JAVA_HOME="+Home+"/jre", "MALLOC_ARENA_MAX=2", "MALLOC_MMAP_THRESHOLD_=131072")
	return cmd, os.WriteFile(Work+"/storm.yaml", conf, 0o644)
}

// arguments suit a JVM that must start fast on a small device: one collector
// thread and the quick compiler only.
func arguments(role, host, main string, extra ...string) []string {
	classes := "-XX:SharedArchiveFile=" + Archive
	if _, err := os.Stat(Archive); err != nil {
		classes = "-XX:DumpLoadedClassList=" + strings.Replace(classLists, "*", role, 1)
	}
	return slices.Concat(extra, []string{
		classes, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ActiveProcessorCount=1", "-Xss512k",
		"-XX:-UsePerfData", "-XX:+ExitOnOutOfMemoryError",
		"-Dfile.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true", "-Dlog4j2.disable.jmx=true",
		"-Dfogstorm.role=" + role, "-Dfogstorm.host=" + host,
		"-Dstorm.home=" + Home, "-Dstorm.conf.file=" + Work + "/storm.yaml", "-Dstorm.log.dir=" + Work + "/logs",
		"-Dlog4j.configurationFile=" + Home + "/conf/worker.xml", "-cp", classPath(), main,
	})
}

// classPath lists the jars in a fixed order, as the class-data archive requires.
func classPath() string {
	jars, _ := filepath.Glob(Home + "/lib/*.jar") // fails only on a bad pattern
	return strings.Join(jars, ":")
}

// Workers is what has become of the workers that this container's Supervisor started for a topology.
type Workers struct {
	Started int
	Exits   []int // statuses, oldest first; 128+N is signal N
}

// ReadWorkers reads the journal that WorkerLauncher keeps.
func ReadWorkers(topology string) (Workers, error) {
	var w Workers
	text, err := os.ReadFile(journal)
	if errors.Is(err, os.ErrNotExist) {
		return w, nil
	}
	for line := range strings.Lines(string(text)) {
		id, event, _ := strings.Cut(line, " ")
		if !strings.HasPrefix(id, topology+"-") { // an id is the name, a count and a time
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
