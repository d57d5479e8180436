package stormstudy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fogstorm/reports/record"
	"fogstorm/testbed/cluster"
	"fogstorm/testbed/run"
	"fogstorm/testbed/scenario"
)

// Name is the study's name on the command line.
const Name = "storm"

// designFile marks a folder as a study's, and says what is to be measured there.
const designFile = "design.json"

// The limits of a design. With a longer unit, a reading could outlast a trial's drain.
const (
	mostSettings = 100
	shortestUnit = 100 * time.Microsecond
	longestUnit  = 100 * time.Millisecond
)

// Options say what to measure, and where to keep it.
type Options struct {
	Design
	Dir       string // new, empty, or of a study with the same design
	RetryVoid bool   // run again the repeats of finished settings that have only void trials
	Show      bool   // measure nothing
}

// A Run is the study, with the experiments that its folder still lacks.
type Run struct {
	opts    Options
	pending []*run.Experiment
	emulate func(context.Context, run.Progress, ...*run.Experiment) error
}

// Prepare checks the options and the folder, and plans the settings that have
// not been started. It needs no Docker.
func Prepare(ctx context.Context, opts Options, progress run.Progress) (*Run, error) {
	if err := errors.Join(opts.check(), opts.checkFolder()); err != nil {
		return nil, err
	}
	r := &Run{opts: opts, emulate: cluster.Emulate}
	if opts.Show {
		return r, nil
	}
	settings, err := opts.Draw()
	if err != nil {
		return nil, err
	}
	// The jobs take turns, so that a study that is stopped early has some of each.
	slices.SortStableFunc(settings, func(a, b Setting) int { return cmp.Compare(a.Number, b.Number) })
	for _, s := range settings {
		e, err := opts.experiment(ctx, s.Scenario, progress)
		if err != nil {
			return nil, err
		}
		if e != nil {
			r.pending = append(r.pending, e)
		}
	}
	return r, nil
}

func (o Options) check() error {
	errs := []error{scenario.Run{Placements: placements, Repeats: o.Repeats, Duration: o.Duration}.Check()}
	if o.Settings < 1 || o.Settings > mostSettings {
		errs = append(errs, fmt.Errorf("--settings is %d; give 1 to %d", o.Settings, mostSettings))
	}
	if o.Unit < shortestUnit || o.Unit > longestUnit {
		errs = append(errs, fmt.Errorf("--unit is %v; give %v to %v", o.Unit, shortestUnit, longestUnit))
	}
	if o.Show && o.RetryVoid {
		errs = append(errs, errors.New("--show measures nothing, and --retry-void does; keep one"))
	}
	return errors.Join(errs...)
}

func (o Options) checkFolder() error {
	path := filepath.Join(o.Dir, designFile)
	content, err := os.ReadFile(path)
	switch {
	case err != nil && o.Show:
		return fmt.Errorf("--show needs the folder of a study storm as --out: %w", err)
	case err != nil:
		return run.CheckFolder(o.Dir)
	}
	var stored Design
	if err := json.Unmarshal(content, &stored); err != nil {
		return fmt.Errorf("%s is damaged: %w; restore it, or give --out a new folder", path, err)
	}
	if stored != o.Design {
		return fmt.Errorf("%s was started with %s, and cannot go on with %s; give the flags that it was started with, or give --out a new folder",
			o.Dir, stored.flagsUnlike(o.Design), o.flagsUnlike(stored))
	}
	return nil
}

// flagsUnlike returns the flags that make this design of the other.
func (d Design) flagsUnlike(other Design) string {
	flags := func(d Design) []string {
		return []string{
			fmt.Sprint("--seed ", d.Seed), fmt.Sprint("--settings ", d.Settings), fmt.Sprint("--unit ", d.Unit),
			fmt.Sprint("--repeats ", d.Repeats), fmt.Sprint("--duration ", d.Duration),
		}
	}
	return strings.Join(slices.DeleteFunc(flags(d), func(flag string) bool { return slices.Contains(flags(other), flag) }), " ")
}

// experiment returns nil for a setting that is finished.
func (o Options) experiment(ctx context.Context, s *scenario.Scenario, progress run.Progress) (*run.Experiment, error) {
	dir := filepath.Join(o.Dir, s.Name)
	if started(dir) {
		if r, err := record.Load(dir); err == nil && r.Finished && (!o.RetryVoid || !lacksTrials(r)) {
			return nil, nil
		}
		e, err := run.Resume(dir)
		if err == nil && len(e.Scenario.Files) > 0 { // they would be copied without the user's consent
			return nil, fmt.Errorf("%s names files of the host, so it is no setting of this study; move that folder away", dir)
		}
		return e, err
	}
	if err := os.RemoveAll(dir); err != nil { // inputs alone, if a kill cut their saving short
		return nil, err
	}
	progress.Step("Planning " + s.Name)
	e, err := run.Prepare(ctx, s, run.Options{Dir: dir, Setting: s.Name})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	e.Record.Scenario = Name // a report's title has this, and then the setting
	return e, nil
}

// started reports whether a setting's folder holds a record, or may.
func started(dir string) bool {
	return slices.ContainsFunc([]string{"run.json", "trials"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, os.ErrNotExist)
	})
}

func lacksTrials(r *record.Run) bool {
	for repeat := 1; repeat <= r.Repeats; repeat++ {
		if slices.ContainsFunc(placements, func(name string) bool { return !r.Holds(name, repeat) }) {
			return true
		}
	}
	return false
}

// Measure runs the trials that the folder lacks, all on one cluster. If there are none, it needs no Docker.
func (r *Run) Measure(ctx context.Context, progress run.Progress) error {
	if len(r.pending) == 0 {
		return nil
	}
	folder := record.Folder(r.opts.Dir)
	if err := folder.WriteJSON(designFile, r.opts.Design); err != nil {
		return err
	}
	progress.Note("The study is kept in " + r.opts.Dir + ". If it is stopped, the same command with that --out goes on.")
	return r.emulate(ctx, progress, r.pending...)
}
