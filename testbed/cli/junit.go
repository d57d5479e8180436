package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"fogstorm/reports"
)

func saveJUnit(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	err := errors.Join(write(&content), os.MkdirAll(filepath.Dir(path), 0o755))
	if err == nil {
		err = os.WriteFile(path, content.Bytes(), 0o644)
	}
	if err != nil {
		return fmt.Errorf("--junit: %w; give the path of a file that can be written", err)
	}
	return nil
}

// voidJUnit replaces an earlier JUnit file with one that is not green. It leaves any other file alone, as a slip
// of the hand may have named the scenario.
func voidJUnit(path, why string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to replace
	}
	earlier, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(earlier, []byte("<testsuite")) {
		return err
	}
	return saveJUnit(path, func(w io.Writer) error { return reports.WriteJUnitError(w, why) })
}

// junitFlag finds the value of --junit in a command line that may not parse.
func junitFlag(args []string) (path string) {
	for i, arg := range args {
		if value, found := strings.CutPrefix(arg, "--junit="); found {
			path = value
		} else if arg == "--junit" && i+1 < len(args) {
			path = args[i+1]
		}
	}
	return path
}
