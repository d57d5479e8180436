package testbed

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/planner/model"
	"fogstorm/reports"
	"fogstorm/testbed/agent"
)

const (
	probeTime = 5 * time.Second // for which a pair is probed, if minProbes fit and maxProbes do not
	probeRate = 2000            // a second, over all pairs: more would load the host
	minProbes = 15
	maxProbes = 250
)

// checkLinks measures every pair's round trip. Both directions of a pair get
// the same figure, since a round trip crosses both.
func (b *bed) checkLinks(ctx context.Context) ([]reports.Link, error) {
	n := len(b.devices)
	links := make([]reports.Link, n*n)
	spacing := time.Duration(n*(n-1)/2) * time.Second / probeRate
	var group errgroup.Group
	turn := 0
	for u := range n {
		for v := u + 1; v < n; v++ {
			turn++
			wait := time.Duration(turn) * time.Second / probeRate // so that the pairs' probes do not come at once
			group.Go(func() (err error) {
				if err := sleep(ctx, wait); err != nil {
					return err
				}
				there, err := b.checkPair(ctx, u, v, spacing)
				back := there
				back.From, back.To = there.To, there.From
				links[u*n+v], links[v*n+u] = there, back
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(links, func(l reports.Link) bool { return l.From == "" }), nil
}

// checkPair returns the zero Link for a pair that is declared to lose nearly every probe.
func (b *bed) checkPair(ctx context.Context, u, v int, spacing time.Duration) (reports.Link, error) {
	there, back := b.fleet.Links[u][v], b.fleet.Links[v][u]
	if (1-there.Loss)*(1-back.Loss) < 0.1 {
		return reports.Link{}, nil
	}
	transfer := there.Transfer(agent.ProbeSize) + back.Transfer(agent.ProbeSize)
	declared, jitter := there.Delay+back.Delay+transfer, there.Jitter+back.Jitter
	// A probe that came sooner could be held up behind the one before it.
	interval := max(spacing, 10*time.Millisecond, 2*jitter+transfer)
	echoes, err := b.probe(ctx, u, agent.Probe{
		Peer: b.devices[v].Addr, Count: min(max(minProbes, int(probeTime/interval)), maxProbes), Interval: interval, Patience: declared + jitter + 500*time.Millisecond,
	})
	link := reports.Link{
		From: b.fleet.Devices[u].Name, To: b.fleet.Devices[v].Name,
		Declared: model.Millis(declared), Jitter: model.Millis(jitter), Measured: reports.Unknown, Probes: len(echoes),
	}
	var trips []time.Duration
	for _, e := range echoes {
		trips = append(trips, e.RoundTrip())
	}
	if slices.Sort(trips); len(trips) > 0 {
		link.Measured = reports.Figure(model.Millis(trips[len(trips)/2]))
	}
	return link, err
}

func (b *bed) probe(ctx context.Context, from int, p agent.Probe) ([]agent.Echo, error) {
	return agent.Call[[]agent.Echo](ctx, b.devices[from].agent, "Device.Probe", p)
}
