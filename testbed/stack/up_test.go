package stack_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"

	"fogstorm/docker"
	"fogstorm/planner/model"
	"fogstorm/testbed/stack"
)

// plainImage returns an image of this program, so that nothing is pulled.
var plainImage = sync.OnceValues(func() (string, error) {
	engine, err := docker.Connect(context.Background(), func(string) {})
	if err != nil {
		return "", err
	}
	tag, err := engine.ProgramImage(context.Background())
	return tag, errors.Join(err, engine.Close())
})

// fogstorm runs a command in a process of its own, which a stack must outlive.
func fogstorm(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	cmd := exec.Command(os.Args[0], args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("fogstorm %q: %v, want the exit status %d\n%s", args, err, status, &errs)
	}
	return out.String(), errs.String()
}

// A running is what up says of a stack.
type running struct {
	DockerHost string `json:"docker_host"`
	Containers []stack.Container
	Links      []stack.Link
	stderr     string
}

// up starts a stack. At the test's end, down must leave nothing of it.
func up(t *testing.T, status int, args ...string) (r running) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Docker; make test runs it")
	}
	image, err := plainImage()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PLAIN_IMAGE", image)
	var bridges []string
	t.Cleanup(func() {
		fogstorm(t, 0, "down")
		r.checkGone(t, bridges)
	})
	stdout, stderr := fogstorm(t, status, append([]string{"up", "--json"}, args...)...)
	t.Log("\n" + stderr)
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		t.Fatal(err)
	}
	if r.stderr, bridges = stderr, r.bridges(); len(bridges) == 0 {
		t.Error("the host has no bridge to the stack")
	}
	return r
}

// bridges returns the host's addresses on the stack's networks.
func (r running) bridges() (found []string) {
	addrs, _ := net.InterfaceAddrs()
	for _, a := range addrs {
		for _, c := range r.Containers {
			for _, addr := range c.Addresses {
				if a.(*net.IPNet).Contains(addr.AsSlice()) {
					found = append(found, a.String())
				}
			}
		}
	}
	return found
}

func (r running) api(t *testing.T) *client.Client {
	api, err := client.NewClientWithOpts(client.WithHost(r.DockerHost), client.WithAPIVersionNegotiation())
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func (r running) checkGone(t *testing.T, bridges []string) {
	if bridges == nil {
		return
	}
	if left := r.bridges(); slices.Contains(left, bridges[0]) {
		t.Errorf("down left the networks %v", left)
	}
	left, err := r.api(t).ContainerList(context.Background(), container.ListOptions{All: true})
	if private := strings.Contains(r.DockerHost, "/run/fogstorm-"); private != (err != nil) {
		t.Errorf("after down, the engine at %s gives %v; only a private one should have stopped", r.DockerHost, err)
	}
	prefix, _, _ := strings.Cut(r.Containers[0].Docker, "_")
	for _, c := range left {
		if strings.HasPrefix(c.Names[0], "/"+prefix+"_") {
			t.Errorf("down left the container %s", c.Names[0])
		}
	}
	if _, err := r.api(t).VolumeInspect(context.Background(), prefix+"_store"); err == nil {
		t.Error("down left a named volume")
	}
}

func (r running) container(t *testing.T, name string) stack.Container {
	t.Helper()
	i := slices.IndexFunc(r.Containers, func(c stack.Container) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("no container %s in %+v", name, r.Containers)
	}
	return r.Containers[i]
}

// get asks a container's program, through its published port.
func (r running) get(t *testing.T, name, path string) string {
	t.Helper()
	addr, _, _ := strings.Cut(r.container(t, name).Ports[0], "->")
	if !strings.HasPrefix(addr, "127.0.0.1:") {
		t.Fatalf("%s is published at %s, want loopback", name, addr)
	}
	reply, err := http.Get("http://" + addr + path)
	for try := 0; err != nil && try < 50; try++ { // the program may still be starting
		time.Sleep(100 * time.Millisecond)
		reply, err = http.Get("http://" + addr + path)
	}
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

func (r running) burst(t *testing.T, network, from string, count, size int, to ...string) (b burst) {
	t.Helper()
	path := fmt.Sprintf("/burst?count=%d&size=%d", count, size)
	for _, name := range to {
		path += "&to=" + r.container(t, name).Addresses[network].String()
	}
	if err := json.Unmarshal([]byte(r.get(t, from, path)), &b); err != nil {
		t.Fatal(err)
	}
	return b
}

// checkDelay holds the fastest of some probes to the delays each way, in ms.
func (r running) checkDelay(t *testing.T, what, network, from, to string, out, back float64) {
	t.Helper()
	gotOut, gotBack := 1e9, 1e9
	for try := 0; try < 3 || try < 30 && (gotOut > out+1 || gotBack > back+1); try++ {
		if b := r.burst(t, network, from, 1, 40, to); b.Echoed == 1 {
			gotOut, gotBack = min(gotOut, model.Millis(b.Out)), min(gotBack, model.Millis(b.Back))
		}
	}
	t.Logf("%s: %.2f ms out and %.2f back, for %v and %v", what, gotOut, gotBack, out, back)
	if gotOut < out || gotOut > out+2 || gotBack < back || gotBack > back+2 {
		t.Errorf("%s: want no less than declared, and at most 2 ms more", what)
	}
}

func TestAFileComesUpAsUnderFogify(t *testing.T) {
	shared := t.TempDir()
	if err := errors.Join(os.Chmod(shared, 0o755), os.WriteFile(filepath.Join(shared, "note"), []byte("from the host"), 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SHARED", shared)
	r := up(t, 0, "testdata/table.yaml", "--yes", "--cpu-freq", "3000")

	r.checkDelay(t, "a network's bidirectional", "split", "a.1", "b.1", 10, 10)
	r.checkDelay(t, "a network's uplink and downlink", "literal", "a.1", "b.1", 4+9, 4+9)
	r.checkDelay(t, "a link's properties, on both sides", "split", "a.1", "c.1", 30, 30)
	r.checkDelay(t, "a link's properties, on one side", "split", "a.1", "d.1", (40+10)/2, (40+10)/2)
	r.checkDelay(t, "a link's uplink and downlink, on both sides", "split", "b.1", "c.1", 6+14, 6+14)
	r.checkDelay(t, "a link's uplink and downlink, on one side", "split", "b.1", "d.2", 3+10/2, 21+10/2)
	r.checkDelay(t, "replicas", "split", "d.1", "d.2", 10, 10)
	if len(r.Links) != 6*5+2 {
		t.Errorf("up measured %d links, want each ordered pair on each network", len(r.Links))
	}

	for _, c := range []struct {
		what, network, from string
		to                  []string
		delay               time.Duration
		mbit                float64
	}{
		{"a network's rate", "split", "a.1", []string{"b.1"}, 10, 20},
		{"the lesser of uplink and downlink", "literal", "a.1", []string{"b.1"}, 13, 8},
		{"a link's rate", "split", "a.1", []string{"c.1"}, 30, 10},
		{"a network's rate, shared by two peers", "split", "d.1", []string{"d.2", "c.1"}, 10, 20},
		{"a link beside the network's rate", "split", "a.1", []string{"d.1", "d.2"}, 25, 40},
	} {
		var got float64
		count := int(c.mbit*1e6*0.3/8/1500) / len(c.to)
		for try := 0; try < 5 && got < 0.95*c.mbit; try++ {
			// The firewall drops c's echoes to d, so there the burst is timed at d.2 alone.
			b := r.burst(t, c.network, c.from, count, 1500, c.to...)
			if b.Echoed >= count {
				got = float64(count*len(c.to)*1500*8) / (b.Out - c.delay*time.Millisecond).Seconds() / 1e6
			}
		}
		t.Logf("%s: %.2f Mbit/s for %v", c.what, got, c.mbit)
		if got < 0.95*c.mbit || got > 1.005*c.mbit {
			t.Errorf("%s: want no more than declared, and at most 5%% less", c.what)
		}
	}

	if b := r.burst(t, "split", "c.1", 3, 40, "d.1"); b.Echoed != 0 {
		t.Errorf("%d UDP packets passed the firewall", b.Echoed)
	}
	for path, want := range map[string]string{
		"/ask?label=d": "2 d plain hello 1234 /tmp", // over TCP, which the firewall lets through
		"/shared/note": "from the host",
		"/tmp/checked": "touched",
		"/stored":      "[/store/healthy /store/seeded]", // from the services that it has waited for
	} {
		if got := r.get(t, "c.1", path); got != want {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
	r.checkCaps(t, "d.2", 0.8, 256)
	r.checkRestart(t, "e.1")
	r.checkDelay(t, "after a restart, beside a rule for another port", "split", "b.1", "e.1", 10, 10)
	if b := r.burst(t, "split", "a.1", 3, 40, "e.1"); b.Echoed != 0 {
		t.Errorf("%d packets passed the rule for their port", b.Echoed)
	}
	if got := r.get(t, "a.1", "/ask?label=e"); !strings.HasPrefix(got, "1 e keeper") {
		t.Errorf("on a port without a rule, e answers %q", got)
	}

	// Another command finds the stack, and leaves it up.
	var said string
	engine, err := docker.Connect(t.Context(), func(text string) { said += text })
	if err != nil {
		t.Fatal(err)
	}
	if err := engine.Close(); err != nil || !strings.Contains(said, "a stack is up") {
		t.Errorf("another command said %q (%v), want a warning", said, err)
	}
	if _, stderr := fogstorm(t, 1, "up", "testdata/scenario.yaml"); !strings.Contains(stderr, "already up") {
		t.Errorf("a second up says %q", stderr)
	}
	r.checkDelay(t, "after other commands", "split", "a.1", "b.1", 10, 10)
}

// checkRestart has a container's program fail, and waits until it runs again.
func (r running) checkRestart(t *testing.T, name string) {
	t.Helper()
	before := r.get(t, name, "/started")
	r.get(t, name, "/crash")
	for try := 0; r.get(t, name, "/started") == before; try++ {
		if try == 100 {
			t.Fatalf("%s has not been restarted", name)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (r running) checkCaps(t *testing.T, name string, cores float64, mib int64) {
	t.Helper()
	state, err := r.api(t).ContainerInspect(t.Context(), r.container(t, name).Docker)
	if err != nil {
		t.Fatal(err)
	}
	if host := state.HostConfig; float64(host.CPUQuota)/float64(host.CPUPeriod) != cores || host.Memory != mib<<20 {
		t.Errorf("%s has %d us in %d and %d bytes, want %v cores and %d MiB", name, host.CPUQuota, host.CPUPeriod, host.Memory, cores, mib)
	}
}

func readCSV(t *testing.T, path string) (rows []map[string]string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + string(text))
	lines, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, column := range lines[0] {
			row[column] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func number(text string) float64 {
	x, _ := strconv.ParseFloat(text, 64)
	return x
}

func TestAScenarioIsPlayedAndRecorded(t *testing.T) {
	dir := t.TempDir()
	r := up(t, 1, "testdata/scenario.yaml", "--scenario", "all", "--out", dir)
	if !strings.Contains(r.stderr, "1 of the scenario's 10 steps failed") || len(r.Containers) != 3 {
		t.Errorf("want one failed step and three containers, and have %+v", r.Containers)
	}
	r.checkDelay(t, "a network step and a link", "wan", "gate.1", "hub.1", 30+10, 30+10)
	r.checkDelay(t, "a new replica", "wan", "gate.2", "hub.1", 2+10, 2+10)
	r.checkDelay(t, "a network step on one replica", "wan", "gate.2", "gate.1", 2+30, 2+30)
	r.checkCaps(t, "hub.1", 0.4, 128)
	if r.get(t, "gate.2", "/tmp/told") != "touched" || r.get(t, "gate.1", "/tmp/told") == "touched" {
		t.Error("the command should have run in gate.2 alone")
	}

	steps := readCSV(t, filepath.Join(dir, stack.StepsFile))
	for i, step := range steps {
		if step["position"] != strconv.Itoa(i) || (step["outcome"] == "done") == (i == 5) {
			t.Errorf("step %d is %v", i, step)
		}
	}
	stressed := number(steps[8]["seconds"]) + number(steps[8]["took_seconds"])
	if pause := number(steps[9]["seconds"]) - stressed; pause < 0.99 || pause > 2 {
		t.Errorf("the last step came %v s after the one before had returned, want 1", pause)
	}
	var last map[string]string
	var load float64
	for _, row := range readCSV(t, filepath.Join(dir, stack.MetricsFile)) {
		if row["instance"] == "hub.1" {
			if last = row; number(row["seconds"]) > stressed+1 {
				load = max(load, number(row["cpu_util"]))
			}
		}
	}
	if end := number(last["seconds"]) - stressed; end < 2.99 {
		t.Errorf("the recording ended %v s into a stress of 3 s", end)
	}
	if load < 50 || load > 85 {
		t.Errorf("under a stress of 60%%, hub.1 used %v%% of its cap", load)
	}
	if number(last["memory_bytes"]) < 1e6 || number(last["memory_util"]) == 0 || number(last["network_rx_wan"]) == 0 || number(last["network_tx_wan"]) == 0 {
		t.Errorf("the last sample of hub.1 lacks memory or traffic: %v", last)
	}
}
