package testbed

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"fogstorm/planner/model"
	"fogstorm/testbed/nimbus"
	"fogstorm/testbed/scenario"
	"fogstorm/workloads"
)

// settings are Storm's, each as JSON.
type settings map[string]json.RawMessage

// add puts the fields of a struct, or of another JSON object, over the settings.
func (s settings) add(object any) { _ = json.Unmarshal([]byte(jsonText(object)), &s) } // any object fits

// hasJar reports whether the job is a topology that a user's jar submitted.
func hasJar(s *scenario.Scenario) bool { return s.Topology != nil && s.Topology.Submission != nil }

// userSettings returns those of a user's topology.
func userSettings(t *scenario.Topology) settings {
	all := settings{workloads.AckersSetting: json.RawMessage("null")} // one a worker
	maps.Copy(all, t.Submission.Conf)
	maps.Copy(all, t.Conf)
	return all
}

// userTopology returns the user's topology with its operators measured, and some replaced. Its wiring stays as it is.
func (t *trial) userTopology() (nimbus.Topology, error) {
	imported, job := t.scenario.Topology, t.scenario.Job
	topology, err := nimbus.Decode(imported.Submission.Thrift)
	if err != nil {
		return topology, fmt.Errorf("reading the topology that %s submitted: %w", imported.Job.Main, err)
	}
	for i := range topology.Components {
		c := &topology.Components[i]
		if job.Index(c.Name) < 0 {
			continue // one of Storm's own
		}
		o := job.Operators[job.Index(c.Name)]
		substitute := t.boltSettings(o)
		substitute.Outlets, substitute.Foreign, substitute.Types = userOutlets(t.scenario, o), true, imported.Types[o.Name]
		switch {
		case o.IsSource() && o.Own:
			c.Object = nimbus.Wrap("fogstorm.measure.MeasuredSpout", c.Object, jsonText(measuring{Since: imported.Since[o.Name]}))
		case o.IsSource():
			c.Object = t.spout(o, substitute)
		case o.Own:
			c.Object = t.measuredBolt(o, c.Object)
		default:
			c.Object = t.measuredBolt(o, nimbus.New("fogstorm.operator.Substitute", jsonText(substitute)))
		}
	}
	return topology, nil
}

// userOutlets returns the streams of a replaced operator that are read, in the order of
// their first readers. A reader's share is spread over those that it reads.
func userOutlets(s *scenario.Scenario, o model.Operator) (outlets []outlet) {
	var streams []string
	shares := map[string]float64{}
	edges := slices.DeleteFunc(s.Edges(), func(e scenario.Edge) bool { return e.From != o.Name })
	read := map[string]float64{} // streams, by reader
	for _, e := range edges {
		read[e.To]++
	}
	for _, e := range edges {
		reader := s.Job.Operators[s.Job.Index(e.To)]
		share := reader.Taken(o.Name) / read[e.To]
		if e.Grouping == workloads.AllGrouping {
			share /= float64(reader.Parallelism)
		}
		if !slices.Contains(streams, e.Stream) {
			streams = append(streams, e.Stream)
		}
		shares[e.Stream] = max(shares[e.Stream], min(1, share))
	}
	for _, stream := range streams {
		outlets = withOutlet(outlets, stream, shares[stream])
	}
	return outlets
}
