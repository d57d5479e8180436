package planner

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
)

// tridentCase returns a gateway and a cloud that are 50 ms apart, and a job with two batches a second, each of ten tuples for a state.
func tridentCase() (model.Fleet, model.Job) {
	far := model.Link{Delay: 50 * time.Millisecond}
	fleet := model.Fleet{
		Devices: []model.Device{{Name: "gw", CPU: 2, Memory: model.GiB}, {Name: "cloud", CPU: 2, Memory: model.GiB}},
		Links:   [][]model.Link{{{}, far}, {far, {}}},
	}
	job := model.Job{Acking: true, Operators: []model.Operator{
		{Name: "master", At: map[string]float64{"gw": 1}, Rate: 2, Batch: 1, Trident: model.Trident{Role: model.MasterCoordinator, Pending: 1}},
		{Name: "coordinator", Inputs: []string{"master"}, Allowed: []string{"gw"}, Trident: model.Trident{Role: model.SpoutCoordinator}},
		{Name: "spout", Inputs: []string{"coordinator"}, Allowed: []string{"gw"}, Trident: model.Trident{Role: model.TridentSpout}},
		{Name: "state", Inputs: []string{"spout"}, Wait: 2 * time.Millisecond, Trident: model.Trident{Role: model.TridentBolt, Commits: true}},
	}}
	for i := range job.Operators {
		o := &job.Operators[i]
		o.Imported, o.Own, o.Single, o.Parallelism, o.Selectivity, o.Size = true, true, i > 0, 1, 1, 20
	}
	job.Operators[2].Selectivity = 10
	return fleet, job
}

func TestTheMedianOfBatchesFollowsTheirWay(t *testing.T) {
	const state, link = 20, 50
	for _, c := range []struct {
		name, on, acker string
		change          func(ops []model.Operator)
		want            float64 // ms
		doubt           string
	}{
		{name: "all on the gateway", on: "gw", acker: "gw", want: state},
		{name: "a far acker takes a round trip in each round", on: "gw", acker: "cloud", want: state + 4*link},
		{name: "so does a far state", on: "cloud", acker: "gw", want: state + 4*link},
		{name: "and its acker adds none", on: "cloud", acker: "cloud", want: state + 4*link},
		{name: "without a state, the second round stays at home", on: "cloud", acker: "gw", want: state + 2*link,
			change: func(ops []model.Operator) { ops[3].Trident.Commits = false }},
		{name: "a far ZooKeeper takes two round trips", on: "gw", acker: "gw", want: state + 4*link,
			change: func(ops []model.Operator) { ops[0].Trident.ZooKeeper, ops[0].Rate = "cloud", 1 }},
		{name: "tasks share the wait", on: "cloud", acker: "gw", want: state/2 + 4*link,
			change: func(ops []model.Operator) { ops[3].Parallelism = 2 }},
		{name: "keys may all go to one task", on: "gw", acker: "gw", doubt: "lies between",
			change: func(ops []model.Operator) { ops[3].Parallelism, ops[3].Trident.Uneven = 4, true }},
		{name: "batches come too fast", on: "cloud", acker: "gw", doubt: "hold each other up",
			change: func(ops []model.Operator) { ops[0].Rate, ops[0].Trident.Pending = 12, 20 }},
		{name: "the state sets the pace", on: "gw", acker: "gw", doubt: "state needs 200% of its one thread",
			change: func(ops []model.Operator) { ops[0].Rate = 100 }},
		{name: "partitions are stored afar", on: "gw", acker: "gw", doubt: "each of its partitions",
			change: func(ops []model.Operator) { ops[0].Trident.ZooKeeper, ops[2].Trident.Partitioned = "cloud", true }},
	} {
		fleet, job := tridentCase()
		if c.change != nil {
			c.change(job.Operators)
		}
		p, err := Predict(fleet, job, model.Plan{Shares: job.AllOn(c.on), Ackers: []string{c.acker}}, PredictOptions{})
		switch doubts := strings.Join(p.Doubts, "; "); {
		case err != nil:
			t.Errorf("%s: %v", c.name, err)
		case !math.IsNaN(p.P99) || !math.IsNaN(p.Mean) || !math.IsNaN(p.Flows[0].Percentile(0.95)):
			t.Errorf("%s: more than the median is predicted: %+v", c.name, p)
		case c.doubt != "" && (!math.IsNaN(p.P50) || !strings.Contains(doubts, c.doubt)):
			t.Errorf("%s: the median is %.1f ms (%s), want none and %q", c.name, p.P50, doubts, c.doubt)
		case c.doubt == "" && !(p.P50 >= c.want && p.P50 < 1.03*c.want+2):
			t.Errorf("%s: the median is %.1f ms (%s), want a little over %v", c.name, p.P50, doubts, c.want)
		}
	}
}

func TestPlansKeepTridentsTasks(t *testing.T) {
	fleet, job := tridentCase()
	job.Operators[3].Parallelism, job.Operators[3].Trident.Uneven = 4, true // So the best plan has no predicted median.
	tuned, err := Tune(t.Context(), fleet, job, TuneOptions{Effort: 0.05})
	if err != nil || tuned.Shares["state"]["gw"] != 1 || tuned.Instances != nil || job.AckersUnder(tuned.Plan)["cloud"] > 0 {
		t.Errorf("tuned gives %+v and %v, want all on the gateway with the job's own tasks", tuned.Plan, err)
	}

	counted := model.Plan{Shares: job.AllOn("gw"), Instances: map[string]map[string]int{"state": {"gw": 2}}}
	moved, split := model.Plan{Shares: job.AllOn("gw")}, model.Plan{Shares: job.AllOn("gw")}
	moved.Shares["spout"] = map[string]float64{"cloud": 1}
	split.Shares["state"] = map[string]float64{"gw": 0.5, "cloud": 0.5}
	for want, plan := range map[string]model.Plan{"in place of its 4": counted, "moves it": moved, "cannot be split": split} {
		if err := Runnable(fleet, job, plan); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	job.Operators[0].Trident.ZooKeeper = "cloud"
	fleet.Links[0][1].Blocked, fleet.Links[1][0].Blocked = true, true
	if err := Runnable(fleet, job, model.Plan{Shares: job.AllOn("gw")}); !errors.Is(err, ErrBlocked) {
		t.Errorf("with ZooKeeper out of reach: got %v", err)
	}
}
