package scenario

import (
	"bytes"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"fogstorm/planner/model"
)

// Resolved returns the scenario as YAML that leaves nothing implied: groups are
// expanded, defaults filled in, sources that may move stand where they were put,
// and every field of every link is given. Parse reads it back to the same fleet,
// job and run, wherever the file is kept.
func (s *Scenario) Resolved() []byte {
	// Names are always quoted; Go's escapes are a subset of YAML's.
	var w bytes.Buffer
	fmt.Fprintf(&w, "name: %q\n", s.Name)
	s.private.write(&w)
	if s.Topology != nil {
		s.Topology.writeImport(&w)
	}
	fmt.Fprintf(&w, "devices:\n")
	s.writeDevices(&w)
	s.writeNetwork(&w)
	s.writeServices(&w)
	fmt.Fprintf(&w, "operators:\n")
	for _, o := range s.Job.Operators {
		s.writeOperator(&w, o)
	}
	if s.Job.Acking && s.Topology == nil {
		fmt.Fprintf(&w, "acking: true\n")
	}
	writeQuality(&w, s.Job.Quality)
	s.writeEvents(&w)
	if limits := formatLimits(s.Require); len(limits) > 0 {
		fmt.Fprintf(&w, "require: {%s}\n", strings.Join(limits, ", "))
	}
	fmt.Fprintf(&w, "planner: {threshold: %s", formatPercent(s.Planner.Threshold))
	if s.Planner.Alpha != nil { // otherwise it follows from the links
		fmt.Fprintf(&w, ", alpha: %sms", decimal(*s.Planner.Alpha))
	}
	fmt.Fprintf(&w, "}\nrun: {placements: %s, repeats: %d, duration: %s, seed: %d",
		formatList(s.Run.Placements), s.Run.Repeats, formatTime(s.Run.Duration), s.Run.Seed)
	if s.Run.Stock {
		fmt.Fprint(&w, ", stock: true")
	}
	if s.Run.Failover || len(s.Events) > 0 {
		fmt.Fprintf(&w, ", failover: %t", s.Run.Failover)
	}
	fmt.Fprintf(&w, "}\n")
	return w.Bytes()
}

// CheckResolvedSize returns an error if the resolved form is too large to be read back,
// as a run that kept it could be neither resumed nor repeated.
func (s *Scenario) CheckResolvedSize() error {
	if size := len(s.Resolved()); size > maxFileSize {
		return fmt.Errorf("%s comes to %d MiB with its links written out, and a run can keep %d MiB; "+
			"leave out devices that no placement uses, or round the delays so that more links are alike", s.Name, (size-1)>>20+1, maxFileSize>>20)
	}
	return nil
}

func (s *Scenario) writeOperator(w *bytes.Buffer, o model.Operator) {
	fmt.Fprintf(w, "  - {name: %q", o.Name)
	switch {
	case o.IsSource():
		var shares []string
		for _, device := range s.Fleet.Names() {
			if share := o.At[device]; share > 0 {
				shares = append(shares, fmt.Sprintf("%q: %s", device, decimal(share)))
			}
		}
		fmt.Fprintf(w, ", at: {%s}", strings.Join(shares, ", "))
		switch {
		case !o.Own:
			writeFeed(w, o)
		case s.guessed(guess{operator: o.Name, key: "rate"}):
			fmt.Fprintf(w, ", size: %s", formatBytes(o.Size))
		default:
			fmt.Fprintf(w, ", rate: %s/s, size: %s", decimal(o.Rate), formatBytes(o.Size))
		}
		if o.Trust != nil {
			fmt.Fprintf(w, ", trust: %s", decimal(*o.Trust))
		}
	case o.Imported:
		s.Topology.writeBolt(w, o)
		s.writeFlow(w, o)
	default:
		fmt.Fprintf(w, ", inputs: %s", formatList(o.Inputs))
		s.writeTask(w, o)
		s.writeFlow(w, o)
	}
	if s.copyable[o.Name] && o.IsSource() {
		fmt.Fprint(w, ", single: false")
	} else if s.copyable[o.Name] {
		fmt.Fprint(w, ", standby: true")
	}
	if o.Imported {
		s.Topology.writeComponent(w, o)
	}
	if !s.guessed(guess{operator: o.Name, key: "work"}) {
		fmt.Fprintf(w, ", work: %s", formatTime(o.Work))
	}
	fmt.Fprintf(w, ", memory: %s", formatBytes(o.Memory))
	if o.Wait > 0 {
		fmt.Fprintf(w, ", wait: %s", formatTime(o.Wait))
	}
	if o.Allowed != nil {
		fmt.Fprintf(w, ", only: %s", formatList(o.Allowed))
	}
	if o.Deliver != "" {
		fmt.Fprintf(w, ", deliver: %q", o.Deliver)
	}
	if limits := formatLimits(o.Require); len(limits) > 0 {
		fmt.Fprintf(w, ", require: {%s}", strings.Join(limits, ", "))
	}
	if o.Parallelism > 0 {
		fmt.Fprintf(w, ", parallelism: %d", o.Parallelism)
	}
	fmt.Fprintf(w, "}\n")
}

// decimal writes the shortest digits that read back as x.
func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func formatList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func formatTime(d time.Duration) string {
	if d > 0 && d%time.Second == 0 {
		return fmt.Sprintf("%ds", d/time.Second)
	}
	return decimal(model.Millis(d)) + "ms"
}

func formatBytes(b model.Bytes) string {
	if b%model.MiB == 0 {
		return fmt.Sprintf("%dMiB", b/model.MiB)
	}
	return fmt.Sprintf("%dB", b)
}

func formatBandwidth(b model.BitRate) string {
	if b == 0 {
		return unlimited
	}
	return decimal(float64(b)/1e6) + "Mbit"
}

// formatPercent moves the decimal point, which is exact where × 100 is not.
func formatPercent(fraction float64) string {
	r, _ := new(big.Rat).SetString(decimal(fraction) + "e2")
	decimals, _ := r.FloatPrec()
	return r.FloatString(decimals) + "%"
}
