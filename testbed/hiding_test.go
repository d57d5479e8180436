package testbed

import (
	"errors"
	"fmt"
	"testing"
)

func TestProgressAndFailureShowNoSecret(t *testing.T) {
	e, err := Prepare(t.Context(), parse(t, smallJob+"services: [{name: db, image: redis, at: a, env: {A: swordfish}}]\nrun: {placements: [default]}"), "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var shown string
	m := &emulator{progress: watcher{log: func(note ...any) { shown += fmt.Sprint(note...) }}}
	err = m.emulate(t.Context(), []*Experiment{e}, func() error {
		m.progress.Note("it printed swordfish")
		return errors.New("it threw swordfish")
	})
	mentions(t, "what is shown", fmt.Sprint(shown, err), "it printed ***", "it threw ***")
}
