package testbed

import "fogstorm/reports/secret"

// hidingProgress passes on no secret. A trial's outcome may quote the job's exception.
type hidingProgress struct {
	Progress
	secrets secret.Set
}

func (p hidingProgress) Step(text string) { p.Progress.Step(p.secrets.Hide(text)) }
func (p hidingProgress) Note(text string) { p.Progress.Note(p.secrets.Hide(text)) }
