package topology

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"fogstorm/docker/storm"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
)

// A JVM holds the topology settings that decide what JVM a worker gets. Topologies that agree on them can share a warm one.
type JVM struct {
	Options     map[string][]string `json:"fogstorm.jvm.options"` // fogstorm's, for each host that is started
	Childopts   json.RawMessage     `json:"topology.worker.childopts,omitempty"`
	GCChildopts json.RawMessage     `json:"topology.worker.gc.childopts,omitempty"`
	ClassPath   []string            `json:"topology.classpath,omitempty"`
	Environment map[string]string   `json:"topology.environment,omitempty"`

	files map[string]string // the jars on the class path
}

// JVMOf returns the JVMs of a scenario's workers, on the devices that are started.
func JVMOf(s *scenario.Scenario, started []model.Device, hostnames map[string]string) (jvm JVM, err error) {
	if s.HasJar() {
		jvm, err = usersJVM(s.Topology)
	}
	jvm.Options = map[string][]string{}
	for _, d := range started {
		jvm.Options[hostnames[d.Name]] = jvmOptions(s, d)
	}
	return jvm, err
}

// usersJVM returns what a user's topology asks of its workers' JVMs.
func usersJVM(t *scenario.Topology) (JVM, error) {
	paths, files, err := PlaceJars(t.Job.Jars)
	if err != nil {
		return JVM{}, err
	}
	conf := userSettings(t)
	jvm := JVM{
		Childopts: conf["topology.worker.childopts"], GCChildopts: conf["topology.worker.gc.childopts"],
		ClassPath: storm.JobClassPath(paths), Environment: map[string]string{}, files: files,
	}
	maps.Copy(jvm.Environment, t.Job.Env)
	if own := conf["topology.environment"]; own != nil && string(own) != "null" {
		if err := json.Unmarshal(own, &jvm.Environment); err != nil {
			return jvm, fmt.Errorf("the job's topology.environment must map names to strings: %w", err)
		}
	}
	// The setting is one string or a list of them. Nimbus refuses anything else.
	var one string
	var more []string
	_ = json.Unmarshal(conf["topology.classpath"], &one)
	_ = json.Unmarshal(conf["topology.classpath"], &more)
	if one != "" {
		more = []string{one}
	}
	jvm.ClassPath = append(jvm.ClassPath, more...)
	return jvm, nil
}

// jvmOptions returns fogstorm's own for a worker on the device.
func jvmOptions(s *scenario.Scenario, d model.Device) []string {
	usersCode := s.HasJar()
	cores := d.CPU
	if !usersCode && !s.Run.Stock {
		cores = 1 // So a sweep over the caps can keep its JVMs.
	}
	standIns := !usersCode || slices.ContainsFunc(s.Job.Operators, func(o model.Operator) bool { return !o.Own })
	options := storm.WorkerOptions(cores, standIns)
	if s.Run.Stock {
		return options
	}
	return append(options, storm.WarmWorkerOptions(planner.HeapMiB(d), usersCode)...)
}

// PlaceJars returns the jars' paths in a container, which name their content, and the files to copy there.
func PlaceJars(jars []string) (paths []string, files map[string]string, err error) {
	files = map[string]string{}
	for _, file := range jars {
		digest, err := jar.Digest(file)
		if err != nil {
			return nil, nil, err
		}
		path := storm.Work + "/jars/" + digest[:32] + ".jar"
		paths = append(paths, path)
		files[path] = file
	}
	return paths, files, nil
}
