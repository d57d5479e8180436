package scenario

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/fogify/latency"
	"fogstorm/planner/model"
)

// A matrix is a file of measured delays.
type matrix struct {
	*latency.Table
	node *yaml.Node
	file string
}

// linkedPairs holds the ordered pairs of devices to which an entry of links gives a delay.
type linkedPairs [][]bool // by sender and receiver

func newLinkedPairs(devices int) linkedPairs {
	l := make(linkedPairs, devices)
	for a := range l {
		l[a] = make([]bool, devices)
	}
	return l
}

func (l linkedPairs) add(from, to []int) {
	for _, a := range from {
		for _, b := range to {
			l[a][b] = true
		}
	}
}

// applyMatrix gives the pairs that no link decides their measured delays.
func (p *parser) applyMatrix(network fields, links [][]model.Link, linked linkedPairs) {
	if !network.has("matrix") {
		p.warnOfIdleSites()
		return
	}
	m, ok := p.matrix(network.get("matrix"))
	if !ok {
		return
	}
	sites := p.sitesIn(m)
	if len(p.mistakes) > 0 {
		return // a faulty site, device or link would be blamed again as a gap
	}
	measured := m.Among(sites)
	longest, _ := linkDelay.parse(linkDelay.max)
	var reversed, repeated, zero, defaulted, missing, tooLong tally
	stranded := map[int]bool{} // devices that the file lacks, and that nothing else gives a delay
	for a := range links {
		for b := range links {
			if a == b || linked[a][b] {
				continue
			}
			where := fmt.Sprintf("from %s to %s", p.located(a, sites), p.located(b, sites))
			found, written := measured[latency.Pair{From: sites[a], To: sites[b]}]
			if written && found.Delay == 0 {
				where += fmt.Sprintf(", where line %d has 0", found.Line)
				zero.add(where)
			}
			if back := measured[latency.Pair{From: sites[b], To: sites[a]}]; found.Delay == 0 && back.Delay > 0 {
				found = back
				reversed.add(where)
			}
			if found.Count > 1 {
				repeated.add(where)
			}
			switch {
			case found.Delay > time.Duration(longest):
				tooLong.add(fmt.Sprintf("%v on line %d, %s", found.Delay, found.Line, where))
			case found.Delay > 0:
				links[a][b].Delay = found.Delay
			case network.has("delay") || network.has("rtt") || links[a][b].Delay > 0:
				defaulted.add(where)
			case sites[a] == "" || sites[b] == "":
				stranded[a], stranded[b] = true, true
			default:
				missing.add(where)
			}
		}
	}
	p.reportUnknownDevices(m, sites, stranded)
	if missing.count > 0 {
		p.fail(m.node, "%s has no value %s; measure it, add a link with its delay, or set network.delay", m.file, missing)
	}
	if tooLong.count > 0 {
		p.fail(m.node, "%s gives a delay of %s, and the longest is %s; check the unit", m.file, tooLong, linkDelay.max)
	}
	p.warnings = slices.Concat(p.warnings, m.Notes,
		zero.warning("%s: a 0 counts as not measured: %s", m.file),
		reversed.warning("%s has no value %s, so the reverse direction's is used", m.file),
		repeated.warning("%s has several values %s, so their median is used", m.file),
		defaulted.warning("%s has no value %s, so the delay of network or of the import is used", m.file))
}

// A tally counts the pairs of which something is true, and names the first.
type tally struct {
	first string
	count int
}

func (t *tally) add(where string) {
	if t.count++; t.count == 1 {
		t.first = where
	}
}

func (t tally) String() string { return t.first + andMore(t.count-1, "link") }

func (t tally) warning(format, file string) []string {
	if t.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf(format, file, t)}
}

// matrix reads the keys of network.matrix, and then its file.
func (p *parser) matrix(n *yaml.Node) (matrix, bool) {
	before := len(p.mistakes)
	f, ok := p.fields(n, "the matrix", "file", "values", "unit", "column", "from")
	if !ok {
		return matrix{}, false
	}
	file, named := p.scalar(f.need("file", "pings.csv"), "file")
	options := p.matrixOptions(f)
	if !named || len(p.mistakes) > before {
		return matrix{}, false
	}
	if !filepath.IsAbs(file) {
		file, _ = p.path(f.get("file"), "file")
	}
	table, err := latency.Read(file, options)
	m := matrix{table, f.get("file"), file}
	if err != nil {
		p.fail(m.node, "%v", err)
	}
	return m, err == nil
}

func (p *parser) matrixOptions(f fields) (o latency.Options) {
	if values, ok := p.scalar(f.get("values"), "values"); ok {
		if o.Values = latency.Values(values); o.Values != latency.RoundTrip && o.Values != latency.OneWay {
			p.fail(f.get("values"), "values %s is unknown; write rtt or one-way", quote(values))
		}
	}
	if unit, ok := p.scalar(f.get("unit"), "unit"); ok {
		if o.Unit = latency.Unit(unit); o.Unit == 0 {
			p.fail(f.get("unit"), "unit %s is unknown; write s, ms, us or ns", quote(unit))
		}
	}
	o.Column, _ = p.scalar(f.get("column"), "column")
	o.From, _ = p.scalar(f.get("from"), "from")
	return o
}
