package planner_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
)

// throughBroker has sensors on gw, a broker 20 ms from there, and a spout and its sink 30 ms from the broker.
func throughBroker(protocol model.Protocol, rate float64) (model.Fleet, model.Job, model.Plan) {
	const ms = time.Millisecond
	fleet := model.Fleet{
		Links:    [][]model.Link{{{}, {Delay: 20 * ms}, {Delay: ms}}, {{Delay: 20 * ms}, {}, {Delay: 30 * ms}}, {{Delay: ms}, {Delay: 30 * ms}, {}}},
		Services: []model.Service{{Name: "broker", At: "hub"}},
	}
	for _, name := range []string{"gw", "hub", "server"} {
		fleet.Devices = append(fleet.Devices, model.Device{Name: name, CPU: 2, Speed: 1, Memory: 2 * model.GiB})
	}
	sensors := &model.Publishers{At: map[string]float64{"gw": 1}, Size: 100, Topic: model.Topic{Protocol: protocol, Service: "broker"}}
	job := model.Job{Operators: []model.Operator{
		{Name: "in", Imported: true, Own: true, At: map[string]float64{"server": 1}, Rate: rate, Batch: 1, Size: 100, Selectivity: 1, Publishers: sensors},
		{Name: "out", Inputs: []string{"in"}, Selectivity: 1},
	}}
	return fleet, job, model.Plan{Shares: job.AllOn("server")}
}

func TestAPredictionCountsTheWayThroughABroker(t *testing.T) {
	for _, c := range []struct {
		protocol   model.Protocol
		rate, want float64
	}{
		{model.MQTT, 10, 50},
		{model.MQTT, 500, 50},
		{model.Kafka, 10, 50},
		{model.Kafka, 500, 50 + 30}, // A record waits for the spout's next request, for half a round trip on average.
	} {
		fleet, job, plan := throughBroker(c.protocol, c.rate)
		p, err := planner.Predict(fleet, job, plan, planner.PredictOptions{})
		if err != nil || !(p.P50 > c.want && p.P50 < c.want+5) {
			t.Errorf("%s at %v/s: a median of %.1f ms (%v), want a little over %v", c.protocol, c.rate, p.P50, err, c.want)
		}
	}
}

func TestTheLinksOfABrokerMustCarryItsMessages(t *testing.T) {
	for name, link := range map[string][2]int{"from gw to hub": {0, 1}, "from hub to server": {1, 2}} {
		fleet, job, plan := throughBroker(model.Kafka, 500)
		fleet.Links[link[0]][link[1]].Bandwidth = 300_000
		if p, err := planner.Predict(fleet, job, plan, planner.PredictOptions{}); err != nil || !strings.Contains(strings.Join(p.Saturated, ""), name) {
			t.Errorf("a narrow link %s: got %q (%v)", name, p.Saturated, err)
		}
		fleet.Links[link[0]][link[1]].Blocked = true
		if _, err := planner.Predict(fleet, job, plan, planner.PredictOptions{}); !errors.Is(err, planner.ErrBlocked) {
			t.Errorf("a blocked link %s: got %v", name, err)
		}
	}
}
