package planner

import (
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/slowtest"
)

// newFactories has sites of four Raspberry Pis on 4G, each with 200 readings a second. The job filters them, and stays on the gateways.
func newFactories(sites int) *plant {
	p := newPlant(sites, 4)
	for i := range p.fleet.Sites {
		p.fleet.Sites[i].Uplink = 5e6
	}
	for u, links := range p.fleet.Links {
		p.fleet.Devices[u].CPU, p.fleet.Devices[u].Speed = 4, 0.2
		for v := range links {
			if !p.fleet.SameSite(u, v) {
				links[v] = model.Link{Delay: 37 * time.Millisecond, Jitter: 4 * time.Millisecond, Loss: 0.001}
			}
		}
	}
	p.fleet.Devices[4*sites] = model.Device{Name: "cloud", CPU: float64(sites)}
	in := *p.operator("in")
	in.Rate, in.Size = float64(800*sites), 400
	p.job.Operators = []model.Operator{
		in,
		{Name: "parse", Inputs: []string{"in"}, Work: 100 * time.Microsecond, Selectivity: 1, Size: 100},
		{Name: "mid", Inputs: []string{"parse"}, Work: 500 * time.Microsecond, Selectivity: 0.05},
		{Name: "out", Inputs: []string{"mid"}, Work: 50 * time.Microsecond, Selectivity: 1, Deliver: "cloud"},
	}
	p.plan.Routes["parse"] = model.Route{Local: true}
	p.total()
	return p
}

// toCloud moves the whole job to the cloud, with instances that are about 60% full.
func (p *plant) toCloud() {
	n := len(p.fleet.Sites)
	p.plan = model.Plan{Shares: p.job.AllOn("cloud"), Instances: map[string]map[string]int{
		"in": {"cloud": 1 + n/100}, "parse": {"cloud": n / 7}, "mid": {"cloud": n * 2 / 3}, "out": {"cloud": 1 + n/100},
	}}
}

// A thousand gateways with Poisson arrivals each have an M/D/1 queue that is 80% full, and takes a second to fill.
func TestPredictFillsTheQueuesOfALargeFleet(t *testing.T) {
	slowtest.SkipUnderRace(t)
	p := newPlant(250, 4)
	p.operator("in").Feed.Arrivals, p.operator("mid").Wait = model.PoissonArrivals, 40*time.Millisecond
	got := p.predict(t)
	wantAbout(t, "the mean", got.Mean, 40+40*0.8/(2*0.2), 0.1)
	if len(got.Doubts) > 0 {
		t.Errorf("doubts %q, want none", got.Doubts)
	}
}

// A thread in the cloud takes the readings of 400 gateways, which may be steady. Its queue is M/D/1 only if they are not.
func TestPredictFillsAQueueThatALargeFleetShares(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for _, load := range []float64{0.8, 0.95} {
		p, work := newPlant(100, 4), 10*load
		p.move("out", "cloud")
		p.operator("in").Rate, p.operator("out").Work = 100, millis(work)
		steady := p.predict(t)
		p.operator("in").Feed.Arrivals = model.PoissonArrivals
		wantAbout(t, "the mean of random arrivals", p.predict(t).Mean, 21+work+work*load/(2*(1-load)), 0.08)

		p.operator("in").Feed.Arrivals = model.SteadyArrivals
		for i := range p.fleet.Sites { // No two are alike now, so all are followed.
			p.fleet.Sites[i].Uplink = model.BitRate(1e10 + 1e6*i)
		}
		wantAbout(t, "the mean of steady arrivals", steady.Mean, predictionOfPlan(t, p.fleet, p.job, p.plan, 50_000).Mean, 0.08)
	}
}

func TestPredictGivesASampleOfSitesTheFiguresOfAll(t *testing.T) {
	slowtest.SkipUnderRace(t)
	for name, change := range map[string]func(*plant){
		"a full thread in the cloud": func(p *plant) {
			p.move("out", "cloud")
			p.operator("out").Work = 250 * time.Microsecond
		},
		"a full downlink and acks": func(p *plant) {
			p.move("out", "cloud")
			p.job.Acking, p.plan.Ackers, p.fleet.Devices[160].Downlink = true, p.fleet.Names()[:160], 9e6
		},
		"a full quota, and a link beyond": func(p *plant) {
			p.move("mid", "cloud")
			p.operator("mid").Work, p.fleet.Devices[160].CPU, p.operator("out").Deliver = 60*time.Microsecond, 0.5, "gw0"
			p.fleet.Devices[0].Site, p.fleet.Links[160][0].Jitter = "", 5*time.Millisecond
			at := p.operator("in").At
			at["gw1"] += at["gw0"]
			delete(at, "gw0")
		},
		"a few sites that are far": func(p *plant) {
			p.move("out", "cloud")
			for u := range 12 {
				p.fleet.Links[u][160].Delay = 100 * time.Millisecond
			}
		},
		"round trips": func(p *plant) {
			p.fleet.Services, p.operator("mid").Uses = []model.Service{{Name: "db", At: "cloud"}}, map[string]float64{"db": 0.5}
			p.move("out", "cloud")
		},
		"one gateway serves all": func(p *plant) { p.move("out", "gw5"); p.operator("out").Work = 200 * time.Microsecond },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlant(40, 4)
			p.operator("in").Feed.Arrivals = model.PoissonArrivals
			change(p)
			sample := p.predict(t)
			for i := range p.fleet.Sites { // No two are alike now, so all are followed.
				p.fleet.Sites[i].Uplink = model.BitRate(1e10 + 1e6*i)
			}
			all := p.predict(t)
			wantAbout(t, "the mean", sample.Mean, all.Mean, 0.03)
			wantAbout(t, "p90", sample.Percentile(0.9), all.Percentile(0.9), 0.08)
			wantAbout(t, "traffic between sites", sample.WAN, float64(all.WAN), 0.04)
			wantAbout(t, "the cloud's cores", sample.Cores["cloud"], all.Cores["cloud"], 0.06)
			wantAbout(t, "all devices' time", sample.DeviceTime, all.DeviceTime, 0.03)
		})
	}
}

// The cloud has the CPU for its tuples' work, and not for waking its threads too.
func TestPredictSeesInASampleThatASharedDeviceFallsBehind(t *testing.T) {
	p := newPlant(40, 4)
	p.move("mid", "cloud")
	p.operator("in").Feed.Arrivals, p.operator("mid").Work, p.fleet.Devices[160].CPU = model.PoissonArrivals, 60*time.Microsecond, 0.3
	wantSaturated(t, p.predict(t), "device cloud needs")
}

func BenchmarkPredictAThousandGateways(b *testing.B) {
	for name, change := range map[string]func(*plant){
		"local":     func(*plant) {},
		"cloud":     (*plant).toCloud,
		"saturated": func(p *plant) { p.plan = model.Plan{Shares: p.job.AllOn("cloud")} },
		"acking": func(p *plant) {
			p.job.Acking, p.plan.Ackers = true, p.fleet.Names()[:1000]
			p.operator("mid").Key, p.operator("mid").KeyScope = []string{model.SensorField}, model.DeviceScope
			p.move("out", "cloud")
		},
		"equal split": func(p *plant) {
			at := p.operator("in").At
			p.plan = model.Plan{Shares: model.Shares{"in": at, "parse": at, "mid": at, "out": at}}
		},
	} {
		b.Run(name, func(b *testing.B) {
			p := newFactories(250)
			change(p)
			b.ReportAllocs()
			var got Prediction
			for b.Loop() {
				got = p.predict(b)
			}
			b.Logf("median %.2f ms, p99 %.2f ms, %.3g bit/s between sites, %q", got.P50, got.P99, got.WAN, got.Doubts)
		})
	}
}
