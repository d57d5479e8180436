package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows how long work is going: on a terminal as a bar with notes
// above it, elsewhere as a log.
type progress struct {
	out      io.Writer
	start    time.Time
	bar      *progressbar.ProgressBar // nil unless out is a terminal
	room     int                      // for a step's text beside the bar
	step     string
	stepping sync.Mutex // several hosts may have news at once
	release  func()     // lets an interrupt end the command at once again
}

// newProgress begins work that starts containers or saves results, so an interrupt now waits for the command.
func newProgress(out io.Writer) *progress {
	// If what reads the progress ends first, as tee does on Ctrl-C, we must still clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	p := &progress{out: out, start: time.Now(), release: holdExit()}
	if file, ok := out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width >= 60 {
			p.room = width - 32
			p.bar = progressbar.NewOptions(1, progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(12),
				progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true))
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
	runes := []rune(text)
	p.step = string(runes[:min(len(runes), p.room)])
	p.bar.Describe(p.step)
}

func (p *progress) Note(text string) {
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
		p.bar.ChangeMax(all + 1) // a full bar would stop drawing, and cleaning up is still to come
		_ = p.bar.Set(done)      // fails only as printing does
	}
}

// clear takes the bar off the screen.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear() // fails only as printing does
	}
}
