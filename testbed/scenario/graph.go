package scenario

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
)

// graph checks how the operators connect, and puts each after its inputs.
func (p *parser) graph(all []declaration) []model.Operator {
	index, names := map[string]int{}, []string(nil)
	whole := true // no mistake hides a part of the graph
	for i, d := range all {
		whole = whole && !d.unsure
		if first, taken := index[d.Name]; taken {
			p.fail(d.fields.get("name"), "the operator name %s is already taken on line %d; rename one of them",
				quote(d.Name), all[first].fields.get("name").Line)
			whole = false
		} else if d.Name != "" {
			index[d.Name], names = i, append(names, d.Name)
		}
	}

	nameless := slices.ContainsFunc(all, func(d declaration) bool { return d.Name == "" })
	reader := map[string]string{} // one of the operators that read each
	for _, d := range all {
		for k, input := range d.Inputs {
			if _, known := index[input]; !known && !nameless {
				others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == d.Name })
				p.fail(d.inputs[k], "unknown input %s; %s", quote(input), guessOr(input, others, "declare it under operators"))
				whole = false
			}
			reader[input] = d.Name
		}
	}

	operators, acyclic := p.sorted(all, index)
	if whole && acyclic {
		p.checkEnds(all, reader)
	}
	return operators
}

// sorted moves each operator's inputs ahead of it, and otherwise keeps the
// file's order. It faults each loop at the input that closes it.
func (p *parser) sorted(all []declaration, index map[string]int) (operators []model.Operator, acyclic bool) {
	acyclic = true
	done := make([]bool, len(all))
	var path []string // each reads the next
	var visit func(i int)
	visit = func(i int) {
		if done[i] {
			return
		}
		done[i] = true
		path = append(path, all[i].Name)
		for k, input := range all[i].Inputs {
			j, known := index[input]
			if start := slices.Index(path, input); known && start >= 0 {
				p.loop(all[i].inputs[k], path[start:])
				acyclic = false
			} else if known {
				visit(j)
			}
		}
		path = path[:len(path)-1]
		operators = append(operators, all[i].Operator)
	}
	for i, d := range all {
		if first, named := index[d.Name]; named && first == i {
			visit(i)
		}
	}
	return operators, acyclic
}

// loop faults a cycle, given against the flow, and names it with the flow.
func (p *parser) loop(at *yaml.Node, upstream []string) {
	steps := []string{quote(upstream[0])}
	for _, name := range slices.Backward(upstream) {
		steps = append(steps, quote(name))
	}
	if p.topology != nil {
		p.fail(at, "the job has a loop, %s, and plans and latency need tuples that flow one way; import a version without the stream that leads back", strings.Join(steps, " -> "))
		return
	}
	p.fail(at, "the operators form a loop, %s; remove one of these inputs", strings.Join(steps, " -> "))
}

// checkEnds faults sources that lead nowhere, and deliveries and limits in mid-stream.
func (p *parser) checkEnds(all []declaration, reader map[string]string) {
	if !slices.ContainsFunc(all, func(d declaration) bool { return !d.IsSource() }) {
		p.fail(all[0].fields.node, "the job has only sources; add an operator with inputs: [%s]", quote(all[0].Name))
		return
	}
	for _, d := range all {
		switch next, read := reader[d.Name]; {
		case d.IsSource() && !read:
			p.fail(d.fields.node, "nothing reads the source %s; add it to an operator's inputs, or remove it", quote(d.Name))
		case d.Deliver != "" && read:
			p.fail(d.fields.get("deliver"), "only a sink can deliver, and %s is read by %s; move deliver to the last operator", quote(d.Name), quote(next))
		case d.fields.get("require") != nil && read:
			p.fail(d.fields.get("require"), "only a sink has limits of its own, and %s is read by %s; move require to the last operator, or to the top of the scenario",
				quote(d.Name), quote(next))
		}
	}
}
