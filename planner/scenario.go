package planner

import (
	"maps"

	"fogstorm/planner/internal/flow"
	"fogstorm/planner/model"
)

// Params holds the paper's parameters that neither a fleet nor a job implies.
type Params struct {
	Alpha     *float64 // in ms; nil means a tenth of the mean cost between two devices
	Threshold float64  // as in Problem; zero means 0.9
}

// A Need is what a whole operator uses, however it is shared out.
type Need struct {
	Cores  float64
	Memory model.Bytes
}

// Needs returns each operator's need, quality checks apart. Its cores are its
// input rate times its work, and what its own thread spends on acks. The ackers' part depends on the plan, and [Predict] has it.
func Needs(job model.Job) map[string]Need {
	rates := job.InputRates()
	needs := make(map[string]Need, len(job.Operators))
	for i, tracking := range job.Tracking() {
		o := job.Operators[i]
		work := o.Work.Seconds() + flow.AckWork(o, tracking)/1000
		needs[o.Name] = Need{Cores: rates[o.Name] * work, Memory: o.Memory}
	}
	return needs
}

// NewProblem states the placing of job on fleet as a Problem in cores, MiB and
// milliseconds. A link costs its one-way delay plus the time to send the largest
// batch, of readings or of the tuples that stem from them, at the narrowest of the link, the
// sender's uplink and the receiver's downlink. A blocked pair costs as much as the dearest that is not.
func NewProblem(name string, fleet model.Fleet, job model.Job, params Params) *Problem {
	p := &Problem{
		Name:      name,
		Beta:      job.Quality.Beta,
		Threshold: params.Threshold,
		Units:     Units{CPU: "cores", RAM: "MiB"},
		Cost:      linkCosts(fleet, largestBatch(job)),
		Blocked:   blockedPairs(fleet),

		fromScenario: true,
	}
	p.Alpha = meanCost(p.Cost, fleet.Talks) / 10
	if params.Alpha != nil {
		p.Alpha = *params.Alpha
	}
	if len(job.Quality.Checks) > 0 {
		p.Quality = &Quality{}
		if share := job.Quality.Share; share != nil {
			p.Quality.Share = new(*share)
		}
	}
	for _, d := range fleet.Devices {
		cores, memory := Capacity(d)
		p.Devices = append(p.Devices, Device{Name: d.Name, Resources: Resources{CPU: cores, RAM: memory.MiB()}})
	}
	needs := Needs(job)
	for _, o := range job.Operators {
		need := needs[o.Name]
		op := Operator{Name: o.Name, Resources: Resources{CPU: need.Cores, RAM: need.Memory.MiB()}, Single: o.Single}
		if p.Blocked != nil {
			op.Deliver = o.Deliver
		}
		for _, d := range fleet.Devices {
			if !o.Allows(d.Name) {
				op.Forbid = append(op.Forbid, d.Name)
			}
		}
		if o.IsSource() {
			op.Shares = maps.Clone(o.At)
			if o.Trust != nil {
				op.Trust = new(*o.Trust)
			}
			if p.Quality != nil {
				op.Quality = &Resources{CPU: o.Rate * job.Quality.Work.Seconds()}
			}
		} else {
			op.Inputs = append(op.Inputs, o.Inputs...)
			op.Selectivity, op.Takes = new(o.Selectivity), maps.Clone(o.Takes)
		}
		p.Operators = append(p.Operators, op)
	}
	return p
}

func largestBatch(job model.Job) model.Bytes {
	var largest model.Bytes
	batches := make(map[string]int, len(job.Operators)) // the largest of the sources before each operator
	for _, o := range job.Operators {
		batch := o.Batch
		for _, input := range o.Inputs {
			batch = max(batch, batches[input])
		}
		if batches[o.Name] = batch; o.IsSource() || o.Size > 0 && !job.IsSink(o.Name) {
			largest = max(largest, model.Bytes(batch)*o.Size)
		}
	}
	return largest
}

func linkCosts(fleet model.Fleet, batch model.Bytes) [][]float64 {
	cost, dearest := make([][]float64, len(fleet.Links)), 0.0
	for u, links := range fleet.Links {
		cost[u] = make([]float64, len(links))
		for v, link := range links {
			if fleet.Talks(u, v) {
				link.Bandwidth = fleet.Narrowest(u, v)
				cost[u][v] = model.Millis(link.Delay + link.Transfer(batch))
				dearest = max(dearest, cost[u][v])
			}
		}
	}
	for u := range cost {
		for v := range cost[u] {
			if !fleet.Talks(u, v) {
				cost[u][v] = dearest
			}
		}
	}
	return cost
}

func blockedPairs(fleet model.Fleet) (pairs [][]string) {
	for u, from := range fleet.Devices {
		for v := u + 1; v < len(fleet.Devices); v++ {
			if !fleet.Talks(u, v) {
				pairs = append(pairs, []string{from.Name, fleet.Devices[v].Name})
			}
		}
	}
	return pairs
}

// meanCost returns the mean over the pairs of devices that talk, or 0 if there are none.
func meanCost(cost [][]float64, talks func(u, v int) bool) float64 {
	sum, pairs := 0.0, 0
	for u, row := range cost {
		for v, c := range row {
			if u != v && talks(u, v) {
				sum += c
				pairs++
			}
		}
	}
	return sum / float64(max(pairs, 1))
}
