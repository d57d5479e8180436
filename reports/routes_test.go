package reports

import (
	"fmt"
	"slices"
	"testing"

	"fogstorm/planner/model"
	"fogstorm/reports/analysis"
	"fogstorm/reports/chart"
	"fogstorm/reports/record"
)

// mills makes up a run on so many sites of four gateways. Under "local" each gateway cleans its own readings, except that
// the first of a site reads the last one's sensors too. Under "spread" all gateways send to all. Both alert in the cloud.
func mills(sites int) *record.Run {
	var gateways []string
	for _, site := range numbered("mill", sites) {
		gateways = append(gateways, numbered(site+"-gw", 4)...)
	}
	r := cast{"mills", append(slices.Clone(gateways), "cloud"), ordinary.operators, []string{"spread", "default", "local"}}.run()
	r.Links, r.Placements = nil, slices.Delete(r.Placements, 1, 2)
	r.Trials = slices.DeleteFunc(r.Trials, func(t record.Trial) bool { return t.Placement == "default" })
	r.Operators[0].At = map[string]float64{}
	for i, gw := range gateways {
		r.Devices[i].Site = fmt.Sprint("mill-", i/4+1)
		r.Operators[0].At[gw] = 1 / float64(len(gateways))
		if i%4 == 0 {
			r.Sites = append(r.Sites, record.Site{Name: r.Devices[i].Site, Uplink: 5e6})
		}
	}
	r.Placements[1].Prediction = &record.Prediction{P50: 30, P99: 50, WAN: new(record.Figure(0))}
	for _, s := range r.Sites {
		r.Placements[1].Prediction.Sites = append(r.Placements[1].Prediction.Sites, record.SiteTraffic{Site: s.Name, Up: 2.1e5, Down: 1e4})
	}
	for i := range r.Trials {
		routeMills(&r.Trials[i], r, gateways)
	}
	return r
}

func routeMills(t *record.Trial, r *record.Run, gateways []string) {
	t.Routes, t.Tuples = map[string]map[string]map[string]int{"sensors": {}, "clean": {}, "alert": {}}, map[string]map[string]int{}
	t.Instances, t.Ackers = map[string]map[string]int{"sensors": {}, "clean": {}, "alert": {"cloud": 3}}, map[string]int{}
	send := func(operator, from, to string, n int) {
		if t.Tuples[operator] == nil {
			t.Tuples[operator] = map[string]int{}
		}
		if t.Routes[operator][from] == nil {
			t.Routes[operator][from] = map[string]int{}
		}
		t.Routes[operator][from][to] += n
		t.Tuples[operator][to] += n
		t.Instances[operator][to] = max(1, t.Instances[operator][to])
	}
	spouts := map[string]map[string]float64{}
	for i, gw := range gateways {
		spout, cleaners := gw, gateways
		if t.Placement == "local" {
			spout = gateways[i-i%4+i%4%3]
			cleaners = []string{spout}
		}
		spouts[gw], t.Ackers[spout] = map[string]float64{spout: 1}, 1
		send("sensors", gw, spout, len(gateways))
		for _, cleaner := range cleaners {
			send("clean", spout, cleaner, len(gateways)/len(cleaners))
			send("alert", cleaner, "cloud", len(gateways)/len(cleaners))
		}
	}
	t.Plan = model.Plan{Shares: record.SharesOf(t.Tuples)}
	if t.Placement == "local" {
		t.Plan.Routes = map[string]model.Route{"sensors": {From: spouts}, "clean": {Local: true}}
	}
	t.WAN = new(record.Figure(0))
	for _, s := range r.Sites {
		t.Sites = append(t.Sites, record.SiteTraffic{Site: s.Name, Up: record.Figure(t.Repeat) * 1e5, Down: 1e4})
	}
}

func TestDrawingsFollowTheRoutes(t *testing.T) {
	for _, sites := range []int{2, 8, 30} {
		s := analysis.Summarize(mills(sites))
		for _, p := range s.Placements {
			f := planBlocks(s.Run, p, 0)[0].Chart.(chart.Flow)
			stays, leaves := 0.0, 0.0
			for _, e := range f.Edges {
				if f.Columns[e.To.Column] == "clean" && e.From.Row == e.To.Row && !e.Dashed {
					stays += e.Weight
				} else if f.Columns[e.To.Column] == "clean" {
					leaves += e.Weight
				}
			}
			want, columns := 1.0, []string{sensorMark, "sensors", "clean", "alert", "ackers"}
			if p.Name == "spread" {
				want, columns = 1/float64(4*sites), columns[1:]
			}
			wantNear(t, p.Name+": the share that stays", record.Figure(stays/(stays+leaves)), want)
			if rows := map[int]int{2: 9, 8: 9, 30: 16}[sites]; len(f.Rows) != rows || !slices.Equal(f.Columns, columns) {
				t.Errorf("%s on %d sites has the rows %v and the columns %v", p.Name, sites, f.Rows, f.Columns)
			}
		}
	}
}

func TestTablesShowRoutesInstancesAckersAndTraffic(t *testing.T) {
	s := analysis.Summarize(mills(2))
	wantAll(t, written(t, "text", s),
		"alert cloud 100% 100% 3", "Ackers: 1 on each of mill-1-gw-1, mill-1-gw-2,",
		"sensors mill-1-gw-4 mill-1-gw-1 100% 100%", "clean mill-1-gw-1 and 5 more the same device 100% 100%",
		"sensors 75% 25% 0%", "clean 100% 0% 0%", "alert 0% 0% 100%",
		"spread 400 - local 400 420", "mill-2 200 of 5000 210 10 10")
	wantAll(t, written(t, "csv", s), ",wan_bps,predicted_wan_bps,", ",400000.0000,420000.0000,")
	wantAll(t, written(t, "json", s), `"wan_bps":400000,"predicted_wan_bps":420000,"sites":[{"site":"mill-1","up_bps":200000,`)
	wantAll(t, written(t, "text", analysis.Summarize(mills(30))), "clean each of mill-1-gw-1 and 29 more", "16 of 30 sites")

	s.Run.Events = []record.Event{{After: 1}}
	if p := analysis.Summarize(s.Run).Placements[1]; p.WAN != 4e5 || p.PredictedWAN.Finite() {
		t.Errorf("with events, the traffic is %v against %v predicted; want no prediction", p.WAN, p.PredictedWAN)
	}
}
