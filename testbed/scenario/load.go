package scenario

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// Builtins returns the names of the built-in scenarios, sorted.
func Builtins() []string {
	entries, _ := builtinFiles.ReadDir("builtin") // embedded, so it is there
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".yaml")
	}
	return names
}

// Load reads a scenario file, or else the built-in scenario of that name.
func Load(nameOrPath string) (*Scenario, error) {
	data, err := source(nameOrPath)
	if err != nil {
		return nil, err
	}
	return Parse(nameOrPath, data)
}

// source returns the text of a file, or else of the built-in of that name.
func source(nameOrPath string) ([]byte, error) {
	info, err := os.Stat(nameOrPath)
	if err == nil && !info.IsDir() {
		return readFile(nameOrPath)
	}
	if data, err := builtinFiles.ReadFile("builtin/" + nameOrPath + ".yaml"); err == nil {
		return data, nil
	}
	switch {
	case err == nil:
		return nil, fmt.Errorf("%s: this is a directory; name a scenario file", nameOrPath)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: no such file or built-in scenario; %sthe built-ins are %s",
			nameOrPath, didYouMean(nameOrPath, Builtins()), strings.Join(Builtins(), ", "))
	}
	return nil, err
}

// readFile reads just enough for Parse to see that a file is too large.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}
