package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"fogstorm/reports/internal/document"
)

// mostDevices is how many a table of load lists.
const mostDevices = 16

// loadSection shows how near each device came to its caps.
func (s *Summary) loadSection() document.Section {
	section := document.Section{Title: "Device load"}
	for _, p := range s.Placements {
		if peaks := p.peakLoads(); len(peaks) > 0 {
			section.Blocks = append(section.Blocks, s.Run.loadBlock(p.Name, peaks))
		}
	}
	if len(section.Blocks) > 0 {
		section.Blocks = slices.Insert(section.Blocks, 0, document.Block{
			Text: "Each figure is the highest of the placement's trials, beside the device's cap. Cores are the host's. " +
				"Throttled is the share of the cap's periods in which the device used up its CPU quota, and had to pause.",
		})
	}
	return section
}

// peakLoads returns, for each device, the highest of each figure over the counted trials.
func (r Result) peakLoads() []DeviceLoad {
	var peaks []DeviceLoad
	for _, t := range r.counted() {
		for _, d := range t.Devices {
			i := slices.IndexFunc(peaks, func(p DeviceLoad) bool { return p.Device == d.Device })
			if i < 0 {
				peaks = append(peaks, d)
				continue
			}
			p := &peaks[i]
			p.CPU, p.Throttled, p.MemoryMiB = max(p.CPU, d.CPU), max(p.Throttled, d.Throttled), max(p.MemoryMiB, d.MemoryMiB)
			p.Sent, p.Received = max(p.Sent, d.Sent), max(p.Received, d.Received)
		}
	}
	return peaks
}

func (r *Run) loadBlock(placement string, loads []DeviceLoad) document.Block {
	caps := map[string]Device{}
	for _, d := range r.Devices {
		caps[d.Name] = d
	}
	b := document.Block{Heading: placement, Table: &document.Table{
		Heading: []string{"device", "CPU cores", "throttled", "memory MiB", "kbit/s out / in"}, Labels: 1,
	}}
	if len(loads) > mostDevices {
		nearness := func(l DeviceLoad) float64 {
			return max(l.CPU/caps[l.Device].CPU, l.MemoryMiB/caps[l.Device].MemoryMiB, l.Throttled)
		}
		slices.SortStableFunc(loads, func(a, b DeviceLoad) int { return cmp.Compare(nearness(b), nearness(a)) })
		b.Note = fmt.Sprintf("These are the %d of %d devices that came nearest a cap; %s has them all.", mostDevices, len(loads), summaryFile)
		loads = loads[:mostDevices]
	}
	for _, l := range loads {
		b.Table.Add(
			caps[l.Device].speedAside(l.Device),
			against("%.2f", l.CPU, caps[l.Device].CPU),
			document.Cell{Text: Figure(l.Throttled).percent(), Meter: max(l.Throttled, 1e-9)}, // an empty meter, rather than none
			against("%.0f", l.MemoryMiB, caps[l.Device].MemoryMiB),
			document.Cell{Text: fmt.Sprintf("%.0f / %.0f", l.Sent/1000, l.Received/1000)},
		)
	}
	return b
}

// speedAside returns the device's name, with its speed unless that is the host's.
func (d Device) speedAside(name string) document.Cell {
	if d.Speed == 0 || d.Speed == 1 {
		return document.Cell{Text: name}
	}
	return document.Cell{Text: name, Aside: fmt.Sprintf("speed %g", d.Speed)}
}

// against shows an amount beside its cap, which is 0 if it is not known.
func against(layout string, used, limit float64) document.Cell {
	if limit <= 0 {
		return document.Cell{Text: fmt.Sprintf(layout, used)}
	}
	return document.Cell{Text: fmt.Sprintf(layout+" of %.6g", used, limit), Meter: used / limit}
}

// trialSection lists every trial with the evidence that the host did not shape it.
func (s *Summary) trialSection() document.Section {
	section := document.Section{Title: "Trials and the host"}
	table := &document.Table{Heading: []string{"trial", "median", "readings", "host busy", "no idle core", "steal", "shaper late, p99", "stalls added to median, p99"}, Labels: 1}
	predicted := slices.ContainsFunc(s.Run.Trials, func(t Trial) bool { return t.Prediction != nil }) && !slices.ContainsFunc(s.Placements, Result.shifts)
	if predicted {
		table.Heading = slices.Insert(table.Heading, 2, "predicted")
	}
	for _, p := range s.Placements {
		for _, t := range p.Trials {
			row := document.Cells(fmt.Sprintf("%s, %s %d", p.Name, p.repeatWord(), t.Repeat), t.medianText(), strconv.Itoa(t.Results), "-", "-", "-", "-", t.Harm.rises())
			if t.Lost > 0 {
				row[2].Aside = fmt.Sprintf("and %d lost", t.Lost)
			}
			if t.Host != (HostLoad{}) {
				row[3].Text, row[4].Text, row[5].Text = Figure(t.Host.Busy).percent(), Figure(t.Host.Saturated).percent(), Figure(t.Host.Steal).percent()
			}
			if t.Host.Fleet > 0 {
				row[3].Aside = "fleet " + Figure(t.Host.Fleet).percent()
			}
			if t.Shaper.Packets > 0 {
				row[6].Text = fmt.Sprintf("%.2f ms", t.Shaper.P99)
			}
			if predicted {
				row = slices.Insert(row, 2, document.Cell{Text: t.Prediction.text()})
			}
			table.Add(row...)
		}
	}
	if len(table.Rows) > 0 {
		section.Blocks = []document.Block{{Table: table, Text: fmt.Sprintf(
			"The devices share one host, which must not be what slows them. A trial is void, and is run again, if the host is over %s busy, "+
				"has no idle core for over %s of the time, loses over %s to its hypervisor (steal), or if the link shaper is over %s busy or releases 1%% of packets over %g ms late.",
			Figure(maxBusy).percent(), Figure(maxSaturated).percent(), Figure(maxSteal).percent(), Figure(maxShaperBusy).percent(), maxLateP99)}}
		if slices.ContainsFunc(s.Run.Trials, func(t Trial) bool { return t.Harm != nil }) {
			section.Blocks[0].Text += fmt.Sprintf(" Where the devices are shielded from other programs, the first two count only if the fleet itself fills the host. "+
				"A stall is a time in which a device could not have run, as another program or the hypervisor had its core. "+
				"A trial is void if stalls may have raised its median by over %s and %g ms, or its p99 by over %s and %g ms.",
				Figure(maxMedianHarm).percent(), maxMedianHarmMs, Figure(maxP99Harm).percent(), maxP99HarmMs)
		}
		if s.Run.eventful() {
			section.Blocks[0].Text += fmt.Sprintf(" So it is if an event takes effect over %g ms late.", maxEventLag)
		}
	}
	return section
}
