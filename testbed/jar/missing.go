package jar

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Each of these matches how Java, a common library or Python says that something is missing, and its group is what that is.
var (
	missingProgram = regexp.MustCompile(`Cannot run program "([^"]+)".*error(?:=|: )2\b`)
	missingScript  = regexp.MustCompile(`can't open file '(?:.*/resources/)?([^']+)'`)
	missingModule  = regexp.MustCompile(`No module named '?(\w+)`)
	missingInShell = regexp.MustCompile(`No such file or directory: '([^']+)'`)
	missingFolder  = regexp.MustCompile(`FileNotFoundException: (.+) \(No such file or directory\)\s+at \S*FileOutputStream`)
	missingFile    = []*regexp.Regexp{
		regexp.MustCompile(`FileNotFoundException: (.+) \(No such file or directory\)`),
		regexp.MustCompile(`(?m)NoSuchFileException: (.+?)(?: -> .*)?$`),
		regexp.MustCompile(`(?i)(?:Exception|Error): .*\b(?:file|path|directory|folder):? ['"]?(?:file:)?([^\s'":]*[./][^\s'":]+)['"]? ` +
			`(?:does ?n[o']t exist|(?:was |is )?not found)`),
	}
)

// packageOf has the Debian packages of the programs that multilang components commonly run.
var packageOf = map[string]string{
	"python": "python-is-python3", "python3": "python3", "node": "nodejs", "nodejs": "nodejs", "ruby": "ruby", "perl": "perl",
	"php": "php-cli", "Rscript": "r-base-core", "sh": "dash", "bash": "bash", "env": "coreutils",
}

// RemedyIn looks in a job's stack traces and output for a file or a program that it lacks.
// It returns a semicolon and what to add to the scenario, or "".
func RemedyIn(text string) string {
	if match := missingProgram.FindStringSubmatch(text); match != nil {
		return programRemedy(match[1])
	}
	if match := missingScript.FindStringSubmatch(text); match != nil {
		return filesRemedy("the jar has no such script in resources/, so put it there, or", inResources(match[1]), "FILE")
	}
	if match := missingModule.FindStringSubmatch(text); match != nil {
		if match[1] == "storm" {
			return "; the jar lacks resources/storm.py, so add Storm's multilang-python to import.jar"
		}
		return fmt.Sprintf("; Python lacks the module %s, so add its Debian package to import.packages, most likely python3-%s",
			match[1], strings.ReplaceAll(strings.ToLower(match[1]), "_", "-"))
	}
	if match := missingInShell.FindStringSubmatch(text); match != nil {
		return filesRemedy("to give it that file,", inResources(match[1]), "FILE")
	}
	if match := missingFolder.FindStringSubmatch(text); match != nil {
		return filesRemedy("to give it a folder to write in,", path.Dir(match[1]), "FOLDER")
	}
	for _, pattern := range missingFile {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return filesRemedy("to give it that file,", match[1], "FILE")
		}
	}
	return ""
}

func programRemedy(program string) string {
	if name := packageOf[path.Base(program)]; name != "" {
		return fmt.Sprintf("; to give it the program %s, add packages: [%s] under import", program, name)
	}
	lead := "to give it the program " + program + ", add its Debian package to import.packages, or"
	if !strings.Contains(program, "/") {
		program = "/usr/local/bin/" + program
	}
	return filesRemedy(lead, program, "FILE")
}

// inResources returns the path of a file that a multilang subprocess opens, as it runs in that folder.
func inResources(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join("resources", name)
}

var (
	plainPath = regexp.MustCompile(`^[\w./][\w./+-]*$`)
	// workingDirectory matches that of a main, of a warm worker and of a stock one. A job may have made a relative path absolute.
	workingDirectory = regexp.MustCompile(`^/run/fogstorm/(job|worker\d+|storm/workers/[^/]+)/`)
)

// filesRemedy has the form in which the package secret lets a path be shown, even if it was one of the job's arguments.
func filesRemedy(lead, name, kind string) string {
	name = path.Clean(workingDirectory.ReplaceAllString(strings.TrimSpace(name), ""))
	if !plainPath.MatchString(name) {
		name = strconv.Quote(name)
	}
	return fmt.Sprintf("; %s add files: {%s: %s} under import", lead, name, kind)
}
