package study

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"

	"fogstorm/planner"
	"fogstorm/planner/generate"
)

// A setting is a kind of random problem. Those of one graph and fleet size start
// from the same draws, so that a difference between them is due to their change.
type setting struct {
	name    string // tells settings apart, and is part of a file's name
	graph   generate.Graph
	devices int
	change  func(*planner.Problem, *rand.Rand) // nil for the paper's usual problem
	// told is what the placements are given instead, if not nil. Their plans are still scored here.
	told *setting
}

// usual returns the settings of the paper's Table 4 for the graphs.
func usual(graphs ...generate.Graph) []setting {
	settings := make([]setting, len(graphs))
	for i, g := range graphs {
		settings[i] = setting{name: g.Name, graph: g, devices: 5 * len(g.Inputs)}
	}
	return settings
}

// scalable returns the graphs that come in any size.
func scalable(n int) []generate.Graph {
	return []generate.Graph{generate.Replicated(n), generate.Diamond(n), generate.Sequential(n)}
}

// varied returns usual settings with a change.
func varied(settings []setting, name string, change func(*planner.Problem, *rand.Rand)) []setting {
	changed := make([]setting, len(settings))
	for i, s := range settings {
		s.name, s.change = s.name+"-"+name, change
		changed[i] = s
	}
	return changed
}

func (s setting) problemName(i int) string { return fmt.Sprintf("%s-%03d", s.name, i+1) }

// problem draws the setting's problem number i, which does not depend on how many are drawn.
func (s setting) problem(seed uint64, i int) (*planner.Problem, error) {
	hash := fnv.New64a()
	fmt.Fprintln(hash, seed, s.graph.Name, s.devices, i)
	dice := rand.New(rand.NewPCG(hash.Sum64(), 1))
	p, err := generate.Problem(s.graph, s.devices, dice.Uint64())
	if err != nil { // the smallest fleets, very rarely, cannot hold the job
		p, err = generate.Problem(s.graph, s.devices, dice.Uint64())
	}
	if err != nil {
		return nil, fmt.Errorf("drawing %s: %w", s.problemName(i), err)
	}
	if p.Name = s.problemName(i); s.change != nil {
		s.change(p, dice)
	}
	return p, nil
}

// saveProblems writes a setting's problems into the run's folder, one a line.
func (l *lab) saveProblems(ctx context.Context, s setting) (err error) {
	dir := filepath.Join(l.Dir, "problems")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, s.name+".jsonl"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	defer func() { err = errors.Join(err, out.Flush(), file.Close()) }()
	for i := 0; i < l.Problems && ctx.Err() == nil; i++ {
		p, err := s.problem(l.Seed, i)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(out).Encode(p); err != nil {
			return err
		}
	}
	return ctx.Err()
}
