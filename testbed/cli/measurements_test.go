package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each file has a shape in which measurements are published. Through check, it gives half of its round trips.
func TestFilesOfMeasurements(t *testing.T) {
	folder, _ := filepath.Abs("../../fogify/latency/testdata")
	for _, c := range []struct {
		file, keys, a, b string
		there, back      float64 // round trips in ms
		says             string  // in a warning, or in the error if there is 0
	}{
		{"regions.csv", "unit: ms, values: rtt", "North Coast", "River Delta", 61, 66, ""},
		{"regions.csv", "unit: ms, values: rtt", "Far Island", "North Coast", 210, 210, "reverse"},
		{"regions.csv", "unit: ms, values: rtt", "North Coast", "West Plain", 140, 140, "reverse"},
		{"regions.csv", "unit: ms, values: rtt", "North Coast", "North Coast", 0, 0, `has no value from "a" at "North Coast"`},
		{"unnamed-seconds.txt", "unit: s, values: rtt", "1", "2", 210, 90, ""},
		{"unnamed-seconds.txt", "values: rtt", "1", "2", 0, 0, "has no unit"},
		{"pings.csv", "unit: ms", "red:north-1", "blue:east", 71.318, 71.318, `"avg_rtt"`},
		{"medians.json", "unit: ms, values: rtt", "north-1", "south-2", 48.125, 48.375, ""},
		{"medians.json", "unit: ms, values: rtt", "north-1", "north-1", 3.25, 3.25, ""},
		{"drive-test.txt", "values: rtt", "1", "2", 0, 0, "trace of one link"},
	} {
		path := filepath.Join(t.TempDir(), "s.yaml")
		text := fmt.Sprintf("devices: [{name: a, cpu: 1, memory: 1GiB, site: %q}, {name: b, cpu: 1, memory: 1GiB, site: %q}]\n"+
			"network: {matrix: {file: %q, %s}}\noperators: [{name: s, at: a, rate: 5/s}, {name: o, inputs: [s]}]\n", c.a, c.b, filepath.Join(folder, c.file), c.keys)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var stdout, stderr bytes.Buffer
		status := Main([]string{"check", "--json", path}, &stdout, &stderr)
		if (status == exitBadInput) != (c.there == 0) || !strings.Contains(stderr.String(), c.says) {
			t.Errorf("%v: exit status %d, and %q", c, status, &stderr)
		}
		if status != exitDone {
			continue
		}
		var out struct {
			Links []struct {
				DelayMS float64 `json:"delay_ms"`
			} `json:"links"`
		}
		if err := json.Unmarshal(stdout.Bytes(), &out); err != nil {
			t.Fatal(err)
		}
		if math.Abs(2*out.Links[0].DelayMS-c.there) > 1e-5 || math.Abs(2*out.Links[1].DelayMS-c.back) > 1e-5 {
			t.Errorf("%v: delays %v", c, out.Links)
		}
	}
}

func TestInitStartsFromFilesOfMeasurements(t *testing.T) {
	delays, _ := filepath.Glob("../../fogify/latency/testdata/*.*")
	readings, _ := filepath.Glob("../../workloads/trace/testdata/*.*")
	if delays == nil || readings == nil {
		t.Fatal("the files have moved")
	}
	for _, file := range append(delays, readings...) {
		want := "read as a trace of sensor readings"
		if strings.Contains(file, "drive-test") {
			want = "read as one link's delays"
		} else if strings.Contains(file, "/latency/") {
			want = "read as delays between sites"
		}
		path := filepath.Join(t.TempDir(), "s.yaml")
		var stderr bytes.Buffer
		if Main([]string{"init", file, "--out", path}, io.Discard, &stderr) != exitDone || !strings.Contains(stderr.String(), want) ||
			Main([]string{"plan", path, "--placements", "equal-split"}, io.Discard, &stderr) != exitDone {
			t.Errorf("%s: %s", file, &stderr)
		}
	}
}
