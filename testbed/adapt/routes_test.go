package adapt_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
	"fogstorm/testbed/adapt"
	"fogstorm/testbed/slowtest"
)

// The positions of the bolts of mills.
const (
	parse = iota + 1
	score
	alert
)

// mills returns sites with two gateways and a server each, and a cloud. Sites reach each other only through the cloud.
// In the plan, each gateway parses its own readings, and its site's server does the rest.
func mills(sites int) (adapt.Setting, model.Plan) {
	var s adapt.Setting
	at, toServer := map[string]float64{}, map[string]map[string]float64{}
	add := func(name, site string, cpu float64) {
		s.Fleet.Devices = append(s.Fleet.Devices, model.Device{Name: name, Site: site, CPU: cpu, Memory: 2 * model.GiB})
	}
	add("cloud", "", 8)
	for k := range sites {
		site := fmt.Sprint("m", k)
		s.Fleet.Sites = append(s.Fleet.Sites, model.Site{Name: site})
		add(site+"-server", site, 2)
		for _, gateway := range []string{site + "-gw1", site + "-gw2"} {
			add(gateway, site, 1)
			at[gateway], toServer[gateway] = 0.5/float64(sites), map[string]float64{site + "-server": 1}
		}
	}
	for u := range s.Fleet.Devices {
		row := make([]model.Link, len(s.Fleet.Devices))
		for v := range row {
			switch {
			case u == v:
			case s.Fleet.SameSite(u, v):
				row[v].Delay = ms
			default:
				row[v] = model.Link{Delay: 30 * ms, Blocked: u > 0 && v > 0}
			}
		}
		s.Fleet.Links = append(s.Fleet.Links, row)
	}
	s.Job.Operators = []model.Operator{
		{Name: "sensors", At: at, Rate: 100 * float64(sites), Batch: 1, Size: 200, Selectivity: 1, Feed: model.Feed{Arrivals: model.PoissonArrivals}},
		{Name: "parse", Inputs: []string{"sensors"}, Work: ms / 2, Selectivity: 1},
		{Name: "score", Inputs: []string{"parse"}, Work: 2 * ms, Selectivity: 0.5},
		{Name: "alert", Inputs: []string{"score"}, Work: ms, Selectivity: 1},
	}
	plan := model.Plan{
		Shares: model.Shares{"sensors": at},
		Routes: map[string]model.Route{"parse": {Local: true}, "score": {From: toServer}, "alert": {Local: true}},
	}
	plan.Shares = s.Job.Totals(plan)
	return s, plan
}

func withFailover(t *testing.T, s adapt.Setting, plan model.Plan) (model.Plan, string) {
	t.Helper()
	plan, warnings, err := s.WithFailover(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	checkIdle(t, s, plan)
	if err := planner.Runnable(s.Fleet, s.Job, plan); err != nil {
		t.Error(err)
	}
	return plan, strings.Join(warnings, "\n")
}

// sent follows the readings of the sensors that are up as the workers would, with one device lost.
// It returns each device's share of each operator's declared tuples, and the faults on the way.
func sent(s adapt.Setting, plan model.Plan, lost string) (got model.Shares, faults []string) {
	handed := adapt.HandOver(plan.Shares, plan.Failover, map[string]bool{lost: true}).Shares
	got = model.Shares{"sensors": maps.Clone(plan.Shares["sensors"])}
	delete(got["sensors"], lost)
	for _, o := range s.Job.Operators[1:] {
		before, after := plan.Shares[o.Name], handed[o.Name]
		got[o.Name] = map[string]float64{}
		for sender, share := range got[o.Inputs[0]] {
			row := maps.Clone(plan.RouteFrom(o, sender))
			for taker := range after {
				if taker != lost && before[lost] > 0 {
					row[taker] += row[lost] * (after[taker] - before[taker]) / before[lost]
				}
			}
			if row[lost] > 0 && (after[lost] > 0 || before[lost] == 0) {
				faults = append(faults, fmt.Sprintf("%s sends %s to %s", sender, o.Name, lost))
			}
			delete(row, lost)
			for device, part := range row {
				if part < 1e-9 {
					continue
				}
				got[o.Name][device] += share * part
				if !s.Fleet.Talks(s.Fleet.Index(sender), s.Fleet.Index(device)) {
					faults = append(faults, fmt.Sprintf("%s cannot reach %s on %s", sender, o.Name, device))
				}
			}
		}
	}
	needs, rates := planner.Needs(s.Job), s.Job.InputRates()
	for _, d := range s.Fleet.Devices {
		cores, _ := planner.Capacity(d)
		for _, o := range s.Job.Operators {
			cores -= got[o.Name][d.Name] * needs[o.Name].Cores
			if got[o.Name][d.Name]*rates[o.Name]*(o.Work+o.Wait).Seconds() > float64(max(1, plan.Instances[o.Name][d.Name])) {
				faults = append(faults, fmt.Sprintf("%s has too few instances on %s", o.Name, d.Name))
			}
		}
		if cores < -1e-6 {
			faults = append(faults, d.Name+" is overloaded")
		}
	}
	return got, faults
}

func devicesOf(shares map[string]float64) string {
	return strings.Join(slices.Sorted(maps.Keys(shares)), " ")
}

func TestAServersWorkStaysAtItsSite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		amend func(*adapt.Setting, *model.Plan)
		want  string // the devices of score and of alert, once m1-server is lost
	}{
		"on a gateway": {func(*adapt.Setting, *model.Plan) {}, "m0-server m1-gw1"},
		"though another server has room": {func(s *adapt.Setting, _ *model.Plan) {
			for _, row := range s.Fleet.Links {
				for v := range row {
					row[v].Blocked = false
				}
			}
		}, "m0-server m1-gw1"},
		"unless there is no room": {func(s *adapt.Setting, _ *model.Plan) {
			s.Fleet.Devices[5].CPU, s.Fleet.Devices[6].CPU = 0.15, 0.15
			s.Job.Operators[score].Memory, s.Job.Operators[alert].Memory = 2*model.GiB, 0
			s.Fleet.Devices[5].Memory, s.Fleet.Devices[6].Memory = planner.StormMemory, planner.StormMemory
			s.Job.Operators[alert].Allowed = []string{"m0-server", "m0-gw1", "m1-server", "cloud"}
		}, "cloud m0-server"},
		"with an acker on each gateway": {func(s *adapt.Setting, p *model.Plan) {
			s.Job.Acking, p.Ackers = true, slices.Sorted(maps.Keys(p.Shares["sensors"]))
		}, "m0-server m1-gw1"},
		"with the instances that its waits need": {func(s *adapt.Setting, p *model.Plan) {
			s.Job.Operators[score].Wait = 25 * ms
			p.Instances = map[string]map[string]int{"score": {"m0-server": 4, "m1-server": 4}}
		}, "m0-server m1-gw1"},
		"within reach of its service": {func(s *adapt.Setting, _ *model.Plan) {
			s.Fleet.Services, s.Job.Operators[score].Uses = []model.Service{{Name: "db", At: "cloud"}}, map[string]float64{"db": 0.01}
			s.Fleet.Links[0][5].Blocked = true
		}, "m0-server m1-gw2"},
	} {
		t.Run(name, func(t *testing.T) {
			s, before := mills(2)
			c.amend(&s, &before)
			plan, warnings := withFailover(t, s, before)
			got, faults := sent(s, plan, "m1-server")
			if devicesOf(got["score"]) != c.want || devicesOf(got["alert"]) != c.want || faults != nil || warnings != "" {
				t.Errorf("the tuples go to %v, and not to %s; faults: %q; warnings: %q", got, c.want, faults, warnings)
			}
			if len(plan.Standby["parse"]) > 0 || !plan.Routes["parse"].Local {
				t.Errorf("parse dies with its sensors, and has the standbys %v and the route %v", plan.Standby["parse"], plan.Routes["parse"])
			}
			if !slices.Equal(plan.Ackers, before.Ackers) || plan.Instances["score"]["m1-server"] != before.Instances["score"]["m1-server"] {
				t.Errorf("the ackers are %v, and the instances %v", plan.Ackers, plan.Instances)
			}
		})
	}
}

func TestUnderCheckpointsAStandbyMustReachEveryWorker(t *testing.T) {
	t.Parallel()
	for _, checkpoints := range []bool{false, true} {
		s, plan := mills(2)
		for _, row := range s.Fleet.Links {
			for v := range row {
				row[v].Blocked = false
			}
		}
		// Only the cloud has room for the work of m1-server, and it is blocked from a gateway of the other site.
		s.Fleet.Links[0][s.Fleet.Index("m0-gw1")].Blocked = true
		for i := score; i <= alert; i++ {
			s.Job.Operators[i].Allowed = []string{"m0-server", "m1-server", "cloud"}
		}
		s.Fleet.Devices[s.Fleet.Index("m0-server")].CPU, s.Job.Checkpoints = 0.5, checkpoints
		plan, _ = withFailover(t, s, plan)
		if err := planner.Runnable(s.Fleet, s.Job, plan); err != nil || slices.Contains(plan.Standby["score"], "cloud") == checkpoints {
			t.Errorf("with checkpoints %v, the standbys are %v, and the error is %v", checkpoints, plan.Standby, err)
		}
	}
}

func TestARouteThatFailoverWouldMakeUnsafeIsDropped(t *testing.T) {
	t.Parallel()
	keyed := func(i int) (adapt.Setting, model.Plan) {
		s, plan := mills(2)
		s.Job.Operators[i].Key, s.Job.Operators[i].KeyScope = []string{"sensor"}, model.DeviceScope
		s.Tune.Keys = planner.Keys{s.Job.Operators[i].Name: {{Text: "a", Share: 0.5}, {Text: "b", Share: 0.5}}}
		return s, plan
	}
	s, before := keyed(score) // Its senders die with their sensors, so no key comes by another way.
	if plan, warnings := withFailover(t, s, before); !reflect.DeepEqual(plan.Routes["score"], before.Routes["score"]) || warnings != "" {
		t.Errorf("the route of score is %v; warnings: %q", plan.Routes["score"], warnings)
	}

	s, before = keyed(alert)
	if _, _, err := s.WithFailover(t.Context(), before); err == nil || !strings.Contains(err.Error(), "blocked link") {
		t.Errorf("alert cannot do without its route, and the error is %v", err)
	}
	for _, row := range s.Fleet.Links {
		for v := range row {
			row[v].Blocked = false
		}
	}
	s.Job.Operators[score].Allowed = []string{"m0-server", "m1-server"} // They are each other's takers, so there is no standby.
	plan, warnings := withFailover(t, s, before)
	if _, routed := plan.Routes["alert"]; routed || len(plan.Keys["alert"]) != 2 || !strings.Contains(warnings, "the route of alert") {
		t.Errorf("alert has the route %v and the keys %v; warnings: %q", plan.Routes["alert"], plan.Keys, warnings)
	}
	if !reflect.DeepEqual(plan.Routes["score"], before.Routes["score"]) {
		t.Errorf("the route of score is %v", plan.Routes["score"])
	}
}

func TestEveryLossUnderRoutesIsSurvivedOrWarnedOf(t *testing.T) {
	t.Parallel()
	var survived, warned int
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 3))
		s, plan := mills(2 + rng.IntN(3))
		for u := range s.Fleet.Devices {
			s.Fleet.Devices[u].CPU *= 0.3 + 0.7*rng.Float64()
			for v := 1; v < u && seed%2 == 0; v++ {
				s.Fleet.Links[u][v].Blocked, s.Fleet.Links[v][u].Blocked = false, false
			}
		}
		for i := score; i <= alert; i++ {
			s.Job.Operators[i].Work = time.Duration(5 * rng.Float64() * float64(ms))
			if rng.IntN(3) == 0 {
				s.Job.Operators[i].Allowed = slices.DeleteFunc(s.Fleet.Names(), func(d string) bool { return strings.Contains(d, "gw") })
			}
		}
		plan.Failover = &model.Failover{}
		if _, faults := sent(s, plan, ""); faults != nil {
			continue
		}
		plan, warnings := withFailover(t, s, plan)
		for _, device := range s.Fleet.Names() {
			_, faults := sent(s, plan, device)
			switch isWarned := strings.Contains(warnings, "if "+device+" is"); {
			case isWarned != (faults != nil):
				t.Errorf("seed %d, without %s: %q; the warnings are %q", seed, device, faults, warnings)
			case isWarned:
				warned++
			case strings.Contains(device, "server"):
				survived++
			}
		}
	}
	if t.Logf("RESULT %d losses of a server are survived, and %d are not", survived, warned); survived < 200 || warned > survived/20 {
		t.Fail()
	}
}

func TestReassignmentPrefersTheSameSite(t *testing.T) {
	t.Parallel()
	s, plan := mills(2)
	for _, o := range s.Reassignment(plan).Operators {
		if got := o.TakersOf["m1-server"]; o.Name == "score" && !slices.Equal(got, []string{"m1-gw1", "m1-gw2"}) {
			t.Errorf("score goes from m1-server to %v first", got)
		}
	}
}

func BenchmarkFailoverOfAThousandDevices(b *testing.B) {
	s, plan := mills(333)
	for b.Loop() {
		if _, warnings, err := s.WithFailover(b.Context(), plan); err != nil || warnings != nil {
			b.Fatal(warnings, err)
		}
	}
}

func BenchmarkReassignmentOfAThousandDevices(b *testing.B) {
	s, plan := mills(333)
	for b.Loop() {
		s.Reassignment(plan)
	}
}

// millsTrial starts a trial in which score has a key that stays on its device, and two instances on each server.
func millsTrial(t *testing.T) *trial {
	t.Helper()
	s, plan := mills(2)
	s.Job.Acking, plan.Ackers = true, slices.Sorted(maps.Keys(plan.Shares["sensors"]))
	s.Job.Operators[parse].Key, s.Job.Operators[parse].KeyScope = []string{"sensor"}, model.DeviceScope
	s.Stateful = map[string]bool{"parse": true}
	plan.Instances = map[string]map[string]int{"score": {"m0-server": 2, "m1-server": 2}}
	return newTrial(t, s, plan)
}

func TestADeadGatewayIsNoReasonToMove(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	tr := millsTrial(t)
	tr.happen(model.Event{Stop: []string{"m0-gw1"}})
	if moves := tr.run(20 * time.Second); len(moves) > 0 {
		t.Errorf("moved after %v, to %v", moves, tr.plan.Routes)
	}
}

func TestAMoveKeepsRoutesAndKeys(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	tr := millsTrial(t)
	tr.happen(model.Event{Stop: []string{"m0-gw1", "m1-server"}})
	if moves := tr.run(20 * time.Second); len(moves) == 0 {
		t.Fatal("it did not move")
	}
	for gateway := range tr.first.Shares["sensors"] { // also the one that is down, which may come back
		if row := tr.plan.RouteFrom(tr.Job.Operators[parse], gateway); row[gateway] != 1 {
			t.Errorf("the keys of %s go to %v", gateway, row)
		}
		for device := range tr.plan.RouteFrom(tr.Job.Operators[score], gateway) {
			if device == "m1-server" || device[:2] != gateway[:2] {
				t.Errorf("%s sends to score on %s", gateway, device)
			}
		}
	}
}

func TestASlowLinkMovesARouteOnlyWithoutState(t *testing.T) {
	slowtest.SkipUnderRace(t)
	t.Parallel()
	for _, stateful := range []bool{false, true} {
		s, plan := mills(1)
		s.Job.Operators[parse].Key, s.Job.Operators[parse].KeyScope = []string{"sensor"}, model.DeviceScope
		s.Stateful = map[string]bool{"parse": stateful}
		plan.Routes = map[string]model.Route{"parse": plan.Routes["score"], "score": {Local: true}, "alert": {Local: true}}
		plan.Shares = s.Job.Totals(model.Plan{Shares: model.Shares{"sensors": plan.Shares["sensors"]}, Routes: plan.Routes})
		tr := newTrial(t, s, plan)
		tr.link("m0-gw1", "m0-server", func(l *model.Link) { l.Delay = 50 * ms })
		tr.run(10 * time.Second)
		if row := tr.plan.RouteFrom(s.Job.Operators[parse], "m0-gw1"); (row["m0-server"] == 1) != stateful {
			t.Errorf("parse is stateful: %v, and the keys of m0-gw1 go to %v", stateful, row)
		}
	}
}
