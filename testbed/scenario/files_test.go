package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"gopkg.in/yaml.v3"
)

func TestOnlyFilesThatWereUnpackedGoUnasked(t *testing.T) {
	t.Parallel()
	unpacked := filepath.Join(t.TempDir(), "unpacked")
	inside, beside := unpacked+"/job.jar", unpacked+"/../other.jar"
	if err := errors.Join(os.Mkdir(unpacked, 0o700), os.WriteFile(inside, nil, 0o600), os.WriteFile(beside, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	p := &namedFiles{scenario: filepath.Join(t.TempDir(), "scenario.yaml"), unpacked: unpacked}
	p.noteCopy(&yaml.Node{Line: 1}, "a jar", inside, true)
	p.noteCopy(&yaml.Node{Line: 2}, "a jar", beside, true)
	if outside := p.copied.Outside(); len(outside) != 1 || outside[0].Line != 2 {
		t.Errorf("consent is needed for %v, want only other.jar", outside)
	}
}
