package anneal

// A site is a part of an operator beside which a check runs.
type site struct {
	operator int
	Part
	need   Resources // of checking a share of 1
	weight float64   // what checking a share of 1 adds to DQ
}

// fill runs the site's check in what is free, and returns what that adds to DQ.
func (c *site) fill(free *Resources) float64 {
	share := max(0, min(c.Share, free.holds(c.need)))
	*free = free.plus(-share, c.need)
	return share * c.weight
}

// checkedOn returns what device u adds to DQ when all checks run at their sources.
func (s *state) checkedOn(u int) float64 {
	free, checked := s.free[u], 0.0
	for k := range s.sites[u] {
		checked += s.sites[u][k].fill(&free)
	}
	return checked
}

// qualityAnywhere returns DQ when each check runs at its source or on its children,
// whichever checks more. If used is not nil, the chosen sites are appended to it.
func (s *state) qualityAnywhere(used *[]site) float64 {
	copy(s.left, s.free)
	s.work += len(s.free) / 8
	dq := 0.0
	for _, c := range s.Checks {
		hosts := []int{c.Source}
		if len(c.Children) > 0 && s.try(c, c.Children)*(1-noise) > s.try(c, hosts) {
			hosts = c.Children
		}
		dq += s.run(c, hosts, used)
	}
	return dq
}

// try returns what run would, and uses nothing up.
func (s *state) try(c Check, hosts []int) float64 {
	s.oldLeft = s.oldLeft[:0]
	for _, i := range hosts {
		for _, p := range s.plan[i] {
			s.oldLeft = append(s.oldLeft, oldDevice{device: p.Device, free: s.left[p.Device]})
		}
	}
	checked := s.run(c, hosts, nil)
	for _, old := range s.oldLeft {
		s.left[old.device] = old.free
	}
	return checked
}

// run runs a check beside every part of the hosts, and returns what it adds to DQ.
func (s *state) run(c Check, hosts []int, used *[]site) float64 {
	checked := 0.0
	for _, i := range hosts {
		for _, p := range s.plan[i] {
			at := site{i, p, c.Need, c.Weight / float64(len(hosts))}
			checked += at.fill(&s.left[p.Device])
			if used != nil {
				*used = append(*used, at)
			}
		}
		s.work += 3 * len(s.plan[i])
	}
	return checked
}
