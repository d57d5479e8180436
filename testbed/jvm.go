package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"fogstorm/docker/storm"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/jar"
	"fogstorm/testbed/scenario"
)

// A workerJVM holds the topology settings that decide what JVM a worker gets. Topologies that agree on them can share a warm one.
type workerJVM struct {
	Options     map[string][]string `json:"fogstorm.jvm.options"` // fogstorm's, by host
	Childopts   json.RawMessage     `json:"topology.worker.childopts,omitempty"`
	GCChildopts json.RawMessage     `json:"topology.worker.gc.childopts,omitempty"`
	ClassPath   []string            `json:"topology.classpath,omitempty"`
	Environment map[string]string   `json:"topology.environment,omitempty"`
}

// usersJVM returns what a user's topology asks of its workers' JVMs. The jars are paths in a container.
func usersJVM(t *scenario.Topology, jars []string) (workerJVM, error) {
	conf := userSettings(t)
	jvm := workerJVM{
		Childopts: conf["topology.worker.childopts"], GCChildopts: conf["topology.worker.gc.childopts"],
		ClassPath: storm.JobClassPath(jars), Environment: map[string]string{},
	}
	maps.Copy(jvm.Environment, t.Job.Env)
	if own := conf["topology.environment"]; own != nil && string(own) != "null" {
		if err := json.Unmarshal(own, &jvm.Environment); err != nil {
			return jvm, fmt.Errorf("the job's topology.environment must map names to strings: %w", err)
		}
	}
	var one string
	var more []string
	if own := conf["topology.classpath"]; json.Unmarshal(own, &one) == nil && one != "" {
		more = []string{one}
	} else {
		_ = json.Unmarshal(own, &more) // Nimbus refuses anything else
	}
	jvm.ClassPath = append(jvm.ClassPath, more...)
	return jvm, nil
}

// jvmOptions returns fogstorm's own for a worker on the device.
func jvmOptions(s *scenario.Scenario, d model.Device) []string {
	usersCode := hasJar(s)
	cores := d.CPU
	if !usersCode && !s.Run.Stock {
		cores = 1 // so that a sweep over the caps can keep its JVMs
	}
	standIns := !usersCode || slices.ContainsFunc(s.Job.Operators, func(o model.Operator) bool { return !o.Own })
	options := storm.WorkerOptions(cores, standIns)
	if s.Run.Stock {
		return options
	}
	return append(options, storm.WarmWorkerOptions(planner.HeapMiB(d), usersCode)...)
}

// loadJob readies the devices for the workers of a scenario's job. If those need other JVMs than the last job's, none is preheated.
func (b *bed) loadJob(ctx context.Context, s *scenario.Scenario) error {
	var jvm workerJVM
	if hasJar(s) {
		paths, files, err := placeJars(s.Topology.Job.Jars)
		if err != nil {
			return err
		}
		if jvm, err = usersJVM(s.Topology, paths); err != nil {
			return err
		}
		if err := b.eachDevice(func(_ int, d *node) error { return putLacking(ctx, d, files) }); err != nil {
			return err
		}
	}
	jvm.Options = map[string][]string{}
	for i, d := range b.fleet.Devices {
		jvm.Options[b.devices[i].Name] = jvmOptions(s, d)
	}
	if !reflect.DeepEqual(jvm, b.jvm) {
		clear(b.preheated)
	}
	b.jvm = jvm
	return nil
}

// putLacking gives a device that may run a worker those of the files that it does not have yet.
func putLacking(ctx context.Context, d *node, files map[string]string) error {
	if d.idle {
		return nil
	}
	lacking, err := d.agent.Device().MissingFiles(ctx, slices.Sorted(maps.Keys(files)))
	if err != nil {
		return err
	}
	for _, path := range lacking {
		if err := d.Put(ctx, map[string]string{path: files[path]}); err != nil {
			return err
		}
	}
	return nil
}

// placeJars returns the jars' paths in a container, which name their content,
// and the files to Put there.
func placeJars(jars []string) (paths []string, files map[string]string, err error) {
	files = map[string]string{}
	for _, file := range jars {
		digest, err := jar.Digest(file)
		if err != nil {
			return nil, nil, err
		}
		path := storm.Work + "/jars/" + digest + ".jar"
		paths, files[path] = append(paths, path), file
	}
	return paths, files, nil
}
