package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"fogstorm/docker/storm"
)

// A Piece is a part of a file, small enough for any device's memory.
type Piece struct {
	Path   string // under [storm.Work]
	Offset int64
	Data   []byte
	Last   bool
}

// Put stores a piece. The file appears, whole, with its last.
func (common) Put(p Piece, _ *None) error { return p.store(storm.Work) }

// store follows no link out of the folder, in which a job's code can write too.
func (p Piece) store(folder string) error {
	name, inside := strings.CutPrefix(filepath.Clean(p.Path), folder+"/")
	if !inside {
		return fmt.Errorf("%s is not in %s", p.Path, folder)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name+".part", os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(p.Data, p.Offset)
	if err := errors.Join(err, file.Truncate(p.Offset+int64(len(p.Data))), file.Close()); err != nil || !p.Last {
		return err
	}
	return root.Rename(name+".part", name)
}

// Forget is Reset for all that an earlier driver left, once its workers are gone.
func (d *Device) Forget(_ None, _ *None) error {
	d.load.set(0)
	errs := []error{d.Reset(true, nil), storm.ForgetWorkers()}
	spools, _ := filepath.Glob(storm.Work + "/spool-*") // fails only on a bad pattern
	for _, spool := range spools {
		errs = append(errs, os.Remove(spool))
	}
	return errors.Join(errs...)
}
