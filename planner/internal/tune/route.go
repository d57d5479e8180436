package tune

import (
	"cmp"
	"math"
	"slices"

	"fogstorm/planner/internal/slicex"
	"fogstorm/planner/model"
)

// crumb is a share of an operator that is too small for a route of its own. It can only come from rounding.
const crumb = 1e-8

// A way is the share of a sender's tuples that goes to one of an operator's parts.
type way struct {
	part  int
	share float64
}

// A sender is a device that sends tuples to an operator, or readings to a source.
type sender struct {
	device int
	share  float64 // of all that the operator gets
	ways   []way
	// tied is another sender that can have the same keys, and so must have the same ways, or else its own position.
	tied int
}

// A router works out the routes of plans.
type router struct {
	*Problem
	effort   int        // pairs of a sender and a part looked at so far, which is what takes the time
	senders  [][]sender // by operator
	senderAt [][]int32  // by operator and device: a position in senders, which counts only if that sender is the device
	// luck is, by operator and part, the variance that hashing few keys gives to the part's share.
	luck [][]float64
	// toDeal is an operator whose few keys must be dealt out by name instead of following its routes, or -1.
	toDeal int

	// These are scratch.
	left, lacks []float64
	pairs       []pair
	partAt      []int   // by device
	labels      [][]int // by operator and part
	homes       []int   // by device or site
}

type pair struct {
	sender, part int
	distance     float64
}

func newRouter(p *Problem) *router {
	n, m := len(p.Devices), len(p.Operators)
	r := &router{Problem: p, senders: make([][]sender, m), labels: make([][]int, m), partAt: make([]int, n), homes: make([]int, n)}
	r.luck = make([][]float64, m)
	for range m {
		r.senderAt = append(r.senderAt, make([]int32, n))
	}
	return r
}

// ways returns where the tuples for operator j go from one of its senders.
func (r *router) ways(j, device int) []way { return r.senders[j][r.senderAt[j][device]].ways }

// pooled reports whether every sender of bolt j follows its shares.
func (p *Problem) pooled(plan *Plan, j int) bool {
	return p.SharesOnly || plan.Pooled[j] || len(plan.Parts[j]) == 1 || p.keysFromAnywhere(plan, j)
}

// keysFromAnywhere reports whether any sender of bolt j may have any of its keys. Under failover that is so once a bolt before it
// serves another device's spouts. That bolt gets standbys, and a standby may come to send any key.
func (p *Problem) keysFromAnywhere(plan *Plan, j int) bool {
	return p.Operators[j].Scope == model.FleetScope || slices.ContainsFunc(p.Operators[j].Before, func(i int) bool {
		away := func(part Part) bool { return math.Abs(part.Share-p.Operators[i].AtHome[part.Device]) > crumb }
		return slices.ContainsFunc(plan.Parts[i], away) || len(plan.Parts[i]) > 1 && (plan.Pooled[i] || !p.Operators[i].keepsToDevice())
	})
}

// keepsToDevice reports whether each device can keep its own tuples of the operator, as no key arises on two.
func (o *Operator) keepsToDevice() bool { return o.Scope == "" || o.Scope == model.DeviceScope }

func (r *router) route(plan Plan) {
	r.toDeal = -1
	for j, parts := range plan.Parts {
		op, senders := &r.Operators[j], r.findSenders(plan, j)
		for l, p := range parts {
			r.partAt[p.Device] = l
		}
		r.luck[j] = slices.Grow(r.luck[j][:0], len(parts))[:len(parts)]
		clear(r.luck[j])
		switch {
		case op.isSource():
			for s := range senders {
				senders[s].ways = append(senders[s].ways, way{r.partAt[plan.Spouts[j][s]], 1})
			}
		case r.pooled(&plan, j):
			for s := range senders {
				for l, p := range parts {
					senders[s].ways = append(senders[s].ways, way{l, p.Share})
				}
			}
		default:
			if op.Scope != "" {
				r.tieSenders(plan, j)
			}
			r.nearestFirst(senders, parts)
			if op.KeyShares != nil && !r.hashKeys(j) && r.toDeal < 0 {
				r.toDeal = j
			}
		}
	}
}

// hashKeys works out the luck of an operator with few keys, and reports whether its routes may split them by their hash. Dealing them
// out by name leaves nothing to luck, but takes no notice of where they arise. So it is better only if all arise in one place.
// It is also the only way for a route that would have to split a single key.
func (r *router) hashKeys(j int) bool {
	op, senders := &r.Operators[j], r.senders[j]
	r.sumByLeader(senders)
	keys, allHomes, splits := float64(len(op.KeyShares)), 0.0, false
	for s, from := range senders {
		if from.tied != s {
			continue
		}
		homes := r.Devices[from.device].Count
		if op.Scope == model.SiteScope {
			homes = r.Sites[r.Devices[from.device].Site].Count
		}
		allHomes += homes
		if len(from.ways) == 1 {
			continue
		}
		if math.Round(r.left[s]*keys/homes) < 2 {
			return false
		}
		splits = true
		// Each key is a draw of its own. All homes of a folded device must bear the same luck.
		weight := slicex.Sum(op.KeyShares, func(share float64) float64 { return share * share })
		for _, w := range from.ways {
			r.luck[j][w.part] += homes * r.left[s] * weight * w.share * (1 - w.share)
		}
	}
	return !splits || allHomes > 1
}

// unlucky returns the share of operator j that its k-th part should be ready for: one standard deviation above the planned one.
func (r *router) unlucky(j, k int, planned Part) Part {
	planned.Share += math.Sqrt(r.luck[j][k])
	return planned
}

// sumByLeader sets r.left to the share of all senders that follow each leader.
func (r *router) sumByLeader(senders []sender) {
	r.left = slices.Grow(r.left[:0], len(senders))[:len(senders)]
	clear(r.left)
	for s := range senders {
		r.left[leader(senders, s)] += senders[s].share
	}
}

// findSenders lists the senders of operator j, without their ways. A source's are in the order of its Sensors.
func (r *router) findSenders(plan Plan, j int) []sender {
	op, senders := &r.Operators[j], r.senders[j][:0]
	add := func(parts []Part, weight float64) {
		for _, p := range parts {
			s := int(r.senderAt[j][p.Device])
			if s >= len(senders) || senders[s].device != p.Device {
				s = len(senders)
				r.senderAt[j][p.Device] = int32(s)
				senders = slices.Grow(senders, 1)[:s+1]
				senders[s] = sender{device: p.Device, ways: senders[s].ways[:0], tied: s}
			}
			senders[s].share += weight * p.Share
		}
	}
	add(op.Sensors, 1)
	for _, i := range op.Parents {
		add(plan.Parts[i], r.ShareFrom(i, j))
	}
	r.senders[j] = senders
	return senders
}

// ShareFrom returns the share of operator j's tuples that come from its parent i.
func (p *Problem) ShareFrom(i, j int) float64 {
	parent, op := &p.Operators[i], &p.Operators[j]
	if len(op.Parents) == 1 || op.Rate == 0 {
		return 1 / float64(len(op.Parents))
	}
	return parent.Rate * parent.Selectivity * parent.Takes[slices.Index(parent.Children, j)] / op.forwardRate()
}

// leader returns the sender whose ways sender s follows.
func leader(senders []sender, s int) int {
	for senders[s].tied != s {
		senders[s].tied = senders[senders[s].tied].tied
		s = senders[s].tied
	}
	return s
}

// tieSenders ties those senders of keyed operator j that tuples from one device, or one site, can reach. It goes back
// from j to the sensors, and labels each part on the way with one of the senders that it leads to.
func (r *router) tieSenders(plan Plan, j int) {
	const none = -1
	senders := r.senders[j]
	join := func(label *int, s int) {
		if *label == none {
			*label = s
		} else if s != none {
			senders[leader(senders, s)].tied = leader(senders, *label)
		}
	}
	for u := range r.homes {
		r.homes[u] = none
	}
	for i := j - 1; i >= 0; i-- {
		r.labels[i] = r.labels[i][:0]
		for _, p := range plan.Parts[i] {
			label := none
			for _, child := range r.Operators[i].Children {
				if child == j {
					join(&label, int(r.senderAt[j][p.Device]))
				}
				for k := 0; child < j && k < len(r.ways(child, p.Device)); k++ {
					join(&label, r.labels[child][r.ways(child, p.Device)[k].part])
				}
			}
			r.labels[i] = append(r.labels[i], label)
		}
		for _, sensor := range r.senders[i][:len(r.Operators[i].Sensors)] {
			home := sensor.device
			if r.Operators[j].Scope == model.SiteScope {
				home = r.Devices[home].Site
			}
			join(&r.homes[home], r.labels[i][sensor.ways[0].part])
		}
		r.effort += len(plan.Parts[i]) / 4
	}
}

// nearestFirst gives the senders ways that bring each part its share. The nearest pair of a sender and a part is served first.
func (r *router) nearestFirst(senders []sender, parts []Part) {
	r.sumByLeader(senders)
	r.lacks = r.lacks[:0]
	for _, p := range parts {
		r.lacks = append(r.lacks, p.Share)
	}
	serve := func(s, l int) {
		if share := min(r.left[s], r.lacks[l]); share > crumb {
			senders[s].ways = append(senders[s].ways, way{l, share})
			r.left[s] -= share
			r.lacks[l] -= share
		}
	}
	// Most tuples stay where they are. Serving those first leaves few pairs to sort.
	for s, from := range senders {
		l := r.partAt[from.device]
		if l < len(parts) && parts[l].Device == from.device && from.tied == s && r.left[s] == from.share {
			serve(s, l)
		}
	}
	for _, p := range r.openPairs(senders, parts) {
		serve(p.sender, p.part)
	}
	for s := range senders {
		if senders[s].tied == s {
			r.complete(&senders[s], parts)
		}
	}
	for s := range senders {
		if first := leader(senders, s); first != s {
			senders[s].ways = append(senders[s].ways, senders[first].ways...)
		}
	}
}

// openPairs returns the pairs of a leader with tuples left and a part that lacks some, the nearest first.
// The distance is the mean over all who follow the leader.
func (r *router) openPairs(senders []sender, parts []Part) []pair {
	pairs := r.pairs[:0]
	for l, to := range parts {
		if r.lacks[l] <= crumb {
			continue
		}
		first := len(pairs)
		for s := range senders {
			pairs = append(pairs, pair{sender: s, part: l})
		}
		for s, from := range senders {
			if lead := leader(senders, s); r.left[lead] > crumb && from.share > 0 {
				weight := min(1, from.share/r.left[lead])
				pairs[first+lead].distance += weight * r.distance(from.device, to.Device)
			}
		}
		open := slices.DeleteFunc(pairs[first:], func(p pair) bool { return r.left[p.sender] <= crumb })
		pairs = pairs[:first+len(open)]
	}
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), a.sender-b.sender, a.part-b.part)
	})
	r.pairs = pairs
	r.effort += len(pairs) / 2
	return pairs
}

// complete turns a sender's ways into shares of its own tuples. One that has next to no tuples sends them to the nearest part.
func (r *router) complete(s *sender, parts []Part) {
	if len(s.ways) == 0 {
		nearest, least := 0, math.Inf(1)
		for l, p := range parts {
			if d := r.distance(s.device, p.Device); d < least {
				nearest, least = l, d
			}
		}
		s.ways = append(s.ways, way{nearest, 1})
	}
	total := 0.0
	for _, w := range s.ways {
		total += w.share
	}
	for k := range s.ways {
		s.ways[k].share /= total
	}
}
