package tune

// A Return is a stream that leads back to an operator, round a loop.
type Return struct {
	From int
	Rate float64 // tuples each millisecond
}

// forwardRate returns the tuples each millisecond that come from an operator's parents.
func (o *Operator) forwardRate() float64 {
	rate := o.Rate
	for _, r := range o.Returns {
		rate -= r.Rate
	}
	return rate
}

// loadReturns charges links and devices for the tuples that come back to operator j. A device
// that also has one of its parents sends them by its route, and any other by the shares.
func (e *estimator) loadReturns(plan Plan, j int) {
	for _, r := range e.Operators[j].Returns {
		for _, from := range plan.Parts[r.From] {
			send := func(to Part, share float64) {
				e.loads.send(from.Device, to.Device, r.Rate*from.Share*share, e.Operators[r.From].Bytes)
			}
			if s := int(e.senderAt[j][from.Device]); s < len(e.senders[j]) && e.senders[j][s].device == from.Device {
				for _, w := range e.senders[j][s].ways {
					send(plan.Parts[j][w.part], w.share)
				}
				continue
			}
			for _, to := range plan.Parts[j] {
				send(to, to.Share)
			}
		}
	}
}

// crossings returns how often a reading takes the hop from operator i to its child j. Within
// a loop, each further lap takes it again, and comes back over a link that is taken to be as long.
func (p *Problem) crossings(i, j int) float64 {
	if loop := p.Operators[i].Loop; loop == 0 || p.Operators[j].Loop != loop {
		return 1
	}
	return 1 + 2*p.Operators[i].Repeats
}
