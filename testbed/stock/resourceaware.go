package stock

import (
	"cmp"
	"errors"
	"slices"
)

// ErrRefused says that the Resource Aware Scheduler would place nothing.
var ErrRefused = errors.New("the Resource Aware Scheduler finds no room for every instance")

// mostTries is Storm's topology.ras.constraint.max.state.search.
const mostTries = 10_000

// ResourceAware returns what the Resource Aware Scheduler does with its default
// strategy, in one rack. It breaks ties by host name, so the order of the
// supervisors does not matter. Each new worker gets an acker while there are any, and those left over come last.
func ResourceAware(supervisors []Supervisor, components []Component) (Assignment, error) {
	var p packing
	if i := slices.IndexFunc(components, func(c Component) bool { return c.Name == Acker }); i >= 0 {
		p.acker = components[i]
	}
	own := slices.DeleteFunc(slices.Clone(components), func(c Component) bool { return c.Name == Acker })
	p.queue = append(byConnections(own), slices.Repeat([]Component{p.acker}, p.acker.Instances)...)
	for _, s := range supervisors {
		p.hosts = append(p.hosts, &host{Supervisor: s})
	}
	if !p.place(0, nil) {
		return nil, ErrRefused
	}
	assignment := Assignment{}
	for _, h := range p.hosts {
		for _, c := range h.instances {
			assignment.add(c.Name, h.Device)
		}
	}
	return assignment.pin(components), nil
}

// byConnections returns an entry for each instance, in the order in which they
// are placed. The component with the most connections between instances takes
// turns with its neighbours, the smallest first, until none of them has an
// instance left; then the next component does.
func byConnections(components []Component) []Component {
	neighbours, connections, left := map[string][]Component{}, map[string]int{}, map[string]int{}
	for _, c := range components {
		left[c.Name] = c.Instances
		for _, other := range components {
			if slices.Contains(c.Inputs, other.Name) || slices.Contains(other.Inputs, c.Name) {
				neighbours[c.Name] = append(neighbours[c.Name], other)
				connections[c.Name] += c.Instances * other.Instances
			}
		}
		slices.SortFunc(neighbours[c.Name], func(a, b Component) int { return cmp.Or(a.Instances-b.Instances, compareNames(a.Name, b.Name)) })
	}
	var queue []Component
	for _, c := range slices.SortedFunc(slices.Values(components), func(a, b Component) int {
		return cmp.Or(connections[b.Name]-connections[a.Name], compareNames(a.Name, b.Name))
	}) {
		turns := append([]Component{c}, neighbours[c.Name]...)
		for slices.ContainsFunc(turns, func(t Component) bool { return left[t.Name] > 0 }) {
			for _, t := range turns {
				if left[t.Name] > 0 {
					queue = append(queue, t)
					left[t.Name]--
				}
			}
		}
	}
	return queue
}

// A host is a supervisor with what it has been given.
type host struct {
	Supervisor
	instances []Component
}

func (h *host) free() Resources {
	var used Resources
	for _, c := range h.instances {
		used.CPU, used.Memory = used.CPU+c.Need.CPU, used.Memory+c.Need.Memory
	}
	return Resources{h.CPU - used.CPU, h.Memory - used.Memory}
}

func (h *host) fits(c Component) bool {
	free := h.free()
	return free.CPU >= c.Need.CPU && free.Memory >= c.Need.Memory
}

// A packing is the scheduler's depth-first search.
type packing struct {
	hosts []*host
	queue []Component
	tries int
	acker Component
	bound int // ackers that came with a new worker, and so leave the end of the queue
}

// place finds room for the queue from its i-th instance on. Storm ranks the hosts
// anew after a dead end, and for an instance of the same component as the one
// before it; otherwise the last ranking stands.
func (p *packing) place(i int, ranking []*host) bool {
	if i == len(p.queue)-p.bound {
		return true
	}
	c := p.queue[i]
	for try := 0; p.tries <= mostTries; try++ {
		if i == 0 || try > 0 || p.queue[i-1].Name == c.Name || c.Name == Acker && p.bound > 0 {
			ranking = p.rank()
		}
		roomy := slices.DeleteFunc(slices.Clone(ranking), func(h *host) bool { return !h.fits(c) })
		if try >= len(roomy) {
			break
		}
		h := roomy[try]
		held, bound := len(h.instances), p.bound
		h.instances = append(h.instances, c)
		if held == 0 && c.Name != Acker && p.bound < p.acker.Instances && h.fits(p.acker) {
			h.instances = append(h.instances, p.acker)
			p.bound++
		}
		p.tries++
		if p.place(i+1, ranking) {
			return true
		}
		h.instances, p.bound = h.instances[:held], bound
	}
	return false
}

// rank puts first the hosts with the most instances, and then those with the
// largest part of all that is free: by the mean over CPU and memory, then by the lesser.
func (p *packing) rank() []*host {
	var all Resources
	for _, h := range p.hosts {
		free := h.free()
		all.CPU, all.Memory = all.CPU+free.CPU, all.Memory+free.Memory
	}
	sum, least := map[*host]float64{}, map[*host]float64{}
	for _, h := range p.hosts {
		free := h.free()
		least[h] = 1
		for _, part := range [][2]float64{{free.Memory, all.Memory}, {free.CPU, all.CPU}} {
			if part[1] > 0 {
				sum[h], least[h] = sum[h]+part[0]/part[1], min(least[h], part[0]/part[1])
			}
		}
	}
	return slices.SortedFunc(slices.Values(p.hosts), func(a, b *host) int {
		return cmp.Or(len(b.instances)-len(a.instances), cmp.Compare(sum[b], sum[a]), cmp.Compare(least[b], least[a]), compareNames(a.Host, b.Host))
	})
}
