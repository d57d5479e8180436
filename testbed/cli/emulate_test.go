package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const pair = `
devices: [{name: gw, cpu: 0.5, memory: 512MiB}, {name: fog, cpu: 0.5, memory: 512MiB}]
network: {delay: 20ms}
operators: [{name: in, at: gw, rate: 50/s}, {name: out, inputs: [in], only: fog}]
run: {placements: [equal-split], repeats: 1, duration: 2s}
`

// emulate returns the command, to run in an empty folder, and fails the test if it leaves anything behind.
func emulate(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Docker; make test runs it")
	}
	cmd := exec.Command("fogstorm", append([]string{"emulate", "pair.yaml"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Setpgid: true}
	if err := os.WriteFile(filepath.Join(cmd.Dir, "pair.yaml"), []byte(pair), 0o644); err != nil {
		t.Fatal(err)
	}
	before := traces(t)
	t.Cleanup(func() {
		for _, trace := range traces(t) {
			if !slices.Contains(before, trace) {
				t.Errorf("left behind: %s", trace)
			}
		}
	})
	return cmd
}

// traces lists the network interfaces, and the processes of containers and private engines.
func traces(t *testing.T) (found []string) {
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		found = append(found, "interface "+i.Name)
	}
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range processes {
		command, _ := os.ReadFile(file) // it may have just ended
		if bytes.Contains(command, []byte("/opt/fogstorm/")) || bytes.Contains(command, []byte("/run/fogstorm")) {
			found = append(found, file+": "+string(command))
		}
	}
	return found
}

// signalAt starts the command and signals its process group, as a terminal
// does, once its progress mentions the step. It returns the progress.
func signalAt(t *testing.T, cmd *exec.Cmd, step string, signal syscall.Signal) string {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var progress strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if progress.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), step) {
			if err := syscall.Kill(-cmd.Process.Pid, signal); err != nil {
				t.Error(err)
			}
		}
	}
	if cmd.Wait() == nil || !strings.Contains(progress.String(), step) {
		t.Fatalf("the run ended with %v, without being stopped at %q:\n%s", cmd.ProcessState, step, &progress)
	}
	return progress.String()
}

func TestCtrlCKeepsWhatWasMeasured(t *testing.T) {
	cmd := emulate(t, "--repeats", "3", "--out", "run")
	progress := signalAt(t, cmd, "repeat 2 of 3: measuring", syscall.SIGINT)
	if cmd.ProcessState.ExitCode() != exitFailed || !strings.HasSuffix(progress, "interrupted\n") {
		t.Errorf("the run ended with %v:\n%s", cmd.ProcessState, progress)
	}
	var summary struct {
		Valid      bool
		Placements []struct{ Trials []struct{ Samples int } }
	}
	text, _ := os.ReadFile(filepath.Join(cmd.Dir, "run", "summary.json"))
	if err := json.Unmarshal(text, &summary); err != nil || summary.Valid || summary.Placements[0].Trials[0].Samples != 100 {
		t.Errorf("summary.json = %s (%v); want not valid, with a first trial of 100 samples", text, err)
	}
}

func TestSweepAfterAKilledRun(t *testing.T) {
	cmd := emulate(t, "--vary", "delay=1,3", "--json")
	killed := exec.Command("fogstorm", "emulate", "pair.yaml", "--out", "killed")
	killed.Dir, killed.SysProcAttr = cmd.Dir, cmd.SysProcAttr
	signalAt(t, killed, "Warming up the JVMs", syscall.SIGKILL)

	var progress bytes.Buffer
	cmd.Stderr = &progress
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v:\n%s", err, &progress)
	}
	lines := json.NewDecoder(bytes.NewReader(out))
	for _, delay := range []float64{20, 60} {
		var summary struct {
			Placements []struct {
				Trials []struct {
					P50 float64 `json:"p50_ms"`
				}
			}
		}
		if err := lines.Decode(&summary); err != nil {
			t.Fatalf("%v in %s", err, out)
		}
		if p50 := summary.Placements[0].Trials[0].P50; p50 < delay || p50 > delay+20 {
			t.Errorf("over a link of %v ms, the median is %v ms", delay, p50)
		}
	}
	for _, file := range []string{
		"report.html", "02-delay-3/report.html", "02-delay-3/summary.json", "02-delay-3/scenario.yaml", "02-delay-3/compose.yaml",
		"02-delay-3/plans/equal-split.json", "02-delay-3/trials/001-equal-split.csv", "02-delay-3/logs/nimbus.log",
	} {
		if found, _ := filepath.Glob(filepath.Join(cmd.Dir, "runs", "pair-*", file)); len(found) != 1 {
			t.Errorf("the run's folder lacks %s", file)
		}
	}
}
