package reports

import "math"

// Evidence is what a placement's counted trials hold on one check.
type evidence struct {
	repeats  []*scopeTally
	sections []*Distribution // of all repeats' latencies
}

// fewestSections are enough for Student's factor to be near its least.
const fewestSections = 10

// evidence returns that on each check, from one more pass over the samples.
func (r Result) evidence(run *Run, checks []Check) []evidence {
	all, trials := make([]evidence, len(checks)), r.counted()
	perTrial, sectionAt := run.sections(len(trials))
	for _, t := range trials {
		for i := range all {
			all[i].repeats = append(all[i].repeats, &scopeTally{})
			if all[i].sections == nil || !run.splitsCycle() {
				for range perTrial {
					all[i].sections = append(all[i].sections, &Distribution{})
				}
			}
		}
		for sample := range t.Samples.All() {
			section := sectionAt(max(0, sample.Due.Since(t.Start).Seconds()))
			for i, c := range checks {
				s, ok := c.scope.view(sample)
				if !ok {
					continue
				}
				e := all[i]
				e.repeats[len(e.repeats)-1].add(run, t.Trial, s)
				if ms, ok := t.latency(s); ok {
					e.sections[len(e.sections)-perTrial+section].Add(ms)
				}
			}
		}
	}
	return all
}

// sections cuts each of so many trials into parts that differ only by chance. It returns their number,
// and the part of each second. A part has whole cycles, and all of the events. Where the trials share
// one cycle, they share the parts too, and each part takes a slice in turn.
func (r *Run) sections(trials int) (perTrial int, at func(seconds float64) int) {
	if r.splitsCycle() {
		slice := r.Duration / (fewestSections * fewestSections)
		return fewestSections, func(seconds float64) int { return int(seconds/slice) % fewestSections }
	}
	if r.eventful() || r.Duration == 0 {
		return 1, func(float64) int { return 0 }
	}
	parts := math.Ceil(fewestSections / float64(max(trials, 1)))
	length := r.Duration / parts
	if cycle := r.Timing.Cycles.Longest(); cycle > 0 {
		length = cycle * max(1, math.Floor(length/cycle))
		parts = max(1, math.Floor(r.Duration/length+cycleSlack))
	}
	return int(parts), func(seconds float64) int { return int(min(seconds/length, parts-1)) }
}

func (e evidence) latencies() *Distribution {
	all := &Distribution{}
	for _, t := range e.repeats {
		all.merge(&t.latencies)
	}
	return all
}

func (e evidence) sum(count func(*scopeTally) int) (n int) {
	for _, t := range e.repeats {
		n += count(t)
	}
	return n
}

// each returns a figure of every repeat that has it.
func (e evidence) each(figure func(*scopeTally) Figure) (values []float64) {
	for _, t := range e.repeats {
		values = append(values, float64(figure(t)))
	}
	return known(values)
}
