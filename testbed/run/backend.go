// Package run measures experiments: it orders their trials, repeats those that are void, and keeps each
// run's folder so that it can be resumed. It knows neither Docker nor Storm, which are behind a [Backend].
package run

import (
	"context"
	"errors"

	"fogstorm/reports/record"
	"fogstorm/testbed/placement"
	"fogstorm/testbed/scenario"
)

// A Backend runs trials on a fleet. It serves one call of [Emulate], whose experiments all have the same devices.
type Backend interface {
	// Open finds the machines that will carry the scenario's fleet. Whatever it returns, Close must follow.
	Open(ctx context.Context, progress Progress, s *scenario.Scenario) (Site, error)
	// Prepare starts the fleet or, if it is up, gives it the experiment's links. It enters in the experiment's record
	// what it finds of the links and the hosts. It returns ErrUnfit if that makes trials pointless.
	// It is called again whenever the experiment's slowdown rises, and then starts the fleet anew.
	Prepare(ctx context.Context, e *Experiment) error
	// Trial returns an error only if the run cannot go on. A record that has a status counts even then.
	Trial(ctx context.Context, spec TrialSpec) (record.Trial, error)
	// Finish follows an experiment's last trial.
	Finish(ctx context.Context, e *Experiment) error
	// Logs returns what the containers have printed, by the names of their files under logs/.
	Logs() (map[string][]byte, error)
	// Disks returns the folders that the back end fills, as far as they are on this machine.
	Disks() Disks
	// Close leaves behind no container, network or process that the back end has started.
	Close() error
}

// ErrUnfit ends an experiment before its trials. Its record says why.
var ErrUnfit = errors.New("the fleet is not fit for trials")

// A Site is where a back end runs the fleet.
type Site struct {
	Machine  record.Machine // for several hosts, their cores and memory together
	Image    string         // that the compose file names
	Existing bool           // the fleet is running already, with every device
}

// Disks are the folders in which a back end keeps data. Either may be "".
type Disks struct{ Cache, Engine string }

// A TrialSpec asks for one trial of one job.
type TrialSpec struct {
	Scenario  *scenario.Scenario
	Placement placement.Placement
	Repeat    int
	Timing    record.Timing
	MaySlow   bool            // it can be run again more slowly, so it ends at once if the fleet fills the hosts
	Profile   bool            // tasks note what they use
	Brief     bool            // it only shows what the job emits, so there is no warm-up, and a spout's data may end
	Samples   record.Samples  // to which the measured ones are added
	Seconds   *record.Seconds // to which the times of the phases are added
	Step      func(text string)
}

// Progress is told how a run is going.
type Progress interface {
	// Step says what is being done now.
	Step(text string)
	// Note says something that should stay in sight.
	Note(text string)
	// Trials says how many of the trials are done.
	Trials(done, all int)
}

// An Asker is a Progress with a user behind it. With any other, a run goes on unasked.
type Asker interface {
	// Ask states a fact, and returns nil if the user wants to go on.
	Ask(ctx context.Context, fact string) error
}

// A Refusal ends a run that does not fit its hosts, or that would take longer than its user accepts.
type Refusal struct{ Err error }

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// A LogError is an error that comes with the end of a log.
type LogError struct {
	Err error
	Log string
}

func (e *LogError) Error() string { return e.Err.Error() + "; its log ends:\n" + e.Log }
func (e *LogError) Unwrap() error { return e.Err }

func withoutLog(err error) string {
	if logged, ok := errors.AsType[*LogError](err); ok {
		return logged.Err.Error()
	}
	return err.Error()
}
