package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// writeJSON writes each value on a line of its own.
func writeJSON[T any](w io.Writer, values ...T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, v := range values {
		if err := encoder.Encode(v); err != nil {
			return err
		}
	}
	return nil
}

// unlessZero returns nil for the zero value, which JSON then shows as null.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// aligned returns a writer that lines up the cells between tabs. It prints nothing before Flush.
func aligned(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// table returns a function that writes a row. The heading comes with the first row, so a table without rows prints nothing.
func table(w io.Writer, heading string) (row func(cells ...string)) {
	pending := "\n" + heading + "\n"
	return func(cells ...string) {
		fmt.Fprintln(w, pending+strings.Join(cells, "\t"))
		pending = ""
	}
}

// defaultFolder names a folder under runs, for a command that was given no --out.
func defaultFolder(name string) string {
	return filepath.Join("runs", name+time.Now().Format("-20060102-150405"))
}

// printFolder says where a run or a study is kept. It leaves standard output to JSON alone.
func printFolder(cmd *cobra.Command, what, dir string, asJSON bool) {
	out := cmd.OutOrStdout()
	if asJSON {
		out = cmd.ErrOrStderr()
	}
	fmt.Fprintf(out, "\nThe %s is in %s; open report.html there.\n", what, dir)
}

// fileIs reports whether a path leads to a plain file whose content passes a test. It opens no pipe, which cannot be read twice.
func fileIs(path string, test func(io.Reader) bool) bool {
	if !hasContent(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return test(file)
}

// hasContent reports whether a path leads to a plain file that is not empty.
func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// The progress bar's measures are in columns of the terminal.
const (
	narrowestTerminal = 60 // A narrower one gets a log instead.
	barWidth          = 12
	barAndTimeWidth   = 32
)

// progress shows how far long work has got. A terminal gets a bar with notes above it, and anything else gets a log.
type progress struct {
	out       io.Writer
	start     time.Time
	bar       *progressbar.ProgressBar // nil unless out is a terminal
	stepWidth int                      // the columns that are left beside the bar
	step      string
	said      *sync.Map  // the warnings that have been printed
	stepping  sync.Mutex // Several hosts may report a step at once.
	release   func()     // After this call, an interrupt ends the command at once again.
}

// newProgress begins work that starts containers or saves results, so an interrupt now waits for the command.
func newProgress(out io.Writer) *progress {
	// If the reader of the progress ends first, as tee does on Ctrl-C, we must still clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	p := &progress{out: out, start: time.Now(), said: new(sync.Map), release: holdExit()}
	if file, ok := out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width >= narrowestTerminal {
			p.stepWidth = width - barAndTimeWidth
			p.bar = progressbar.NewOptions(1, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(barWidth),
				progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetPredictTime(false),
				progressbar.OptionSetElapsedTime(true))
		}
	}
	return p
}

func (p *progress) Step(text string) {
	p.stepping.Lock()
	defer p.stepping.Unlock()
	if p.bar == nil {
		p.Note(text)
		return
	}
	p.step = fmt.Sprintf("%.*s", p.stepWidth, text)
	p.bar.Describe(p.step)
}

func (p *progress) Note(text string) {
	if warning, found := strings.CutPrefix(text, "warning: "); found {
		if _, repeated := p.said.LoadOrStore(warning, true); repeated {
			return
		}
	}
	if p.bar == nil {
		seconds := int(time.Since(p.start).Seconds())
		fmt.Fprintf(p.out, "%d:%02d %s\n", seconds/60, seconds%60, text)
		return
	}
	p.clear()
	fmt.Fprintln(p.out, text)
	p.bar.Describe(p.step)
}

func (p *progress) Trials(done, all int) {
	if p.bar != nil {
		p.bar.ChangeMax(all + 1) // A full bar would stop drawing, and cleaning up is still to come.
		_ = p.bar.Set(done)      // This fails only as printing does.
	}
}

// clear takes the bar off the screen.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear() // This fails only as printing does.
	}
}
