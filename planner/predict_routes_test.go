package planner

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
)

// A plant is a fleet of sites with a cloud, a job whose sensors are at all of their gateways, and a plan.
type plant struct {
	fleet model.Fleet
	job   model.Job
	plan  model.Plan
}

// newPlant has the gateways gw0, gw1, ... in the sites s0, s1, ..., each with 20 readings of 100 bytes a second.
// A LAN takes 1 ms and any other link 20 ms. The job goes from in through mid to out, and all of it stays on the gateways.
func newPlant(sites, each int) *plant {
	p, at := &plant{}, on{}
	for s := range sites {
		p.fleet.Sites = append(p.fleet.Sites, model.Site{Name: fmt.Sprint("s", s)})
		for u := s * each; u < (s+1)*each; u++ {
			p.fleet.Devices = append(p.fleet.Devices, model.Device{Name: fmt.Sprint("gw", u), CPU: 1, Site: fmt.Sprint("s", s)})
			at[fmt.Sprint("gw", u)] = 1 / float64(sites*each)
		}
	}
	p.fleet.Devices = append(p.fleet.Devices, model.Device{Name: "cloud", CPU: 4})
	for u := range p.fleet.Devices {
		links := slices.Repeat([]model.Link{{Delay: 20 * time.Millisecond}}, len(p.fleet.Devices))
		for v := u / each * each; v < min((u/each+1)*each, len(links)); v++ {
			links[v].Delay = time.Millisecond
		}
		links[u] = model.Link{}
		p.fleet.Links = append(p.fleet.Links, links)
	}
	p.job.Operators = []model.Operator{
		{Name: "in", At: at, Rate: float64(20 * sites * each), Batch: 1, Size: 100, Selectivity: 1},
		{Name: "mid", Inputs: []string{"in"}, Selectivity: 1},
		{Name: "out", Inputs: []string{"mid"}, Selectivity: 1},
	}
	p.plan = model.Plan{Shares: model.Shares{"in": at}, Routes: map[string]model.Route{"mid": {Local: true}, "out": {Local: true}}}
	p.plan.Shares = p.job.Totals(p.plan)
	return p
}

func (p *plant) operator(name string) *model.Operator { return &p.job.Operators[p.job.Index(name)] }

// route gives an operator a table, and works out anew the shares of all that have a route.
func (p *plant) route(operator string, from map[string]on) {
	p.plan.Routes[operator] = model.Route{From: from}
	p.total()
}

// move puts all of an operator on one device.
func (p *plant) move(operator, device string) {
	delete(p.plan.Routes, operator)
	p.plan.Shares[operator] = on{device: 1}
	p.total()
}

func (p *plant) total() {
	for operator := range p.plan.Routes {
		delete(p.plan.Shares, operator)
	}
	p.plan.Shares = p.job.Totals(p.plan)
}

func (p *plant) block(a, b string) { p.fleet.Links[p.fleet.Index(a)][p.fleet.Index(b)].Blocked = true }

func (p *plant) predict(t testing.TB) Prediction {
	t.Helper()
	got, err := Predict(p.fleet, p.job, p.plan, PredictOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// toFirst is the route from both gateways of each of two sites to the first of them.
var toFirst = map[string]on{"gw0": {"gw0": 1}, "gw1": {"gw0": 1}, "gw2": {"gw2": 1}, "gw3": {"gw2": 1}}

// withinSites is the route that spreads each of two sites' tuples over its two gateways.
var withinSites = map[string]on{
	"gw0": {"gw0": 0.5, "gw1": 0.5}, "gw1": {"gw0": 0.5, "gw1": 0.5}, "gw2": {"gw2": 0.5, "gw3": 0.5}, "gw3": {"gw2": 0.5, "gw3": 0.5},
}

func wantAbout[N ~float64](t *testing.T, what string, got N, want, share float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= share*want) || math.IsInf(want, 0) {
		t.Errorf("%s = %.6g, want %.6g within %.0f%%", what, got, want, 100*share)
	}
}

func wantSaturated(t *testing.T, got Prediction, want string) {
	t.Helper()
	if len(got.Saturated) == 0 || !strings.HasPrefix(got.Saturated[0], want) || !math.IsInf(got.P50, 1) {
		t.Errorf("saturated %q with a median of %v, want %q", got.Saturated, got.P50, want)
	}
}

// The bits of a tuple of 100 bytes in a packet of its own, and of TCP's acknowledgement of that.
const tupleBits, ackBits = 8 * (100 + 62 + 52), 8 * 52

func TestPredictFollowsRoutes(t *testing.T) {
	keyed := func(p *plant, operators ...string) {
		for _, name := range operators {
			p.operator(name).Key, p.operator(name).KeyScope = []string{model.SensorField}, model.SiteScope
		}
	}
	for name, c := range map[string]struct {
		change    func(*plant)
		p25, p75  float64 // ms on links
		hops, far float64 // tuples a second over any link, and between sites
	}{
		"local":          {func(*plant) {}, 0, 0, 0, 0},
		"to a neighbour": {func(p *plant) { p.route("mid", toFirst) }, 0, 1, 40, 0},
		"by key":         {func(p *plant) { keyed(p, "mid"); p.route("mid", withinSites) }, 0, 1, 40, 0},
		"a key stays where an equal row has put it": {func(p *plant) {
			keyed(p, "mid", "out")
			p.route("mid", withinSites)
			p.route("out", withinSites)
		}, 0, 1, 40, 0},
		"a part to the cloud": {func(p *plant) {
			p.route("out", map[string]on{"gw0": {"cloud": 1}, "gw1": {"gw1": 0.5, "cloud": 0.5}, "gw2": {"gw2": 1}, "gw3": {"gw3": 1}})
		}, 0, 20, 30, 30},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlant(2, 2)
			c.change(p)
			got := p.predict(t)
			wantWithin(t, "p25", got.Percentile(0.25), c.p25, 0.6)
			wantWithin(t, "p75", got.Percentile(0.75), c.p75, 0.6+min(c.p75, 1)*hopAtMost)
			wantAbout(t, "traffic", got.Traffic, c.hops*(tupleBits+ackBits), 1e-9)
			wantAbout(t, "traffic between sites", got.WAN, c.far*(tupleBits+ackBits), 1e-9)
		})
	}
}

func TestPredictSendsTicksOnlyAlongRoutes(t *testing.T) {
	p := newPlant(2, 2)
	mid := p.operator("mid")
	mid.Task = model.Task{Kind: model.Aggregate, Window: model.Window{Time: time.Second}}
	mid.Key, mid.KeyScope, mid.Selectivity = []string{model.SensorField}, model.SiteScope, 4.0/80
	p.route("mid", toFirst)
	p.block("gw1", "gw2")
	got := p.predict(t)
	wantWithin(t, "the median from a window's end", got.P50, 1, 1+hopAtMost)
	wantAbout(t, "traffic between sites", got.WAN, 0, 0)
}

func TestPredictSparesGatewaysWhoseSensorsAreReadElsewhere(t *testing.T) {
	p := newPlant(2, 2)
	p.fleet.Devices[1].Memory, p.operator("mid").Memory = 32*model.MiB, 100*model.MiB
	p.route("in", toFirst)
	got := p.predict(t)
	if got.Cores["gw1"] != 0 || got.Cores["gw0"] < 0.02 {
		t.Errorf("cores %v, want a worker's on gw0 and none on gw1", got.Cores)
	}
	wantWithin(t, "p75", got.Percentile(0.75), 1, hopAtMost)
	wantAbout(t, "traffic", got.Traffic, 40*(8*(100+28+52)+ackBits), 1e-9)
}

func TestPredictSharesADeviceAmongInstances(t *testing.T) {
	for name, c := range map[string]struct {
		work, wait time.Duration
		instances  int
		saturated  string
	}{
		"one thread":        {20 * time.Millisecond, 0, 1, "mid on cloud needs 160% of its one thread"},
		"two threads":       {20 * time.Millisecond, 0, 2, ""},
		"too few that wait": {0, 100 * time.Millisecond, 4, "mid on cloud needs 200% of its one thread"},
		"more than cores":   {0, 100 * time.Millisecond, 40, ""},
		"too few cores":     {60 * time.Millisecond, 0, 16, "device cloud needs 121% of its CPU"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlant(2, 2)
			p.operator("mid").Work, p.operator("mid").Wait = c.work, c.wait
			p.move("mid", "cloud")
			p.plan.Instances = map[string]map[string]int{"mid": {"cloud": c.instances}}
			got := p.predict(t)
			wantAbout(t, "traffic between sites", got.WAN, 80*(tupleBits+ackBits), 1e-9)
			if c.saturated != "" {
				wantSaturated(t, got, c.saturated)
			} else {
				wantWithin(t, "p10", got.Percentile(0.1), 20+model.Millis(c.work+c.wait), 1+hopAtMost)
			}
		})
	}
}

func TestPredictKeepsAcksWithTheSpoutsOwnAckers(t *testing.T) {
	p := newPlant(2, 2)
	p.job.Acking, p.plan.Ackers = true, []string{"gw0", "gw1", "gw2", "gw3"}
	p.block("gw0", "gw2")
	wantAbout(t, "traffic of a local job", p.predict(t).Traffic, 0, 0)

	// Each tuple carries an anchor to the cloud, and one ack of 33 bytes comes back.
	p.move("out", "cloud")
	got := p.predict(t)
	wantAbout(t, "a site's uplink", got.Sites[0].Up, 40*(tupleBits+8*16+ackBits), 0.02)
	wantAbout(t, "a site's downlink", got.Sites[0].Down, 40*(8*(33+52)+ackBits), 0.02)

	p.plan.Ackers = []string{"gw0", "gw1", "gw3"} // The spout on gw2 is now tracked by all.
	err := Runnable(p.fleet, p.job, p.plan)
	if !errors.Is(err, ErrBlocked) || !strings.Contains(err.Error(), "gw2 cannot reach the acker on gw0") {
		t.Errorf("error %v, want that gw2 needs gw0", err)
	}
}

func TestPredictBlocksAThreadForItsRoundTrips(t *testing.T) {
	p := newPlant(2, 2)
	p.fleet.Services = []model.Service{{Name: "db", At: "cloud"}}
	p.operator("mid").Uses, p.operator("mid").Wait = map[string]float64{"db": 1}, 2*time.Millisecond
	got := p.predict(t)
	wantWithin(t, "the median", got.P50, 42, 1.2)
	wantAbout(t, "load", got.Load, 20*0.0424, 0.01)
	wantAbout(t, "traffic between sites", got.WAN, 80*2*8*(100+52), 1e-9)

	p.operator("mid").Uses["db"] = 2
	wantSaturated(t, p.predict(t), "mid on gw0 needs 165% of its one thread") // 20 × (2 × 40.2 + 2.1 + 0.2) ms

	p.block("gw3", "cloud")
	if err := Runnable(p.fleet, p.job, p.plan); !errors.Is(err, ErrBlocked) || !strings.Contains(err.Error(), "gw3 cannot reach db on cloud") {
		t.Errorf("error %v, want that gw3 needs the service", err)
	}
	p.fleet.Links[3][4].Blocked = false
	p.move("mid", "cloud")
	wantWithin(t, "the median beside the service", p.predict(t).P50, 22, 1.5+hopAtMost)
}

func TestPredictSeesRoundTripsThatAQueueMakesTooLong(t *testing.T) {
	p := newPlant(1, 1)
	p.fleet.Services = []model.Service{{Name: "db", At: "cloud"}}
	p.operator("mid").Uses = map[string]float64{"db": 1}
	// Another sink's tuples fill three quarters of the uplink, and each keeps it for 750 ms.
	p.job.Operators = append(p.job.Operators,
		model.Operator{Name: "camera", At: on{"gw0": 1}, Rate: 1, Batch: 1, Size: 90_000, Selectivity: 1},
		model.Operator{Name: "archive", Inputs: []string{"camera"}, Selectivity: 1})
	p.plan.Shares["camera"], p.plan.Shares["archive"], p.fleet.Sites[0].Uplink = on{"gw0": 1}, on{"cloud": 1}, 1e6
	wantSaturated(t, p.predict(t), "mid on gw0 needs")
}

func TestPredictSharesASitesLinks(t *testing.T) {
	p := newPlant(2, 2)
	p.route("mid", toFirst)
	p.move("out", "cloud")
	p.fleet.Sites[0].Uplink = 1e5
	got := p.predict(t)
	want := []SiteTraffic{{"s0", 40 * tupleBits, 40 * ackBits}, {"s1", 40 * tupleBits, 40 * ackBits}, {"cloud", 80 * ackBits, 80 * tupleBits}}
	same := func(a, b SiteTraffic) bool {
		return a.Site == b.Site && near(float64(a.Up), float64(b.Up)) && near(float64(a.Down), float64(b.Down))
	}
	if !slices.EqualFunc(got.Sites, want, same) {
		t.Errorf("sites %v, want %v", got.Sites, want)
	}
	wantWithin(t, "p25, of the other site", got.Percentile(0.2), 20, 1+hopAtMost)
	wantWithin(t, "p55, with 17 ms on the uplink", got.Percentile(0.55), 37, 1+hopAtMost)

	p.fleet.Sites[0].Uplink = 40 * 8 * 162 / 2 // Full packets add 3.6% of framing.
	got = p.predict(t)
	wantSaturated(t, got, "the uplink of site s0 needs 207% of its bandwidth")
	if !slices.EqualFunc(got.Sites, want, same) {
		t.Errorf("sites of a saturated plan %v, want %v", got.Sites, want)
	}
}

// Two senders with Poisson arrivals fill half of a site's link, which makes it an M/D/1 queue.
func TestPredictQueuesOnASitesLinks(t *testing.T) {
	const service = 25 // ms for a tuple of 10,000 bytes in 7 packets
	const bandwidth = (10_062 + 7*52) * 8 * 1000 / service
	for name, limit := range map[string]func(*plant){
		"uplink": func(p *plant) { p.fleet.Sites[0].Uplink = bandwidth },
		"uplink behind the devices' own": func(p *plant) {
			p.fleet.Sites[0].Uplink, p.fleet.Devices[0].Uplink, p.fleet.Devices[1].Uplink = bandwidth, 1e9, 1e9
		},
		"downlink": func(p *plant) {
			p.fleet.Sites = append(p.fleet.Sites, model.Site{Name: "far", Downlink: bandwidth})
			p.fleet.Devices[2].Site, p.fleet.Devices[2].Downlink = "far", 1e9
		},
	} {
		p := newPlant(1, 2)
		in := p.operator("in")
		in.Rate, in.Size, in.Feed.Arrivals = 20, 10_000, model.PoissonArrivals
		p.move("out", "cloud")
		limit(p)
		wantAbout(t, name, p.predict(t).Mean-20-model.HopMillis, service+service/2.0, 0.08)
	}
}

func TestRunnableRefusesMalformedPlans(t *testing.T) {
	count := func(operator, device string, n int) func(*plant) {
		return func(p *plant) { p.plan.Instances = map[string]map[string]int{operator: {device: n}} }
	}
	row := func(sender string, to on) func(*plant) {
		return func(p *plant) { p.plan.Routes["out"] = model.Route{From: map[string]on{sender: to}} }
	}
	for want, change := range map[string]func(*plant){
		`route for unknown operator "mud"`:     func(p *plant) { p.plan.Routes["mud"] = model.Route{Local: true} },
		`instances of unknown operator "mud"`:  count("mud", "gw0", 2),
		`unknown device "gw7"`:                 count("mid", "gw7", 2),
		`unknown device "gw8"`:                 row("gw8", on{"gw0": 1}),
		`unknown device "gw9"`:                 row("gw0", on{"gw9": 1}),
		"2 on cloud, which has no share":       count("mid", "cloud", 2),
		"has -1 on gw0":                        count("mid", "gw0", -1),
		"from gw0 sum to 0.9, not 1":           row("gw0", on{"gw0": 0.9}),
		"gw0 sends -1 to gw1":                  row("gw0", on{"gw0": 2, "gw1": -1}),
		"sends to cloud, which has no share":   row("gw0", on{"cloud": 1}),
		"is 0.25, and its routes come to 0.43": row("gw0", on{"gw0": 1}),
		"the job does not ack":                 func(p *plant) { p.plan.Ackers = []string{"gw0"} },
		`acker on unknown device "gw9"`:        func(p *plant) { p.job.Acking, p.plan.Ackers = true, []string{"gw9"} },
		"would split a key":                    func(p *plant) { p.operator("mid").Key = []string{"kind"} },
		"sensors on gw0 must be read on one":   func(p *plant) { p.route("in", withinSites) },
		"cannot be moved from gw1":             func(p *plant) { p.operator("in").Own = true; p.route("in", toFirst) },
		"gives it 2 instances": func(p *plant) {
			p.operator("out").Single = true
			p.move("out", "cloud")
			count("out", "cloud", 2)(p)
		},
		"in on gw1 cannot reach mid on gw0":        func(p *plant) { p.route("mid", toFirst); p.block("gw0", "gw1") },
		"the sensor on gw3 cannot reach in on gw2": func(p *plant) { p.route("in", toFirst); p.block("gw2", "gw3") },
	} {
		p := newPlant(2, 2)
		p.block("gw0", "gw3")
		if err := Runnable(p.fleet, p.job, p.plan); err != nil {
			t.Fatal(err)
		}
		change(p)
		_, predicted := Predict(p.fleet, p.job, p.plan, PredictOptions{})
		for _, err := range []error{Runnable(p.fleet, p.job, p.plan), predicted} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error %v, want %q", err, want)
			}
		}
	}
}
