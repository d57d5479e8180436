package testbed

import (
	"context"
	"time"

	"fogstorm/fogify"
	"fogstorm/fogify/shaper"
)

// startTraces replays the links' traces until the fleet is next shaped. Their
// first samples fall at a time on the first host's monotonic clock, which may be past or still to come.
func (b *bed) startTraces(ctx context.Context, at time.Duration) error {
	if len(fogify.Traces(b.fleet)) == 0 {
		return nil
	}
	return b.eachHost(func(_ int, h *host) error { return h.shaper.agent.Shaper().StartTraces(ctx, at+h.clock.Ahead) })
}

// changeLinks changes some links until the fleet is next shaped, and drops no packet that is on its way.
func (b *bed) changeLinks(ctx context.Context, changes []shaper.Change) error {
	return b.eachHost(func(_ int, h *host) error { return h.shaper.agent.Shaper().Change(ctx, changes) })
}
