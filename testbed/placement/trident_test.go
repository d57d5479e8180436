package placement

import (
	"testing"

	"fogstorm/planner/model"
)

func TestASchedulerMaySpreadTheTasksOfATridentBolt(t *testing.T) {
	s, err := countingJob(t, "{name: in, at: gw-1, rate: 2/s}, {name: clean, work: 0ms}, {name: count, work: 0ms}")
	if err != nil {
		t.Fatal(err)
	}
	drawn := model.Plan{Shares: s.Job.AllOn("gw-1")}
	drawn.Shares["count"] = map[string]float64{"fog-1": 0.5, "fog-2": 0.5}
	between(t, "violations of a plain bolt with one instance", len(Violations(s, drawn)), 1, 1)
	s.Job.Operators[s.Job.Index("count")].Parallelism = 2
	between(t, "violations of a plain bolt with two", len(Violations(s, drawn)), 0, 0)
	s.Job.Operators[s.Job.Index("count")].Parallelism = 1
	s.Job.Operators[s.Job.Index("count")].Trident.Role = model.TridentBolt
	between(t, "violations of a Trident bolt", len(Violations(s, drawn)), 0, 0)
}
