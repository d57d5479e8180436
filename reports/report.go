package reports

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fogstorm/reports/internal/document"
)

const latencyDefinition = "Latency runs from when a reading was due at its sensor until the last result that it triggered " +
	"left a sink, or was delivered. A reading that a filter drops has none, and one that is lost counts as infinitely late."

func (s *Summary) title() string { return strings.TrimSpace(s.Scenario + " " + s.Setting) }

// report returns everything that there is to say of a run.
func (s *Summary) report() document.Document {
	return s.withVerdict(document.Document{
		Title: s.title(), Subtitle: s.Run.outline(), Lead: s.answer(),
		Blocks: []document.Block{s.validity()},
		Sections: []document.Section{
			s.eventSection(), s.comparisonSection(), predictionSection(nil, s), s.latencySection(), s.qualitySection(), s.placementSection(), s.Run.edgeSection(),
			s.hopSection(), s.loadSection(), s.trialSection(), s.linkSection(), s.hostSection(), s.Run.repeatSection(),
		},
	})
}

func (s *Summary) shortText() document.Document {
	d := document.Document{Title: s.title(), Lead: s.answer(), Blocks: []document.Block{{Table: s.comparison()}, {Table: s.flowTable()}, {Table: s.paceTable()}, {Table: predictions(nil, s)}}}
	d.Sections = []document.Section{s.eventSection(), s.hostSection()}
	if s.checksMore() {
		d.Sections = append(d.Sections, s.qualitySection())
	}
	for _, text := range slices.Concat(s.draws(), s.operatorRemarks()) {
		d.Blocks = append(d.Blocks, document.Block{Text: text})
	}
	d.Blocks = append(d.Blocks, s.validity(), notes(s.doubts()))
	return s.withVerdict(d)
}

func (s *Summary) longText() document.Document {
	d := s.shortText()
	d.Sections = []document.Section{s.eventSection(), s.qualitySection(), s.placementSection(), s.Run.edgeSection(), s.hopSection(), s.hostSection(), s.Run.repeatSection()}
	return d
}

// validity says whether the run is valid. Under a verdict that is no pass, that must not look like good news.
func (s *Summary) validity() document.Block {
	if s.Valid && s.withholdsPass() {
		return document.Block{Text: "The measurement is sound: " + strings.TrimPrefix(s.trust(), valid)}
	}
	return document.Block{Verdict: &document.Verdict{Good: s.Valid, Text: s.trust()}}
}

func (s *Summary) withholdsPass() bool { return s.Validation != nil && s.Verdict != Pass }

func notes(doubts []string) (b document.Block) {
	for _, doubt := range doubts {
		b.Heading, b.Items = "Notes", append(b.Items, doubt+".")
	}
	return b
}

// outline says what was emulated, as far as the record has it.
func (r *Run) outline() string {
	if len(r.Devices) == 0 {
		return ""
	}
	devices := count(len(r.Devices), "device")
	if used := slices.DeleteFunc(slices.Clone(r.Devices), func(d Device) bool { return d.Unused }); len(used) < len(r.Devices) {
		devices = fmt.Sprintf("%d of %s", len(used), devices)
	}
	return fmt.Sprintf("A Storm job of %s on %s, emulated by fogstorm · %s of %g s · %s",
		count(len(r.Operators), "operator"), devices, count(r.Repeats, "repeat"), r.Duration, r.Started.Format("2 Jan 2006"))
}

func (s *Summary) comparisonSection() document.Section {
	section := document.Section{Title: "Comparison"}
	if len(s.Placements) == 0 {
		return section
	}
	var definitions []string
	for _, p := range s.Placements {
		if p.About != "" && (!p.Drawn || len(p.counted()) == 0) { // draws defines the others
			definitions = append(definitions, p.definition())
		}
	}
	section.Blocks = []document.Block{
		{Table: s.comparison()},
		s.medianChart(),
		{Table: s.flowTable()},
		{Table: s.paceTable()},
		{Items: slices.Concat(definitions, s.draws(), s.operatorRemarks()), Note: tableKey(s)},
		notes(s.doubts()),
	}
	return section
}

// tableKey explains the comparison's words.
func tableKey(runs ...*Summary) string {
	key := latencyDefinition + " The median is that of the repeats' medians, and its interval comes from their spread; " +
		"for Storm's own schedulers both are of the typical draw. " +
		"Checked is the share of readings that had the quality check."
	if len(baselines(runs...)) > 0 {
		key += " A gain is how much lower the median is; “cannot tell apart” means that the repeats vary too much to be 95% sure of it."
	}
	if len(baselines(runs...)) > 0 && slices.ContainsFunc(runs, (*Summary).hasOwnSpouts) {
		key += " “Unlike load” means that a spout of the job's own emitted less under the placement with the lower median."
	}
	if slices.ContainsFunc(runs, func(s *Summary) bool { return s.Run.eventful() }) {
		key += " " + mixedPhases
	}
	if slices.ContainsFunc(runs, (*Summary).batched) {
		key += " Batch is the median time until a whole batch was through."
	}
	return key + fmt.Sprintf(" A p99 from fewer than %d readings is rough.", roughBelow)
}

func (r *Run) repeatSection() document.Section {
	section := document.Section{Title: "Repeating the run"}
	if len(r.Devices) == 0 { // the record is lost
		return section
	}
	scenario := filepath.Join(r.Folder(), "scenario.yaml")
	if strings.HasPrefix(scenario, "-") {
		scenario = "./" + scenario
	}
	settings := "An ordinary run: Storm's settings and the warmed JVMs were the same for every placement"
	if r.Stock {
		settings = "A stock run: Storm had its stock settings and fresh JVMs, and a plan had only what its export adds"
	}
	m := r.Machine
	if r.Swarm != nil {
		m.Host += fmt.Sprintf(" and %d more, together", len(r.Swarm.Hosts)-1)
	}
	section.Blocks = []document.Block{
		{Text: "The scenario in the run's folder has every setting filled in, and the seed fixes the readings and Storm's draws.", Code: "fogstorm emulate " + ShellQuote(scenario)},
		{Items: []string{
			fmt.Sprintf("Seed %d, %s, %g s of measuring in each trial", r.Seed, count(r.Repeats, "repeat"), r.Duration),
			fmt.Sprintf("Storm %s, Docker %s, image %s", m.Storm, m.Docker, m.Image),
			settings,
			fmt.Sprintf("Host %s: %s, %.1f GiB, Linux %s", m.Host, count(m.Cores, "core"), m.MemoryMiB/1024, m.Kernel),
			fmt.Sprintf("Started %s; took %.0f s, of which %.0f s measuring", r.Started.Format("2006-01-02 15:04 MST"), r.Seconds.Total, r.Seconds.Measuring),
		}},
	}
	return section
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellQuote quotes a word if a shell would change it.
func ShellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
