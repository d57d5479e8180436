package stack

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/docker"
	"fogstorm/fogify"
	"fogstorm/fogify/shaper"
)

// The files of a recording.
const (
	MetricsFile = "metrics.csv"
	StepsFile   = "steps.csv"
)

const (
	samplePeriod = time.Second
	sampleTime   = 30 * time.Second      // This bounds the taking of one sample.
	trafficLife  = 20 * time.Millisecond // Counts of traffic that are older than this are taken again.
)

// A table is a CSV file that is written row by row, so that an interrupted recording keeps what it has.
type table struct {
	file *os.File
	rows *csv.Writer
}

func newTable(path string, columns ...string) (table, error) {
	file, err := os.Create(path)
	if err != nil {
		return table{}, err
	}
	t := table{file, csv.NewWriter(file)}
	t.add(columns...)
	return t, nil
}

func (t table) add(row ...string) {
	_ = t.rows.Write(row) // If it fails, close says so.
	t.rows.Flush()
}

func (t table) close() error { return errors.Join(t.rows.Error(), t.file.Close()) }

// A recorder writes down what the containers use, and the steps.
type recorder struct {
	stack          *Stack
	start          time.Time
	metrics, steps table
	last           map[string]docker.Usage // by instance
	stop           chan struct{}
	stopped        chan error

	counting sync.Mutex
	counts   map[netip.Addr]shaper.Traffic
	counted  time.Time
}

// startRecorder samples a stack from now until close.
func startRecorder(ctx context.Context, s *Stack, dir string) (r *recorder, err error) {
	r = &recorder{stack: s, start: time.Now(), last: map[string]docker.Usage{}, stop: make(chan struct{}), stopped: make(chan error, 1)}
	columns := []string{"seconds", "timestamp", "instance", "label", "cpu_seconds", "cpu_util", "memory_bytes", "memory_util"}
	for _, n := range s.deployment.Networks {
		columns = append(columns, "network_rx_"+n.Name, "network_tx_"+n.Name)
	}
	r.metrics, err = newTable(filepath.Join(dir, MetricsFile), columns...)
	if err != nil {
		return nil, err
	}
	r.steps, err = newTable(filepath.Join(dir, StepsFile),
		"seconds", "timestamp", "took_seconds", "position", "type", "instances", "outcome")
	if err != nil {
		return nil, errors.Join(err, r.metrics.close())
	}
	go func() { r.stopped <- r.run(context.WithoutCancel(ctx)) }()
	return r, nil
}

func (r *recorder) run(ctx context.Context) error {
	ticks := time.Tick(samplePeriod)
	for {
		if err := r.sample(ctx); err != nil {
			return fmt.Errorf("the recording ended early: %w", err)
		}
		select {
		case <-ticks:
		case <-r.stop:
			return r.sample(ctx)
		}
	}
}

func (r *recorder) close() error {
	close(r.stop)
	return errors.Join(<-r.stopped, r.metrics.close(), r.steps.close())
}

// A reading is an instance's usage, with the caps that it had.
type reading struct {
	docker.Usage
	of      *instance
	caps    docker.Caps
	traffic map[netip.Addr]shaper.Traffic // of all endpoints, as it was at that time
}

func (r *recorder) sample(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	var readings []reading
	r.stack.mu.Lock()
	for _, in := range r.stack.instances {
		readings = append(readings, reading{of: in})
	}
	r.stack.mu.Unlock()
	var all errgroup.Group
	for i := range readings {
		all.Go(func() (err error) {
			readings[i].Usage, _ = readings[i].of.Usage(ctx) // A container that has gone gets no row.
			r.stack.mu.Lock()
			readings[i].caps = readings[i].of.caps
			r.stack.mu.Unlock()
			readings[i].traffic, err = r.traffic(ctx)
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	for _, now := range readings {
		if !now.At.IsZero() {
			r.metrics.add(r.row(now)...)
			r.last[now.of.Name] = now.Usage
		}
	}
	return nil
}

// traffic returns counts that are fresh. The engine answers for some containers a second
// later than for others, so one count for a whole sample would not fit its rows' times.
func (r *recorder) traffic(ctx context.Context) (_ map[netip.Addr]shaper.Traffic, err error) {
	r.counting.Lock()
	defer r.counting.Unlock()
	if time.Since(r.counted) > trafficLife {
		r.counts, err = r.stack.mesh.Traffic(ctx)
		r.counted = time.Now()
	}
	return r.counts, err
}

// row leaves a cell empty where its figure is not known.
func (r *recorder) row(now reading) []string {
	var cpu, memory string
	last, known := r.last[now.of.Name]
	restarted := now.CPU < last.CPU
	if known && !restarted && now.caps.CPU > 0 && now.At.Sub(last.At) > samplePeriod/2 {
		cpu = fmt.Sprintf("%.1f", 100*float64(now.CPU-last.CPU)/float64(now.At.Sub(last.At))/now.caps.CPU)
	}
	if now.caps.Memory > 0 {
		memory = fmt.Sprintf("%.1f", 100*float64(now.Memory)/float64(now.caps.Memory))
	}
	row := append(r.when(now.At), now.of.Name, now.of.blueprint.Label, seconds(now.CPU), cpu, strconv.FormatInt(now.Memory, 10), memory)
	for _, n := range r.stack.deployment.Networks {
		if t, known := now.traffic[now.of.Addrs[n.Name]]; known {
			row = append(row, strconv.FormatInt(int64(t.Received), 10), strconv.FormatInt(int64(t.Sent), 10))
		} else {
			row = append(row, "", "")
		}
	}
	return row
}

func (r *recorder) step(start time.Time, step fogify.Step, instances []string, outcome string) {
	kind := step.Type
	if _, skipped := step.Action.(fogify.Fault); skipped {
		kind = strings.TrimLeft(kind, "=+-@\t\r ") // This is the user's text, which a spreadsheet must not take for a formula.
	}
	took := seconds(time.Since(start))
	r.steps.add(append(r.when(start), took, strconv.Itoa(step.Position), kind, strings.Join(instances, " "), outcome)...)
}

func (r *recorder) when(t time.Time) []string {
	return []string{seconds(t.Sub(r.start)), t.UTC().Format("2006-01-02T15:04:05.000Z")}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
