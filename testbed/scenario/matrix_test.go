package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestMatrixGivesDelays(t *testing.T) {
	file := filepath.Join(t.TempDir(), "m.csv")
	if err := os.WriteFile(file, []byte("\ufeffRTT (ms),oslo,cloud\r\noslo,2,40\r\ncloud,0,\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf(`devices:
  - {name: gw, count: 2, cpu: 1, memory: 1GiB, site: oslo}
  - {name: cloud, cpu: 1, memory: 1GiB}
network: {matrix: {file: %q}, links: [{from: gw-2, to: cloud, delay: 7ms}]}
operators: [{name: s, at: gw, rate: 5/s}, {name: o, inputs: [s]}]`, file)
	s, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if l := s.Fleet.Links; l[0][1].Delay != ms || l[0][2].Delay != 20*ms || l[2][0].Delay != 20*ms || l[1][2].Delay != 7*ms {
		t.Errorf("links %v", l)
	}
	if all := strings.Join(s.Warnings, "\n"); !strings.Contains(all, "reverse") || !strings.Contains(all, "a 0 counts") {
		t.Errorf("warnings %q", all)
	}
	wantMistakes(t, strings.Replace(text, "oslo", "olso", 1), `2: did you mean the site "oslo"?`)
	wantMistakes(t, strings.Replace(text, "oslo", "cloud", 1), `4: has no value from "gw-1"`)

	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	if again, err := Parse("f.yaml", s.Resolved()); err != nil || !reflect.DeepEqual(again.Fleet, s.Fleet) {
		t.Errorf("the resolved scenario does not stand alone: %v", err)
	}
}
