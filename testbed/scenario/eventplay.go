package scenario

import (
	"errors"
	"fmt"
	"slices"

	"fogstorm/planner/model"
)

// maxLinkChanges bounds the memory that events on large groups take.
const maxLinkChanges = 1_000_000

// A stage is the fleet and the job as the actions so far have left them.
type stage struct {
	*Scenario
	links      [][]model.Link // as they are when not cut
	cut        [][]bool       // by events, in both directions
	cpu, loads []float64
	down       []bool
	rates      map[string]float64
	visits     int // of ordered pairs, by all actions so far

	// Of the action in hand:
	event   model.Event
	changed bool // which a cut link may be, without the event showing it
}

// play returns the event of each action, and the positions of those that change nothing.
// It calls fail with what is wrong with an action.
func (s *Scenario) play(fail func(action int, problem string)) (events []model.Event, idle []int) {
	if len(s.actions) == 0 {
		return nil, nil
	}
	n := len(s.Fleet.Devices)
	st := stage{Scenario: s, loads: make([]float64, n), down: make([]bool, n), rates: map[string]float64{}}
	for i, d := range s.Fleet.Devices {
		st.links, st.cut, st.cpu = append(st.links, slices.Clone(s.Fleet.Links[i])), append(st.cut, make([]bool, n)), append(st.cpu, d.CPU)
	}
	for _, o := range s.Job.Operators {
		st.rates[o.Name] = o.Rate
	}
	linkChanges := 0
	for i, a := range s.actions {
		st.event, st.changed = model.Event{After: a.after, Text: a.text(s.Fleet)}, false
		if err := st.act(a); err != nil {
			fail(i, err.Error())
		}
		if linkChanges += len(st.event.Links); linkChanges > maxLinkChanges {
			fail(i, fmt.Sprintf("the events so far change links over %d times; use fewer events, or smaller groups", maxLinkChanges))
			break
		}
		if st.visits > maxPairVisits {
			fail(i, fmt.Sprintf("the events so far go through over %d million pairs of devices; use fewer events, or smaller groups", maxPairVisits/1_000_000))
			break
		}
		if events = append(events, st.event); !st.changed {
			idle = append(idle, i)
		}
	}
	return events, idle
}

// replay brings the events in line with a fleet or actions that have changed.
func (s *Scenario) replay() (err error) {
	s.Events, _ = s.play(func(i int, problem string) {
		err = errors.Join(err, fmt.Errorf("the event after %v: %s", s.actions[i].after, problem))
	})
	return err
}

func (st *stage) act(a action) error {
	switch a.kind {
	case linkAction:
		return st.changeLinks(a)
	case partitionAction:
		side := make([]int, len(st.links)) // 0 for those that it does not name
		for i, devices := range a.sides {
			for _, d := range devices {
				side[d] = i + 1
			}
		}
		st.eachLink(anySender, func(u, v int) { st.cut[u][v] = st.cut[u][v] || side[u] != side[v] })
	case healAction:
		st.eachLink(anySender, func(u, v int) { st.cut[u][v] = false })
	case capAction:
		st.event.CPU = st.setCores(a, st.cpu)
		return st.checkCaps(a)
	case loadAction:
		st.event.Loads = st.setCores(a, st.loads)
	case stopAction, startAction:
		return st.stopOrStart(a)
	case rateAction:
		st.event.Rates, st.changed = map[string]float64{a.source: a.amount}, st.rates[a.source] != a.amount
		st.rates[a.source] = a.amount
	}
	return nil
}

func anySender(int) bool { return true }

// eachLink lets change alter each direction from some senders that the fleet does not block, and notes the outcome in the event.
func (st *stage) eachLink(sends func(u int) bool, change func(u, v int)) {
	for u, row := range st.links {
		if !sends(u) {
			continue
		}
		st.visits += len(row)
		for v, was := range row {
			if u == v || was.Blocked {
				continue
			}
			wasCut := st.cut[u][v]
			change(u, v)
			now, isCut := row[v], st.cut[u][v]
			st.changed = st.changed || now != was || isCut != wasCut
			if isCut == wasCut && (isCut || now == was) {
				continue
			}
			if isCut {
				now = model.Link{Blocked: true}
			}
			st.event.Links = append(st.event.Links, model.LinkChange{From: st.Fleet.Devices[u].Name, To: st.Fleet.Devices[v].Name, Link: now})
		}
	}
}

func (st *stage) changeLinks(a action) error {
	from, to := make([]bool, len(st.links)), make([]bool, len(st.links))
	for _, u := range a.devices {
		for _, v := range a.to {
			if from[u], to[v] = true, true; a.change.blocked && !a.change.to.Blocked && !st.Fleet.Talks(u, v) {
				return fmt.Errorf("the network itself blocks %s and %s, and an event can mend only what an event cut; open the link under network, and cut it with an event",
					quote(st.Fleet.Devices[u].Name), quote(st.Fleet.Devices[v].Name))
			}
		}
	}
	values := a.change
	values.blocked = false
	st.eachLink(func(u int) bool { return from[u] || to[u] }, func(u, v int) {
		out, back := from[u] && to[v], from[v] && to[u]
		if out || back && a.between {
			values.apply(&st.links[u][v], nil)
		}
		if a.change.blocked && (out || back) {
			st.cut[u][v] = a.change.to.Blocked
		}
	})
	return nil
}

// setCores stores the action's amount for each of its devices, and returns the same by name.
func (st *stage) setCores(a action, cores []float64) map[string]float64 {
	byName := map[string]float64{}
	for _, d := range a.devices {
		st.changed = st.changed || cores[d] != a.amount
		cores[d], byName[st.Fleet.Devices[d].Name] = a.amount, a.amount
	}
	return byName
}

func (st *stage) checkCaps(a action) error {
	least, _ := deviceCPU.parse(deviceCPU.min)
	most, _ := deviceCPU.parse(deviceCPU.max)
	for _, i := range a.devices {
		d := st.Fleet.Devices[i]
		if d.CPU = a.amount; min(d.CPU, d.Cap()) < least {
			return fmt.Errorf("%s would have %v of a core of the host, and Storm needs %v; raise the event's cpu", quote(d.Name), min(d.CPU, d.Cap()), least)
		} else if d.CPU > most {
			return fmt.Errorf("%s would have %v cores, and the most is %v; lower the event's cpu", quote(d.Name), d.CPU, most)
		}
	}
	return nil
}

func (st *stage) stopOrStart(a action) (err error) {
	stops := a.kind == stopAction
	for _, d := range a.devices {
		name := st.Fleet.Devices[d].Name
		service := slices.IndexFunc(st.Fleet.Services, func(s model.Service) bool { return s.At == name })
		switch {
		case stops && service >= 0:
			err = fmt.Errorf("%s holds the service %s, which cannot be restarted; move the service, or cut the device off with partition",
				quote(name), quote(st.Fleet.Services[service].Name))
		case stops && st.down[d]:
			err = fmt.Errorf("%s is already stopped after %v; start it in between, or leave it out", quote(name), a.after)
		case !stops && !st.down[d]:
			err = fmt.Errorf("%s is running after %v, so it cannot start; stop it in an earlier event, or leave it out", quote(name), a.after)
		case stops:
			st.event.Stop = append(st.event.Stop, name)
		default:
			st.event.Start = append(st.event.Start, name)
		}
		st.down[d], st.changed = stops, true
	}
	return err
}

// breaksSomething reports whether an event stops a device or cuts a link.
func breaksSomething(e model.Event) bool {
	return len(e.Stop) > 0 || slices.ContainsFunc(e.Links, func(c model.LinkChange) bool { return c.Link.Blocked })
}
