package reports

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fogstorm/reports/secret"
)

// ByProgram is the About of a placement that a user's program planned. Its command may hold a password.
const ByProgram = "planned by the program that was given to --placements"

// redacted returns the run as it is saved and shown: its free text has no secrets, and no folders
// of this machine. Names and figures stay as they are, so that a harmless value cannot damage the record.
func (r *Run) redacted() *Run {
	shown := *r
	shown.Failure, shown.Warnings = r.message(r.Failure), mapped(r.Warnings, r.message)
	shown.Missing = mapped(r.Missing, r.message)
	shown.Trials = mapped(r.Trials, r.redactedTrial)
	shown.Placements = mapped(r.Placements, func(p Placement) Placement {
		if strings.HasPrefix(p.About, "planned by the program ") {
			p.About = ByProgram
		}
		return p
	})
	if r.Gate != nil {
		gate := *r.Gate
		gate.Command, gate.MarginNotes = redactedCommand(gate.Command), mapped(gate.MarginNotes, r.message)
		gate.Margins = mapped(gate.Margins, func(m Margin) Margin {
			if m.Trial != nil {
				m.Trial = new(*m.Trial)
				m.Trial.Reason = r.message(m.Trial.Reason)
			}
			return m
		})
		shown.Gate = &gate
	}
	return &shown
}

func (r *Run) message(text string) string { return secret.HidePaths(r.Secrets.Hide(text)) }

// redactedTrial leaves the paths in, as they are those of containers.
func (r *Run) redactedTrial(t Trial) Trial {
	if t.Reason+t.Log != "" {
		t.Reason, t.Log = r.Secrets.Hide(t.Reason), r.Secrets.Hide(t.Log)
	}
	return t
}

// withShortNames returns a run in which no placement is named by its plan file's whole path.
func (r *Run) withShortNames() *Run {
	var names []string
	for _, p := range r.Placements {
		names = append(names, p.Name)
	}
	short := secret.ShortNames(names)
	rename := func(name string) string {
		if i := slices.Index(names, name); i >= 0 {
			return short[i]
		}
		return name
	}
	shown := *r
	shown.Placements = mapped(r.Placements, func(p Placement) Placement {
		p.Name = rename(p.Name)
		return p
	})
	shown.Trials = mapped(r.Trials, func(t Trial) Trial {
		t.Placement = rename(t.Placement)
		return t
	})
	return &shown
}

// Folder returns the run's folder as reports name it.
func (r *Run) Folder() string { return secret.Path(r.Dir) }

// folders returns what Folder does for each run, but keeps apart folders whose last names are alike.
func folders(runs []*Summary) []string {
	var dirs, shown []string
	for _, s := range runs {
		dirs, shown = append(dirs, s.Run.Dir), append(shown, s.Run.Folder())
	}
	for i, tail := range secret.ShortNames(dirs) {
		alike := func(dir string) bool { return dir != dirs[i] && secret.Path(dir) == shown[i] }
		if slices.ContainsFunc(dirs, alike) {
			shown[i] = filepath.Join("...", tail)
		}
	}
	return shown
}

var (
	shellWord     = regexp.MustCompile(`(?:'[^']*'|\\'|[^\s'])+`)
	shellQuoting  = strings.NewReplacer(`'\''`, "'", "'", "")
	programWord   = regexp.MustCompile(`^[^=,/]*=exec:`)
	schedulerWord = regexp.MustCompile(`^([^=,/]*=scheduler:)(.*)$`)
)

// redactedCommand takes a command whose words ShellQuote has written.
func redactedCommand(command string) string {
	return shellWord.ReplaceAllStringFunc(command, func(quoted string) string {
		word := shellQuoting.Replace(quoted)
		if start := programWord.FindString(word); start != "" {
			return ShellQuote(start + "COMMAND")
		}
		if match := schedulerWord.FindStringSubmatch(word); match != nil {
			return ShellQuote(match[1] + secret.Path(match[2]))
		}
		return ShellQuote(secret.Path(secret.Set(nil).Hide(word)))
	})
}

// mapped returns what change makes of each item. It returns nil for nil.
func mapped[T any](items []T, change func(T) T) []T {
	changed := slices.Clone(items)
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
