package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fogstorm/planner"
	"fogstorm/reports"
	"fogstorm/reports/record"
	"fogstorm/reports/secret"
	"fogstorm/testbed/design"
	"fogstorm/testbed/scenario"
)

// An Experiment is a scenario with its placements planned, ready to be run.
type Experiment struct {
	scenario   *scenario.Scenario
	placements []placement
	Record     *record.Run // of what has been measured so far
	Design     design.Design
	earlier    record.Machine // of the trials that it was resumed with
	resumed    bool           // its folder has its inputs
}

// Prepare plans and predicts a scenario's placements, for a run that will be kept
// in dir. It needs no Docker, and fails only for bad input. The setting names the
// experiment within a sweep.
func Prepare(ctx context.Context, s *scenario.Scenario, setting, dir string) (*Experiment, error) {
	return Design(ctx, s, setting, dir, nil, design.Choice{})
}

// Design is Prepare for a run that may measure for longer than the scenario says, and that is held to a gate unless that is nil.
func Design(ctx context.Context, s *scenario.Scenario, setting, dir string, gate *record.Gate, may design.Choice) (*Experiment, error) {
	e := &Experiment{scenario: s, Record: &record.Run{
		Format: record.Format, Scenario: s.Name, Setting: setting, Dir: dir,
		Repeats: s.Run.Repeats, Duration: s.Run.Duration.Seconds(), Seed: s.Run.Seed, Gate: gate, Secrets: s.Secrets,
	}}
	if err := s.CheckRunnable(); err != nil {
		return nil, err
	}
	names, err := Names(s, s.Run.Placements)
	if err != nil {
		return nil, err
	}
	names = secret.ShortNames(names)
	if err := s.CheckResolvedSize(); err != nil {
		return nil, err
	}
	var errs []error
	for i, spec := range s.Run.Placements {
		p, err := resolve(ctx, s, spec, planner.Options{Seed: s.Run.Seed})
		p.Name = names[i]
		if errs = append(errs, err); err == nil && !p.Drawn && p.plan.TimedOut {
			p.given = true // another try might find another plan
			e.Record.Warn(record.PlanWarning, fmt.Sprintf("%s ran out of time: its plan has F = %.4g, and the best may be as low as %.4g",
				p.Name, p.plan.F, *p.plan.Bound))
		}
		if err == nil {
			if err := p.predict(s); err != nil { // it can still be measured
				e.Record.Warn(record.PlanWarning, fmt.Sprintf("%s has no prediction: %v", p.Name, err))
			}
		}
		for _, warning := range p.unguarded {
			e.Record.Warn(record.PlanWarning, p.Name+": "+warning)
		}
		e.placements, e.Record.Placements = append(e.placements, p), append(e.Record.Placements, p.Placement)
	}
	for _, d := range s.Fleet.Devices {
		e.Record.Devices = append(e.Record.Devices, record.Device{Name: d.Name, CPU: d.Cap(), Speed: d.Speed, MemoryMiB: d.Memory.MiB()})
	}
	e.Record.SetJob(s.Job)
	e.Record.Events = reportedEvents(ctx, s)
	e.Record.Import = importRecord(s)
	if err := errors.Join(append(errs, CheckFolder(dir))...); err != nil {
		return nil, err
	}
	return e, e.design(may)
}

// design gives the experiment its repeats and its duration, and all that follows from them.
func (e *Experiment) design(may design.Choice) (err error) {
	r, s := e.Record, e.scenario
	r.Timing = cyclesOf(s, e.placements)
	if e.Design, err = design.Of(r, may); err != nil {
		return err
	}
	o := scenario.Overrides{Repeats: &e.Design.Repeats, Stock: new(s.Run.Stock || reassigns(s))}
	if e.Design.Duration != s.Run.Duration {
		o.Duration = &e.Design.Duration
	}
	s, err = s.With(o)
	if err != nil {
		return err
	}
	e.scenario, r.Stock = s, s.Run.Stock
	r.Repeats, r.Duration = s.Run.Repeats, s.Run.Duration.Seconds()
	ofPlans := r.Warnings
	r.Warnings = nil
	r.Warn(record.ScenarioWarning, s.Warnings...)
	r.Warnings = append(r.Warnings, ofPlans...)
	r.Timing = design.Timing(r, s.Cycles())
	for _, p := range r.Placements {
		if p.Draws != nil {
			p.Draws.Pick(r.Repeats)
		}
	}
	return nil
}

// CheckFolder returns an error unless a run or an export can be kept in dir without overwriting anything.
func CheckFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%w; give --out a new folder", err)
	}
	if Unfinished(dir) {
		return fmt.Errorf("%s is not empty: it holds a run that has not finished; give --out a new folder, or finish that run with 'fogstorm emulate --resume'", dir)
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and fogstorm overwrites nothing; give --out a new folder", dir)
	}
	return nil
}

// saveInputs stores what is needed to repeat the run, with a compose file that may be shared.
func (e *Experiment) saveInputs(c cast, image string) error {
	if e.Record.Started.IsZero() { // a run that is resumed has one
		e.Record.Started = time.Now()
	}
	compose, err := c.render(e.scenario.Shareable(), image)
	if err != nil {
		return err
	}
	if !e.resumed {
		err = e.saveScenario()
	}
	if err := errors.Join(err, e.Record.Folder().WriteFile("compose.yaml", compose)); err != nil {
		return err
	}
	return reports.Save(e.Record) // last, as a record stands for whole inputs
}

// saveScenario stores a scenario that names the folder's private file, and its copies of the plans and schedulers that were given.
func (e *Experiment) saveScenario() error {
	kept, err := e.scenario.KeepInputs(e.Record.Dir)
	if err != nil {
		return err
	}
	placements := slices.Clone(kept.Run.Placements)
	var errs []error
	var files []string
	for i, p := range e.placements {
		if p.scheduler != nil {
			own := *p.scheduler
			jar, err := os.ReadFile(own.Jar)
			if err != nil {
				return err
			}
			own.Jar = fmt.Sprintf("schedulers/%d.jar", i+1)
			placements[i], errs = own.String(), append(errs, e.Record.Folder().WriteFile(own.Jar, jar))
		}
		if p.Drawn {
			continue
		}
		name := p.Name
		if p.given {
			name = "given-" + filepath.Base(strings.TrimSuffix(name, ".json"))
		}
		file := "plans/" + record.FileName(name) + ".json"
		if slices.Contains(files, file) {
			file = fmt.Sprintf("plans/%s.%d.json", record.FileName(name), i+1)
		}
		if files = append(files, file); p.given {
			placements[i] = file
		}
		errs = append(errs, e.Record.Folder().WriteJSON(file, planFile{record.Format, e.scenario.Name, p.Name, *p.plan}))
	}
	resolved, err := kept.With(scenario.Overrides{Placements: placements})
	if err != nil {
		return err
	}
	text := resolved.Resolved()
	e.Record.ScenarioDigest = digest(text)
	return errors.Join(append(errs, e.Record.Folder().WriteFile("scenario.yaml", text))...)
}

// saveLogs stores what each container has printed, as far as the engine still has it.
func (e *Experiment) saveLogs(b *bed) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second) // the run's may have been cancelled
	defer cancel()
	var errs []error
	for _, n := range b.nodes() {
		if n.host.gone.Load() {
			continue
		}
		if log, err := n.Log(ctx); err == nil {
			errs = append(errs, e.Record.Folder().WriteLog("logs/"+n.Name+".log", log, e.Record.Secrets))
		}
	}
	return errors.Join(errs...)
}
