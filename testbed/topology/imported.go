package topology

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

// imported is the code of a job that a user's jar submitted.
type imported struct{ Job }

func (im imported) settings() settings { return userSettings(im.Scenario.Topology) }

// resize lets the scenario overrule the limits that the topology has set.
func (imported) resize(instances int) settings {
	n := json.RawMessage(jsonText(instances))
	return settings{"topology.tasks": n, "topology.max.task.parallelism": n}
}

// userSettings returns those of a user's topology.
func userSettings(t *scenario.Topology) settings {
	all := settings{workloads.AckersSetting: json.RawMessage("null")} // Null is one acker for each worker.
	maps.Copy(all, t.Submission.Conf)
	maps.Copy(all, t.Conf)
	return all
}

// components returns the user's topology with its operators measured, and some replaced. Its wiring stays as it is.
func (im imported) components() (nimbus.Topology, error) {
	user, job := im.Scenario.Topology, im.Scenario.Job
	topology, err := nimbus.Decode(user.Submission.Thrift)
	if err != nil {
		return topology, fmt.Errorf("reading the topology that %s submitted: %w", user.Job.Main, err)
	}
	for i := range topology.Components {
		c := &topology.Components[i]
		if job.Index(c.Name) < 0 {
			continue // It is one of Storm's own.
		}
		o := job.Operators[job.Index(c.Name)]
		substitute := im.boltSettings(o)
		substitute.Outlets = userOutlets(im.Scenario, o)
		substitute.Foreign, substitute.Types = true, user.Types[o.Name]
		switch {
		case job.IsTrident():
			c.Object = measuredTrident(o, c.Object)
		case o.Stays() && !o.Bolt:
			measure := measureSettings{Since: user.Since[o.Name], Published: o.Publishers != nil, FindTime: im.Scenario.FindsTime(o)}
			measure.Rates = im.pacedRates(o)
			c.Object = nimbus.Wrap("fogstorm.measure.MeasuredSpout", c.Object, jsonText(measure))
		case o.Own:
			c.Object = im.measuredBolt(o, c.Object)
		case o.IsSource(): // Sensors also stand in for a bolt that gets only ticks.
			c.Spout, c.Inputs, c.Object = true, nil, im.spout(o, substitute)
		default:
			c.Object = im.measuredBolt(o, nimbus.New("fogstorm.operator.Substitute", jsonText(substitute)))
		}
	}
	return topology, nil
}

// pacedRates returns the tuples a second that a paced spout emits on each host, and nil for another spout.
func (im imported) pacedRates(spout model.Operator) map[string]float64 {
	if !spout.Paced {
		return nil
	}
	rates := map[string]float64{}
	for device, share := range spout.At {
		rates[im.Hostnames[device]] = share * spout.Rate
	}
	return rates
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

// MaxPending returns the limit on each component's unacknowledged tuples, or zero for none.
// A component's own settings overrule the topology's.
func (t Topology) MaxPending() map[string]int {
	limits := map[string]int{}
	for _, c := range t.Components {
		var conf struct {
			Limit *float64 `json:"topology.max.spout.pending"` // Null lifts the topology's limit.
		}
		for _, text := range []string{t.Conf, c.Conf} {
			_ = json.Unmarshal([]byte(text), &conf) // Nimbus refuses a limit that is no number.
		}
		if conf.Limit != nil {
			limits[c.Name] = int(*conf.Limit)
		}
	}
	return limits
}
