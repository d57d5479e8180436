package testbed

import (
	"fogstorm/reports/record"
	"fogstorm/testbed/scenario"
)

// importRecord returns what reports need to know of an imported job, or nil for another.
func importRecord(s *scenario.Scenario) *record.Import {
	if s.Topology == nil {
		return nil
	}
	imported := &record.Import{Since: s.Topology.Since, Edges: []record.Edge{}}
	for _, o := range s.Job.Operators {
		if o.Own {
			imported.Own = append(imported.Own, o.Name)
		} else {
			imported.StandIns = append(imported.StandIns, o.Name)
		}
	}
	for _, e := range s.Edges() {
		imported.Edges = append(imported.Edges, record.Edge{From: e.From, To: e.To, Stream: e.Stream, Grouping: string(e.Grouping), Left: e.Left})
	}
	return imported
}
