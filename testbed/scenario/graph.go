package scenario

import (
	"slices"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario/notation"
)

// A graph is the operators of a job, while they are checked against each other.
type graph struct {
	r      *reader
	all    []*operatorEntry // in the file's order
	byName map[string]*operatorEntry
	broken bool // a mistake hides a part of it, or it has a loop

	sorted  []*operatorEntry
	visited map[string]bool
}

// checkGraph checks how the operators connect, and returns them each after its inputs, and otherwise in the file's order.
func checkGraph(r *reader, all []*operatorEntry) []*operatorEntry {
	g := &graph{r: r, all: all, byName: map[string]*operatorEntry{}, visited: map[string]bool{}}
	g.checkTrust()
	g.checkTakes()
	g.checkNames()
	for _, e := range all {
		g.visit(e.Name, nil)
	}
	if !g.broken {
		g.checkEnds()
	}
	return g.sorted
}

// checkTrust faults a job in which no source counts towards quality.
func (g *graph) checkTrust() {
	sources := where(g.all, (*operatorEntry).IsSource)
	if sources != nil && !slices.ContainsFunc(sources, func(e *operatorEntry) bool { return e.Weight() > 0 }) {
		sources[len(sources)-1].fail("trust", "every source has a trust of 0; give at least one more than that")
	}
}

// checkTakes faults takes on an edge of a real operator, which gets and sends whole streams.
func (g *graph) checkTakes() {
	for _, e := range g.all {
		for _, end := range g.all {
			_, isSender := e.Takes[end.Name]
			if end.Task.Kind != model.StandIn && (isSender || end == e && e.Takes != nil) {
				e.fail("takes", "takes is for edges between stand-ins, and %s has a kind; remove it, and use a filter", quote(end.Name))
			}
		}
	}
}

// checkNames fills byName, and faults names that are taken and inputs that are unknown.
func (g *graph) checkNames() {
	var names []string
	for _, e := range g.all {
		g.broken = g.broken || e.incomplete
		if first := g.byName[e.Name]; first != nil {
			e.fail("name", "the operator name %s is already taken on line %d; rename one of them", quote(e.Name), first.Get("name").Line)
			g.broken = true
		} else if e.Name != "" {
			g.byName[e.Name] = e
			names = append(names, e.Name)
		}
	}
	if slices.ContainsFunc(g.all, func(e *operatorEntry) bool { return e.Name == "" }) {
		return // any input may mean the one without a name
	}
	for _, e := range g.all {
		for i, input := range e.Inputs {
			if g.byName[input] == nil {
				others := where(names, func(name string) bool { return name != e.Name })
				g.r.Fail(e.inputNodes[i], "unknown input %s; %s", quote(input), didYouMean(input, others, "declare it under operators"))
				g.broken = true
			}
		}
	}
}

// visit adds an operator to sorted, after its inputs. Each name in path reads the next, and the last reads this one.
// A loop is faulted at the input that closes it.
func (g *graph) visit(name string, path []string) {
	e := g.byName[name]
	if e == nil || g.visited[name] {
		return
	}
	g.visited[name] = true
	path = append(path, name)
	for i, input := range e.Inputs {
		start := slices.Index(path, input)
		if start < 0 {
			g.visit(input, path)
			continue
		}
		g.broken = true
		steps := append(slices.Clone(path[start:]), input)
		slices.Reverse(steps) // to name them as tuples flow
		g.r.Fail(e.inputNodes[i], "the operators form a loop, %s; remove one of these inputs", notation.Join(steps, " -> ", quote))
	}
	g.sorted = append(g.sorted, e)
}

// checkEnds faults described sources that lead nowhere, and deliveries and limits in mid-stream.
func (g *graph) checkEnds() {
	readBy := map[string]string{} // one of the operators that read each
	for _, e := range g.all {
		for _, input := range e.Inputs {
			readBy[input] = e.Name
		}
	}
	if len(readBy) == 0 {
		g.all[0].fail("", "the job has only sources; add an operator with inputs: [%s]", quote(g.all[0].Name))
		return
	}
	for _, e := range g.all {
		switch next, read := readBy[e.Name]; {
		case e.IsSource() && !read && !e.Imported:
			e.fail("", "nothing reads the source %s; add it to an operator's inputs, or remove it", quote(e.Name))
		case e.Get("require") != nil && e.IsSource() && !read:
			e.fail("require", "nothing reads %s, so it has no latency; remove require", quote(e.Name))
		case e.Deliver != "" && read:
			e.fail("deliver", "only a sink can deliver, and %s is read by %s; move deliver to the last operator", quote(e.Name), quote(next))
		case e.Get("require") != nil && read:
			e.fail("require", "only a sink has limits of its own, and %s is read by %s; "+
				"move require to the last operator, or to the top of the scenario", quote(e.Name), quote(next))
		}
	}
}
