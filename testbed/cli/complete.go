package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fogstorm/planner"
	"fogstorm/reports"
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
	"fogstorm/testbed/scenario/draft"
	"fogstorm/testbed/study"
	"fogstorm/testbed/study/overhead"
	"fogstorm/testbed/study/stormstudy"
)

// addCompletions says what the shell offers for each argument and flag; what is not named
// here gets nothing. Completing only reads files: it starts no engine, and runs no jar.
func addCompletions(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	anyFile := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	scenarios := once(builtinsAndFiles(".yaml", ".yml"))
	arguments := map[string]cobra.CompletionFunc{
		"check": scenarios, "emulate": scenarios, "profile": scenarios, "render": scenarios, "sensors": scenarios, "validate": scenarios,
		"plan":   once(builtinsAndFiles(".yaml", ".yml", ".jsonl", ".ndjson")),
		"init":   once(builtinsAndFiles("")),
		"up":     once(anyFile),
		"report": completeRuns,
		"export": once(completeRunsAndScenarios),
		"study":  once(oneOf(studyNames())),
	}
	flags := map[string]cobra.CompletionFunc{
		"out": anyFile, "junit": anyFile, "save": anyFile,
		"as":         oneOf(draft.Kinds()),
		"format":     oneOf(reports.Formats()),
		"placement":  completePlacement,
		"placements": completePlacements,
		"resume":     completeRuns,
	}
	for _, cmd := range root.Commands() {
		if complete, ok := arguments[cmd.Name()]; ok {
			cmd.ValidArgsFunction = complete
		}
		for name, complete := range flags {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails where the command has no such flag
		}
	}
}

// once completes only a command's first argument.
func once(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func oneOf(words []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(words, typed, cobra.ShellCompDirectiveNoFileComp)
	}
}

// offer returns the words that begin as typed or, if none does, leaves the shell to do otherwise.
func offer(words []string, typed string, otherwise cobra.ShellCompDirective) ([]string, cobra.ShellCompDirective) {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !strings.HasPrefix(word, typed) })
	switch {
	case len(words) == 0:
		return nil, otherwise
	case len(words) == 1 && (strings.HasSuffix(words[0], "/") || strings.HasSuffix(words[0], ":")): // more is to follow
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// builtinsAndFiles lists the working directory itself, as a shell offers its files only
// when it is given no words. Any other path is left to the shell.
func builtinsAndFiles(endings ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		if strings.Contains(typed, "/") {
			return nil, cobra.ShellCompDirectiveDefault
		}
		words := scenario.Builtins()
		entries, _ := os.ReadDir(".") // the built-ins are still of use
		for _, entry := range entries {
			name := entry.Name()
			switch info, err := os.Stat(name); {
			case err != nil || strings.HasPrefix(name, "."):
			case info.IsDir():
				words = append(words, name+"/")
			case slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }):
				words = append(words, name)
			}
		}
		return offer(words, typed, cobra.ShellCompDirectiveDefault)
	}
}

// completeRunsAndScenarios offers scenarios where no run begins as typed.
func completeRunsAndScenarios(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if runs, directive := completeRuns(cmd, args, typed); len(runs) > 0 {
		return runs, directive
	}
	return builtinsAndFiles(".yaml", ".yml")(cmd, args, typed)
}

// completeRuns offers the runs and sweeps here and under runs, and failing those any folder.
func completeRuns(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var folders []string
	for _, pattern := range []string{"*", "runs/*"} {
		paths, _ := filepath.Glob(pattern) // like the next, fails only on a bad pattern
		for _, path := range paths {
			steps, _ := fs.Glob(os.DirFS(path), "[0-9][0-9]*-*/run.json")
			if _, err := os.Stat(filepath.Join(path, "run.json")); (err == nil || len(steps) > 0) && !slices.Contains(args, path) {
				folders = append(folders, path)
			}
		}
	}
	return offer(folders, typed, cobra.ShellCompDirectiveFilterDirs)
}

func studyNames() []string {
	var names []string
	for _, s := range study.All() {
		names = append(names, s.Name)
	}
	return append(names, "all", stormstudy.Name, overhead.Name)
}

// completePlacement leaves what is no placement's name to the shell, as it may be a plan file.
func completePlacement(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if cmd.Name() == "export" && (len(args) == 0 || isRun(args[0])) {
		return offer(measuredPlans(args), typed, cobra.ShellCompDirectiveNoFileComp)
	}
	return offer(placementNames(cmd, args, typed), typed, cobra.ShellCompDirectiveDefault)
}

// completePlacements completes the last of a list with commas.
func completePlacements(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	cut := strings.LastIndex(typed, ",") + 1
	listed := strings.Split(typed[:cut], ",")
	var lists []string
	for _, name := range placementNames(cmd, args, typed[cut:]) {
		if !slices.Contains(listed, name) {
			lists = append(lists, typed[:cut]+name)
		}
	}
	return offer(lists, typed, cobra.ShellCompDirectiveDefault)
}

// placementNames reads the scenario, which can be slow, only once a device is asked for.
func placementNames(cmd *cobra.Command, args []string, typed string) []string {
	const onDevice = "on:"
	if cmd.Name() == "study" || len(args) > 0 && slices.Contains([]string{".jsonl", ".ndjson"}, filepath.Ext(args[0])) {
		return planner.Placements()
	}
	if len(args) == 0 || !strings.HasPrefix(typed, onDevice) {
		return append(scenario.NamedPlacements(), onDevice)
	}
	s, err := scenario.Load(args[0])
	if err != nil {
		return nil
	}
	var names []string
	for _, device := range s.Fleet.Names() {
		names = append(names, onDevice+device)
	}
	return names
}

// measuredPlans returns the placements of a run that have a plan to export.
func measuredPlans(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	runs, err := record.LoadAll(args[0])
	if err != nil || len(runs) != 1 {
		return nil
	}
	var names []string
	for _, p := range runs[0].Placements {
		if !p.Drawn {
			names = append(names, p.Name)
		}
	}
	return names
}
