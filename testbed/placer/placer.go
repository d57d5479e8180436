// Package placer gives the planner's placements and other people's programs one
// face, so that both are checked and scored alike. It is not a library: only
// fogstorm/planner keeps its API between releases.
package placer

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fogstorm/planner"
)

// A Placer plans problems.
type Placer struct {
	Name    string
	Command string // for the shell; "" for one of the planner's placements
}

// program matches NAME=exec:COMMAND. NAME has no slash, so that a scenario,
// whose plan files are absolute paths, can never run a program.
var program = regexp.MustCompile(`(?s)^([^=,/]*)=exec:(.*)$`)

// IsProgram reports whether the placement is meant as NAME=exec:COMMAND.
func IsProgram(spec string) bool {
	return program.MatchString(spec) || strings.HasPrefix(spec, "exec:")
}

// Parse takes the name of one of the planner's placements, or NAME=exec:COMMAND.
func Parse(spec string) (Placer, error) {
	if slices.Contains(planner.Placements(), spec) {
		return Placer{Name: spec}, nil
	}
	if spec == planner.Tuned {
		return Placer{}, fmt.Errorf("%s plans for milliseconds, which take a scenario's rates, work and links, and these problems have only costs; "+
			"use search here, or give %[1]s a scenario", spec)
	}
	if !IsProgram(spec) {
		return Placer{}, fmt.Errorf("unknown placement %q; use %s or NAME=exec:COMMAND", spec, strings.Join(planner.Placements(), ", "))
	}
	var p Placer
	if match := program.FindStringSubmatch(spec); match != nil {
		p = Placer{Name: strings.TrimSpace(match[1]), Command: strings.TrimSpace(match[2])}
	}
	switch {
	case p.Name == "" || p.Command == "":
		return p, fmt.Errorf("placement %q needs a name and a command; write it like 'mine=exec:python3 mine.py'", spec)
	case slices.Contains(planner.Placements(), p.Name) || p.Name == planner.Tuned:
		return p, fmt.Errorf("%q is the name of one of fogstorm's placements; give your program another", p.Name)
	}
	return p, nil
}

// ParseAll is Parse for placements that must have different names. It reports every mistake.
func ParseAll(specs []string) ([]Placer, error) {
	var placers []Placer
	var errs []error
	for _, spec := range specs {
		p, err := Parse(spec)
		if err == nil && slices.ContainsFunc(placers, func(other Placer) bool { return other.Name == p.Name }) {
			err = fmt.Errorf("placement %q is listed twice; keep one", p.Name)
		}
		placers, errs = append(placers, p), append(errs, err)
	}
	return placers, errors.Join(errs...)
}

// Place returns a feasible plan and its score.
func (p Placer) Place(ctx context.Context, problem *planner.Problem, opts planner.Options) (planner.Result, error) {
	if p.Command == "" {
		return planner.Place(ctx, problem, p.Name, opts)
	}
	if err := problem.Fit(); err != nil {
		return planner.Result{}, err
	}
	shares, err := p.run(ctx, problem, opts.Seed)
	if err != nil {
		return planner.Result{}, err
	}
	if broken := problem.Violations(shares); len(broken) > 0 {
		return planner.Result{}, fmt.Errorf("its plan is not feasible: %s", strings.Join(broken, "; "))
	}
	return problem.Score(shares)
}

// A List is the value of a --placements flag. Commas separate placements, and
// the flag may be repeated.
type List []string

// Set adds placements. A comma is part of a command if it is quoted there or follows a backslash.
func (l *List) Set(text string) error {
	start, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == ',' && quote == 0:
			l.add(text[start:i])
			start = i + 1
		case !IsProgram(text[start:i]): // a file's name may have a lone quote
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
	}
	if quote != 0 {
		return fmt.Errorf("the quote %c in %s is not closed", quote, text[start:])
	}
	l.add(text[start:])
	return nil
}

func (l *List) add(spec string) {
	if spec = strings.TrimSpace(spec); spec != "" {
		*l = append(*l, spec)
	}
}

func (l *List) String() string { return strings.Join(*l, ",") }

// Type names the value in a command's help.
func (*List) Type() string { return "a,b" }
