// Package stock says, without a cluster, where the schedulers of Storm 2.8.3 put
// a topology, on idle supervisors with one slot each.
package stock

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"unicode/utf16"
)

// Acker is the name of the component that Storm adds to a topology that acks.
const Acker = "__acker"

// A Supervisor is a device as Storm sees it.
type Supervisor struct {
	Device string
	Host   string // its name in Storm
	Resources
}

// A Component is a spout or a bolt.
type Component struct {
	Name      string
	Inputs    []string
	Instances int
	Need      Resources // of one instance
	// Pinned counts, by device, where its instances are moved once Storm has placed everything; nil leaves them.
	Pinned map[string]int
}

// Resources are in the units of Storm's settings.
type Resources struct {
	CPU    float64 // percent of a core
	Memory float64 // MiB
}

func (r Resources) plus(o Resources) Resources { return Resources{r.CPU + o.CPU, r.Memory + o.Memory} }

// An Assignment counts instances by component and device.
type Assignment map[string]map[string]int

func (a Assignment) add(component, device string) {
	if a[component] == nil {
		a[component] = map[string]int{}
	}
	a[component][device]++
}

// pin moves the instances of pinned components. The others stay as if those had not moved.
func (a Assignment) pin(components []Component) Assignment {
	for _, c := range components {
		if c.Pinned != nil {
			a[c.Name] = maps.Clone(c.Pinned)
		}
	}
	return a
}

// Even returns what the default scheduler does with that many workers, given
// the supervisors in the order of their ids. Tasks are numbered in the order of
// their components' names, and dealt round the first supervisors.
func Even(supervisors []Supervisor, components []Component, workers int) Assignment {
	byName := slices.SortedFunc(slices.Values(components), func(a, b Component) int { return compareNames(a.Name, b.Name) })
	assignment := Assignment{}
	task := 0
	for _, c := range byName {
		for range c.Instances {
			assignment.add(c.Name, supervisors[task%min(workers, len(supervisors))].Device)
			task++
		}
	}
	return assignment.pin(components)
}

// compareNames orders strings as Java does, by their UTF-16 code units.
func compareNames(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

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
		slices.SortFunc(neighbours[c.Name], func(a, b Component) int {
			return cmp.Or(a.Instances-b.Instances, compareNames(a.Name, b.Name))
		})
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
		used = used.plus(c.Need)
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

// place finds hosts for the queue from its i-th instance on. Storm ranks the hosts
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
		fitting := slices.DeleteFunc(slices.Clone(ranking), func(h *host) bool { return !h.fits(c) })
		if try >= len(fitting) {
			break
		}
		h := fitting[try]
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
		h.instances = h.instances[:held]
		p.bound = bound
	}
	return false
}

// rank puts first the hosts with the most instances, and then those with the
// largest part of all that is free: by the mean over CPU and memory, then by the lesser.
func (p *packing) rank() []*host {
	var all Resources
	for _, h := range p.hosts {
		all = all.plus(h.free())
	}
	sum, least := map[*host]float64{}, map[*host]float64{}
	for _, h := range p.hosts {
		free := h.free()
		least[h] = 1
		for _, part := range [][2]float64{{free.Memory, all.Memory}, {free.CPU, all.CPU}} {
			if part[1] > 0 {
				sum[h] += part[0] / part[1]
				least[h] = min(least[h], part[0]/part[1])
			}
		}
	}
	return slices.SortedFunc(slices.Values(p.hosts), func(a, b *host) int {
		return cmp.Or(len(b.instances)-len(a.instances), cmp.Compare(sum[b], sum[a]), cmp.Compare(least[b], least[a]),
			compareNames(a.Host, b.Host))
	})
}
