package model

import (
	"cmp"
	"math"
	"slices"
)

// AllInputs returns the operator's Inputs, and then its Back.
func (o Operator) AllInputs() []string { return slices.Concat(o.Inputs, o.Back) }

// HasLoop reports whether any operator has an input that leads back.
func (j Job) HasLoop() bool {
	return slices.ContainsFunc(j.Operators, func(o Operator) bool { return len(o.Back) > 0 })
}

// Reached returns the operators that the named one's tuples can get to. It is among them only if it is in a loop.
func (j Job) Reached(name string) map[string]bool {
	reached := map[string]bool{}
	leads := func(input string) bool { return input == name || reached[input] }
	for before := -1; len(reached) > before; {
		before = len(reached)
		for _, o := range j.Operators {
			if slices.ContainsFunc(o.Inputs, leads) || slices.ContainsFunc(o.Back, leads) {
				reached[o.Name] = true
			}
		}
	}
	return reached
}

// Loops returns the operators of each loop, in the job's order. Loops that share an operator count as one.
func (j Job) Loops() (loops [][]string) {
	for _, first := range j.Operators {
		known := slices.ContainsFunc(loops, func(loop []string) bool { return slices.Contains(loop, first.Name) })
		if len(first.Back) == 0 || known {
			continue
		}
		var loop []string
		reached := j.Reached(first.Name)
		for _, o := range j.Operators {
			if reached[o.Name] && j.Reached(o.Name)[first.Name] {
				loop = append(loop, o.Name)
			}
		}
		if loop != nil {
			loops = append(loops, loop)
		}
	}
	return loops
}

// LoopSinks returns the bolts in loops that give a result for each tuple that they handle, each with the sink at which that counts.
// A bolt that only leads back is a sink itself. If no stream leaves a loop, a reading may end at any of its bolts, so all
// count for the last.
func (j Job) LoopSinks() map[string]string {
	sinks := map[string]string{}
	for _, loop := range j.Loops() {
		closed := len(j.Reached(loop[0])) == len(loop)
		for _, name := range loop {
			if j.IsSink(name) {
				sinks[name] = name
			} else if closed && !j.Operators[j.Index(name)].IsSource() {
				sinks[name] = loop[len(loop)-1]
			}
		}
	}
	return sinks
}

// ForwardRate returns the tuples a second that a bolt gets from its Inputs, without those that come back. The rates are [Job.InputRates].
func (j Job) ForwardRate(o Operator, rates map[string]float64) (rate float64) {
	if len(o.Back) == 0 {
		return rates[o.Name]
	}
	for _, input := range o.Inputs {
		rate += j.EdgeRate(input, o, rates)
	}
	return rate
}

// EdgeRate returns the tuples a second that an operator gets from one input. The rates are [Job.InputRates].
func (j Job) EdgeRate(input string, o Operator, rates map[string]float64) float64 {
	return rates[input] * j.Operators[j.Index(input)].Selectivity * o.Taken(input)
}

// EndlessLoop returns an operator of a loop to which as many tuples come back as it gets, or "" if all loops end.
func (j Job) EndlessLoop() string {
	_, endless := j.loopRates()
	return endless
}

// leastExit is the least share of its tuples that must leave a loop on each lap. Less may be a rounding error.
const leastExit = 1e-9

// loopRates solves rate = Rate + Σ rate[input] × selectivity × takes for all operators at once, by Gauss-Jordan elimination.
// If a loop never ends, it names an operator of that loop, and all rates are infinite.
func (j Job) loopRates() (rates map[string]float64, endless string) {
	n := len(j.Operators)
	rows := make([][]float64, n) // Each has a factor for every operator's rate, and then a constant.
	for i, o := range j.Operators {
		rows[i] = make([]float64, n+1)
		rows[i][n] = o.Rate
		for _, input := range o.AllInputs() {
			if k := j.Index(input); k >= 0 {
				rows[i][k] += j.Operators[k].Selectivity * o.Taken(input)
			}
		}
	}
	for i, row := range rows {
		exit := 1 - row[i]
		if !(exit > leastExit) {
			endless = cmp.Or(endless, j.Operators[i].Name)
		}
		row[i] = 0
		for k := range row {
			row[k] /= exit
		}
		for _, other := range rows {
			factor := other[i]
			other[i] = 0
			for k := 0; factor != 0 && k <= n; k++ {
				other[k] += factor * row[k]
			}
		}
	}
	rates = make(map[string]float64, n)
	for i, o := range j.Operators {
		rates[o.Name] = rows[i][n]
		if endless != "" {
			rates[o.Name] = math.Inf(1)
		}
	}
	return rates, endless
}

// leadsBack reports whether an operator has the named one in its Back.
func (j Job) leadsBack(name string) bool {
	return slices.ContainsFunc(j.Operators, func(o Operator) bool { return slices.Contains(o.Back, name) })
}
