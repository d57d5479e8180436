package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"fogstorm/fogify"
	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

func checkCommand() *cobra.Command {
	var asJSON bool
	var cpuFreq int
	cmd := &cobra.Command{
		Use:   "check SCENARIO|FOGIFY_FILE",
		Short: "Check a scenario or a Fogify file, and show how it was understood",
		Long: "Check lists every mistake in a scenario with its line. If there is none, it shows the\n" +
			"devices, links and operators as fogstorm understood them, and for an imported job what\n" +
			"plans do with each edge. For a Fogify file, it shows the devices and links that Fogify would\n" +
			"deploy, or why Fogify would refuse it.\n\n" + scenarioHelp(),
		Example: "  fogstorm check diamond\n  fogstorm check plant.yaml --json\n  fogstorm check docker-compose.yaml --cpu-freq 3000",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := fogify.CheckCPUFreq(cpuFreq); err != nil && cmd.Flags().Changed("cpu-freq") {
				return badInput{err}
			}
			var s *scenario.Scenario
			var file *scenario.FogifyFile
			err := loadWithJob(cmd, func() (err error) {
				s, file, err = scenario.LoadEither(args[0], cpuFreq)
				return err
			})
			switch {
			case err != nil:
				return err
			case file != nil:
				printWarnings(cmd, file.Warnings)
				return checkFogify(cmd.OutOrStdout(), args[0], file, asJSON)
			case cpuFreq != 0:
				return badInput{errors.New("--cpu-freq is for a Fogify file; in a scenario, set import.cpu_freq")}
			}
			printWarnings(cmd, s.Warnings)
			if !asJSON {
				return checkText{tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0), s}.write()
			}
			return writeCheckJSON(cmd.OutOrStdout(), s)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().IntVar(&cpuFreq, "cpu-freq", 0, "for a Fogify file, the installation's CPU_FREQ in `MHz` (default: what the file was rendered for, or 2400)")
	return cmd
}

func writeCheckJSON(w io.Writer, s *scenario.Scenario) error {
	type device struct {
		Name      string   `json:"name"`
		CPU       *float64 `json:"cpu"`        // null is no limit, which only a Fogify file can say
		MemoryMiB *float64 `json:"memory_mib"` // likewise
		Speed     float64  `json:"speed"`
		Uplink    *float64 `json:"uplink_bps"` // null is unlimited
		Downlink  *float64 `json:"downlink_bps"`
	}
	type trace struct {
		Samples  int     `json:"samples"`
		PeriodMS float64 `json:"period_ms"`
		MinMS    float64 `json:"min_ms"`
		MaxMS    float64 `json:"max_ms"`
	}
	type link struct {
		From      string   `json:"from"`
		To        string   `json:"to"`
		DelayMS   float64  `json:"delay_ms"`
		JitterMS  float64  `json:"jitter_ms"`
		Loss      float64  `json:"loss"`
		Bandwidth *float64 `json:"bandwidth_bps"`   // when nothing else is sent; null is unlimited
		Trace     *trace   `json:"trace,omitempty"` // DelayMS is then its median
	}
	type operator struct {
		Name    string   `json:"name"`
		Inputs  []string `json:"inputs"`
		Runs    string   `json:"runs,omitempty"`    // of an imported job, as is Unsplit
		Unsplit string   `json:"unsplit,omitempty"` // why it stays on one device
	}
	// An empty list is [], not null.
	out := struct {
		Devices   []device          `json:"devices"`
		Links     []link            `json:"links"`
		Operators []operator        `json:"operators"`
		Edges     []edgeJSON        `json:"edges,omitempty"` // of an imported job
		Events    []checkedEvent    `json:"events,omitempty"`
		Outside   []outsideFileJSON `json:"outside_files,omitempty"`
		Warnings  []string          `json:"warnings"`
	}{Devices: []device{}, Links: []link{}, Operators: []operator{}, Edges: edgesJSON(s), Events: checkedEvents(s.Events),
		Outside: outsideFilesJSON(s), Warnings: append([]string{}, s.Warnings...)}
	limit := func(x float64) *float64 {
		if x == 0 {
			return nil
		}
		return &x
	}

	traces := map[*model.DelayTrace]*trace{}
	for _, use := range fogify.Traces(s.Fleet) {
		least, most := use.Trace.Range()
		traces[use.Trace] = &trace{len(use.Trace.Samples), model.Millis(use.Trace.Period), model.Millis(least), model.Millis(most)}
	}
	for a, from := range s.Fleet.Devices {
		out.Devices = append(out.Devices, device{from.Name, limit(from.CPU), limit(from.Memory.MiB()), cmp.Or(from.Speed, 1),
			limit(float64(from.Uplink)), limit(float64(from.Downlink))})
		for b, l := range s.Fleet.Links[a] {
			if a != b && !l.Blocked {
				out.Links = append(out.Links, link{from.Name, s.Fleet.Devices[b].Name, model.Millis(l.Delay), model.Millis(l.Jitter), l.Loss,
					limit(float64(s.Fleet.Narrowest(a, b))), traces[l.Trace]})
			}
		}
	}
	for _, o := range s.Job.Operators {
		out.Operators = append(out.Operators, operator{o.Name, append([]string{}, o.Inputs...), runs(o), s.Unsplit(o)})
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(out)
}

// checkText shows a scenario as tables.
type checkText struct {
	w *tabwriter.Writer
	*scenario.Scenario
}

func (t checkText) write() error {
	fmt.Fprintf(t.w, "Scenario %s\n", t.Name)
	t.devices()
	t.links()
	t.services()
	t.operators()
	t.imported()
	t.outsideFiles()
	t.events()
	t.settings()
	return t.w.Flush()
}

func (t checkText) devices() {
	sharing := slices.ContainsFunc(t.Fleet.Devices, func(d model.Device) bool { return d.Uplink+d.Downlink > 0 })
	fmt.Fprintf(t.w, "\nDEVICE\tCPU CAP\tMEMORY CAP\tLEFT FOR THE JOB")
	if sharing {
		fmt.Fprintf(t.w, "\tUPLINK\tDOWNLINK")
	}
	fmt.Fprintln(t.w)
	for _, d := range t.Fleet.Devices {
		cores, memory := planner.Capacity(d)
		limit := t.number(d.Cap())
		if d.Speed != 0 {
			limit += fmt.Sprintf(" (%s at speed %s)", t.number(d.CPU), t.number(d.Speed))
		}
		fmt.Fprintf(t.w, "%s\t%s\t%sMiB\t%s cores, %sMiB", d.Name, limit, t.number(d.Memory.MiB()), t.number(cores), t.number(memory.MiB()))
		if sharing {
			fmt.Fprintf(t.w, "\t%s\t%s", t.bandwidth(d.Uplink), t.bandwidth(d.Downlink))
		}
		fmt.Fprintln(t.w)
	}
}

// links prints a line for each block of alike links. Devices that no link
// tells apart share a line, and so do the two directions where they agree.
func (t checkText) links() {
	if len(t.Fleet.Devices) > 1 {
		fmt.Fprintf(t.w, "\nLINK\tONE WAY\tJITTER\tLOSS\tBANDWIDTH\n")
	}
	line := func(ends string, l model.Link) {
		if l.Blocked {
			fmt.Fprintf(t.w, "%s\t-\t-\t-\tnone: they cannot talk\n", ends)
			return
		}
		delay := t.millis(l.Delay)
		if l.Trace != nil {
			least, most := l.Trace.Range()
			delay += fmt.Sprintf(" (median of %d samples in %v: %s to %s)", len(l.Trace.Samples), l.Trace.Period.Round(time.Millisecond), t.millis(least), t.millis(most))
		}
		fmt.Fprintf(t.w, "%s\t%s\t%s\t%s%%\t%s\n", ends, delay, t.millis(l.Jitter), t.number(l.Loss*100), t.bandwidth(l.Bandwidth))
	}
	links := t.shownLinks()
	groups := alike(links)
	for i, g := range groups {
		if len(g) > 1 {
			line("among "+t.span(g), links[g[0]][g[1]])
		}
		for _, h := range groups[i+1:] {
			if out, back := links[g[0]][h[0]], links[h[0]][g[0]]; out == back {
				line(t.span(g)+" <-> "+t.span(h), out)
			} else {
				line(t.span(g)+" -> "+t.span(h), out)
				line(t.span(h)+" -> "+t.span(g), back)
			}
		}
	}
}

// shownLinks returns the links with the bandwidth that each has when nothing else is sent.
func (t checkText) shownLinks() [][]model.Link {
	links := make([][]model.Link, len(t.Fleet.Links))
	for a, row := range t.Fleet.Links {
		for b, l := range row {
			if !l.Blocked {
				l.Bandwidth = t.Fleet.Narrowest(a, b)
			}
			links[a] = append(links[a], l)
		}
	}
	return links
}

// alike splits the fleet into runs of devices that could swap places without
// changing any link.
func alike(links [][]model.Link) (groups [][]int) {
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

// span names a run of devices.
func (t checkText) span(run []int) string {
	first, last := t.Fleet.Devices[run[0]].Name, t.Fleet.Devices[run[len(run)-1]].Name
	switch len(run) {
	case 1:
		return first
	case 2:
		return first + ", " + last
	}
	return first + " .. " + last
}

func (t checkText) settings() {
	quality := "no checks"
	if q := t.Job.Quality; len(q.Checks) > 0 {
		share := "as many as fit"
		if q.Share != nil {
			share = t.number(*q.Share*100) + "% of them"
		}
		quality = fmt.Sprintf("%s, %s a reading, on %s; beta %s", strings.Join(q.Checks, ", "), t.millis(q.Work), share, t.number(q.Beta))
	}
	alpha := "a tenth of the mean link cost"
	if t.Planner.Alpha != nil {
		alpha = t.number(*t.Planner.Alpha) + "ms"
	}
	fmt.Fprintf(t.w, "\nQuality:\t%s\n", quality)
	if t.Job.Ackers > 0 {
		fmt.Fprintf(t.w, "Acking:\ton; %s is %d\n", workloads.AckersSetting, t.Job.Ackers)
	} else if t.Job.Acking {
		fmt.Fprintf(t.w, "Acking:\ton, with one acker a worker\n")
	}
	fmt.Fprintf(t.w, "Planner:\talpha %s; threshold %s%%\n", alpha, t.number(t.Planner.Threshold*100))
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
func (checkText) number(x float64) string {
	return strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64)
}

func (t checkText) bandwidth(rate model.BitRate) string {
	if rate == 0 {
		return "unlimited"
	}
	return t.number(float64(rate)/1e6) + "Mbit"
}

func (t checkText) millis(d time.Duration) string { return t.number(model.Millis(d)) + "ms" }
