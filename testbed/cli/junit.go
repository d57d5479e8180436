package cli

import (
	"bytes"
	"encoding/xml"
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

// isJUnit reports whether a path is that of a plain file whose root element is JUnit's.
func isJUnit(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	decoder := xml.NewDecoder(file)
	for {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		switch token := token.(type) {
		case xml.StartElement:
			return token.Name.Local == "testsuites" || token.Name.Local == "testsuite"
		case xml.CharData:
			if len(bytes.Trim(token, " \t\r\n\ufeff")) > 0 {
				return false
			}
		}
	}
}

// checkJUnit refuses to overwrite anything but an earlier JUnit file, as a slip of the hand may have named the scenario.
func checkJUnit(path string) error {
	if hasContent(path) && !isJUnit(path) {
		return fmt.Errorf("--junit %s exists, and is no JUnit file; remove it, or give another name", path)
	}
	return nil
}

// hasContent reports whether a path leads to a plain file that is not empty.
func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// voidJUnit replaces an earlier JUnit file with one that is not green. It leaves any other file alone.
func voidJUnit(path, why string) error {
	if !isJUnit(path) {
		return nil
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
