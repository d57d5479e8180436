package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/fogify"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

// checkText shows a scenario as tables.
type checkText struct {
	w io.Writer
	*scenario.Scenario
}

// writeCheckText shows a scenario or, unless file is nil, the Fogify file that its fleet came from.
func writeCheckText(out io.Writer, s *scenario.Scenario, file *scenario.FogifyFile) error {
	w := aligned(out)
	t := checkText{w, s}
	if file != nil {
		fmt.Fprintf(w, "Fogify file %s\n", s.Name)
		t.containers(file.Containers)
		t.links()
		return w.Flush()
	}
	fmt.Fprintf(w, "Scenario %s\n", s.Name)
	t.devices()
	t.links()
	t.services()
	t.operators()
	t.imported()
	outside := table(w, "LINE\tFILE\tOUTSIDE THE FOLDER, AND COPIED ONLY WITH --yes")
	for _, f := range s.Files.Outside() {
		outside(strconv.Itoa(f.Line), f.What, strconv.Quote(f.Path))
	}
	event := table(w, "AFTER\tEVENT")
	for _, e := range s.Events {
		event(e.After.String(), e.Text)
	}
	t.settings()
	return w.Flush()
}

func (t checkText) containers(containers []fogify.Container) {
	fmt.Fprintf(t.w, "\nDEVICE\tLABEL\tCPU CAP\tMEMORY CAP\tSHARED BY ITS PEERS\n")
	for _, c := range containers {
		cpu, memory := "no limit", "no limit"
		if c.CPU > 0 {
			cpu = number(c.Cap())
		}
		if c.Memory > 0 {
			memory = strings.TrimSuffix(fmt.Sprintf("%.1f", c.Memory.MiB()), ".0") + "MiB"
		}
		var budgets []string
		for _, b := range c.Budgets {
			budgets = append(budgets, fmt.Sprintf("%s up, %s down on %q", bandwidth(b.Uplink), bandwidth(b.Downlink), b.Network))
		}
		fmt.Fprintf(t.w, "%s\t%s\t%s\t%s\t%s\n", c.Name, c.Label, cpu, memory, cmp.Or(strings.Join(budgets, "; "), "nothing"))
	}
}

func (t checkText) devices() {
	heading := "DEVICE\tCPU CAP\tMEMORY CAP\tLEFT FOR THE JOB"
	sharing := slices.ContainsFunc(t.Fleet.Devices, func(d model.Device) bool { return d.Uplink+d.Downlink > 0 })
	if sharing {
		heading += "\tUPLINK\tDOWNLINK"
	}
	row := table(t.w, heading)
	for _, d := range t.Fleet.Devices {
		cores, memory := planner.Capacity(d)
		limit := number(d.Cap())
		if d.Speed != 0 {
			limit += fmt.Sprintf(" (%s at speed %s)", number(d.CPU), number(d.Speed))
		}
		cells := []string{d.Name, limit, mebibytes(d.Memory), number(cores) + " cores, " + mebibytes(memory)}
		if sharing {
			cells = append(cells, bandwidth(d.Uplink), bandwidth(d.Downlink))
		}
		row(cells...)
	}
}

// links prints one row for devices that no link tells apart, and one for both directions where they agree.
func (t checkText) links() {
	row := table(t.w, "LINK\tONE WAY\tJITTER\tLOSS\tBANDWIDTH")
	links := idleLinks(t.Fleet)
	groups := interchangeable(links)
	for i, g := range groups {
		if len(g) > 1 {
			row("among "+t.groupName(g), linkCells(links[g[0]][g[1]]))
		}
		for _, h := range groups[i+1:] {
			if out, back := links[g[0]][h[0]], links[h[0]][g[0]]; out == back {
				row(t.groupName(g)+" <-> "+t.groupName(h), linkCells(out))
			} else {
				row(t.groupName(g)+" -> "+t.groupName(h), linkCells(out))
				row(t.groupName(h)+" -> "+t.groupName(g), linkCells(back))
			}
		}
	}
}

func linkCells(l model.Link) string {
	if l.Blocked {
		return "-\t-\t-\tnone: they cannot talk"
	}
	delay := millis(l.Delay)
	if l.Trace != nil {
		least, most := l.Trace.Range()
		delay += fmt.Sprintf(" (median of %d samples in %v: %s to %s)",
			len(l.Trace.Samples), l.Trace.Period.Round(time.Millisecond), millis(least), millis(most))
	}
	return fmt.Sprintf("%s\t%s\t%s%%\t%s", delay, millis(l.Jitter), number(l.Loss*100), bandwidth(l.Bandwidth))
}

// interchangeable splits the fleet into groups of consecutive devices that could swap places without changing any link.
func interchangeable(links [][]model.Link) (groups [][]int) {
	swappable := func(a, b int) bool {
		for c := range links {
			if c != a && c != b && (links[a][c] != links[b][c] || links[c][a] != links[c][b]) {
				return false
			}
		}
		return links[a][b] == links[b][a]
	}
	for i := range links {
		if i == 0 || !swappable(i-1, i) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], i)
	}
	return groups
}

func (t checkText) groupName(group []int) string {
	names := convert(group, func(i int) string { return t.Fleet.Devices[i].Name })
	if len(names) <= 2 {
		return strings.Join(names, ", ")
	}
	return names[0] + " .. " + names[len(names)-1]
}

// services leaves out each one's env, which may hold passwords.
func (t checkText) services() {
	row := table(t.w, "SERVICE\tIMAGE\tAT\tPORT")
	for _, s := range t.Fleet.Services {
		port := "all that the image exposes"
		if s.Port != 0 {
			port = fmt.Sprint(s.Port)
		}
		row(s.Name, s.Image, s.At, port)
	}
}

func (t checkText) operators() {
	row := table(t.w, "OPERATOR\tINPUTS\tIN\tOUT\tWORK\tCORES\tMEMORY\tWHERE")
	rates := t.Job.InputRates()
	for _, o := range t.Job.Operators {
		inputs := strings.Join(o.Inputs, ", ")
		if o.IsSource() && o.Own {
			inputs = fmt.Sprintf("(%dB tuples)", o.Size)
		} else if o.IsSource() {
			inputs = fmt.Sprintf("(%dB readings, batch %d)", o.Size, o.Batch)
		}
		work := millis(o.Work)
		if o.Wait > 0 {
			work += " + " + millis(o.Wait) + " wait"
		}
		rate := rates[o.Name]
		cores := rate * o.Work.Seconds()
		row(o.Name, inputs, number(rate)+"/s", number(rate*o.Selectivity)+"/s", work, number(cores), mebibytes(o.Memory), t.where(o))
	}
}

func (t checkText) where(o model.Operator) string {
	var shares []string
	for _, device := range t.Fleet.Names() {
		if share := o.At[device]; share > 0 {
			shares = append(shares, fmt.Sprintf("%s %.4g%%", device, share*100))
		}
	}
	where := cmp.Or(strings.Join(slices.Concat(shares, o.Allowed), ", "), "anywhere")
	if o.Deliver != "" {
		where += "; delivers to " + o.Deliver
	}
	if o.Task.Kind != model.StandIn {
		where += "; " + taskText(o.Task)
	}
	if o.Imported {
		where += "; " + whatRuns(o)
	}
	if o.Single {
		where += "; not split"
	} else if o.Key != nil {
		where += "; split by " + strings.Join(o.Key, " and ")
	}
	if o.Parallelism > 0 {
		where += fmt.Sprintf("; parallelism %d", o.Parallelism)
	}
	return where
}

func taskText(t model.Task) string {
	text := string(t.Kind)
	if t.Fields != nil {
		text += " of " + strings.Join(t.Fields, ", ")
	}
	if t.Window.Count > 0 {
		text += fmt.Sprintf(" over %d tuples", t.Window.Count)
	} else if t.Window.Time > 0 {
		text += fmt.Sprintf(" over %v", t.Window.Time)
	}
	return text
}

// imported shows how an imported job keeps its meaning under a plan.
func (t checkText) imported() {
	if t.Topology == nil {
		return
	}
	fmt.Fprintf(t.w, "\nEDGE\tSTREAM\tGROUPING\tUNDER A PLAN\n")
	for _, e := range t.Edges() {
		grouping := string(e.Grouping)
		if len(e.Fields) > 0 {
			grouping += " (" + strings.Join(e.Fields, ", ") + ")"
		}
		_, underPlan := treatment(e)
		fmt.Fprintf(t.w, "%s -> %s\t%s\t%s\t%s\n", e.From, e.To, e.Stream, grouping, underPlan)
	}
	row := table(t.w, "NOT SPLIT\tWHY")
	for _, o := range t.Job.Operators {
		if why := t.Unsplit(o); why != "" {
			row(o.Name, why)
		}
	}
}

func (t checkText) settings() {
	quality := "no checks"
	if q := t.Job.Quality; len(q.Checks) > 0 {
		share := "as many as fit"
		if q.Share != nil {
			share = number(*q.Share*100) + "% of them"
		}
		quality = fmt.Sprintf("%s, %s a reading, on %s; beta %s", strings.Join(q.Checks, ", "), millis(q.Work), share, number(q.Beta))
	}
	alpha := "a tenth of the mean link cost"
	if t.Planner.Alpha != nil {
		alpha = number(*t.Planner.Alpha) + "ms"
	}
	fmt.Fprintf(t.w, "\nQuality:\t%s\n", quality)
	if t.Job.Ackers > 0 {
		fmt.Fprintf(t.w, "Acking:\ton; %s is %d\n", workloads.AckersSetting, t.Job.Ackers)
	} else if t.Job.Acking {
		fmt.Fprintf(t.w, "Acking:\ton, with one acker a worker\n")
	}
	fmt.Fprintf(t.w, "Planner:\talpha %s; threshold %s%%\n", alpha, number(t.Planner.Threshold*100))
	if limits := t.Limits(); len(limits) > 0 {
		fmt.Fprintf(t.w, "Require:\t%s\n", strings.Join(limits, ", "))
	}
	fmt.Fprintf(t.w, "Run:\t%s; %d x %v each; seed %d\n", strings.Join(t.Run.Placements, ", "), t.Run.Repeats, t.Run.Duration, t.Run.Seed)
	if t.Run.Failover {
		fmt.Fprintf(t.w, "Failover:\ton: plans get standby instances\n")
	} else if len(t.Events) > 0 {
		fmt.Fprintf(t.w, "Failover:\toff\n")
	}
}

// number drops the noise of binary fractions, so 0.07 × 100 prints as 7.
func number(x float64) string { return strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64) }

func millis(d time.Duration) string { return number(model.Millis(d)) + "ms" }

func mebibytes(size model.Bytes) string { return number(size.MiB()) + "MiB" }

func bandwidth(rate model.BitRate) string {
	if rate == 0 {
		return "unlimited"
	}
	return number(float64(rate)/1e6) + "Mbit"
}
