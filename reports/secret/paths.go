package secret

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// elided stands for the folders that lead to a file.
const elided = ".../"

var (
	// A path may have spaces only where its end is plain: in quotes, or before the colon of a message about its file.
	delimitedPath = regexp.MustCompile(`(?m)(^|["']|\b(?:open|stat|mkdir|read|write) )(/[^\n:"']+)([:"'])`)
	barePath      = regexp.MustCompile(`(^|[\s=(]|://)(/[^\s:"'/]+/[^\s:"']*)`)
)

// Path returns a path that says nothing of the machine: from the working directory if it lies there, or else only its last name.
func Path(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	dir, _ := os.Getwd() // without one, no path lies there
	relative, err := filepath.Rel(dir, path)
	if err == nil && dir != "/" && filepath.IsLocal(relative) {
		return relative
	}
	if home, _ := os.UserHomeDir(); filepath.Clean(path) == home { // its last name is the user's
		return "~"
	}
	return elided + filepath.Base(path)
}

// HidePaths applies Path to each absolute path in a message.
func HidePaths(text string) string {
	if home, _ := os.UserHomeDir(); strings.Contains(home, " ") {
		text = strings.ReplaceAll(text, home, strings.ReplaceAll(home, " ", "_")) // so that it reads as one path
	}
	for _, pattern := range []*regexp.Regexp{delimitedPath, barePath} {
		text = pattern.ReplaceAllStringFunc(text, func(found string) string {
			match := pattern.FindStringSubmatch(found)
			return match[1] + Path(match[2]) + strings.Join(match[3:], "")
		})
	}
	return text
}

// ShortNames cuts each absolute path among the names to the fewest of its last elements that tell it from the others.
// What is left has a dot or a slash, so that it still reads as a file.
func ShortNames(names []string) []string {
	short := slices.Clone(names)
	for i, name := range names {
		for at := len(name) - 1; at > 0 && filepath.IsAbs(name); at-- {
			tail := name[at:]
			alike := func(other string) bool { return other != name && strings.HasSuffix("/"+other, "/"+tail) }
			if name[at-1] == '/' && strings.ContainsAny(tail, "./") && !slices.ContainsFunc(names, alike) {
				short[i] = tail
				break
			}
		}
	}
	return short
}
