package scenario

import (
	"testing"

	"fogstorm/planner/model"
)

func parsePublishing(t *testing.T, spout string) (*Scenario, error) {
	t.Helper()
	return Parse("s.yaml", append(jobScenario(ownJar, "{name: lines, "+spout+"}"),
		"services: [{name: kafka, image: kafka, at: gw}, {name: mqtt, image: mosquitto, at: gw, port: 1884}]"...))
}

func TestSensorsPublishToASpoutsTopic(t *testing.T) {
	inProject(t)
	mustParseJob(t, ownJar, ownSpout)
	for sensors, want := range map[string]model.Topic{
		`publish: "kafka://kafka/heat", message: "${temperature}", key: "${sensor}"`: {
			Protocol: model.Kafka, Service: "kafka", Port: 9092, Name: "heat", Message: "${temperature}", Key: "${sensor}", Partitions: 3,
		},
		`publish: "mqtt://mqtt/plant/${sensor}", qos: 1`: {Protocol: model.MQTT, Service: "mqtt", Port: 1884, Name: "plant/${sensor}", QoS: 1},
	} {
		s, err := parsePublishing(t, "parallelism: 3, sensors: {at: gw, rate: 40/s, keys: 5, "+sensors+"}")
		if err != nil {
			t.Fatal(err)
		}
		o := resolvedAlike(t, s).operator("lines")
		same(t, "the topic", o.Publishers.Topic, want)
		same(t, "the spout", []any{o.At, o.Rate, o.Feed.Keys, s.FindsTime(o)}, []any{map[string]float64{"gw": 1}, 40.0, 5, false})
		if _, err := s.Sweep("rate=70"); err != nil {
			t.Errorf("the sensors' rate cannot be varied: %v", err)
		}
	}
}

func TestMistakesInASpoutsSensors(t *testing.T) {
	inProject(t)
	mustParseJob(t, ownJar, ownSpout)
	const sensors, kafka, mqtt = "sensors: {at: gw, rate: 9/s, ", `publish: "kafka://kafka/t"`, `publish: "mqtt://mqtt/t"`
	for spout, want := range map[string]string{
		sensors + "}":                                         "publish",
		"sensors: {rate: 9/s, " + kafka + "}":                 "at",
		"sensors: {at: gw, " + kafka + "}":                    "rate",
		sensors + kafka + ", trust: 2}":                       "trust",
		"sensors: kafka":                                      "sensors",
		sensors + "publish: heat}":                            "not the address of a topic",
		sensors + `publish: "kafka://kafak/t"}`:               `unknown service "kafak"`,
		sensors + `publish: "kafka://kafka:99999/t"}`:         "not a port",
		sensors + `publish: "kafka://kafka/a/b"}`:             "not the name of a Kafka topic",
		sensors + `publish: "mqtt://mqtt/a/#"}`:               "wildcard",
		sensors + kafka + `, message: "${heat}"}`:             `no field "heat"`,
		sensors + kafka + `, key: "${sensor"}`:                "not closed",
		sensors + kafka + ", qos: 1}":                         "is for MQTT",
		sensors + kafka + ", batch: 2000}":                    "lower batch",
		sensors + kafka + ", values: {sent_at: {labels: 2}}}": "rename it",
		sensors + mqtt + ", partitions: 2}":                   "is for Kafka",
		sensors + mqtt + `, message: "${sensor}"}`:            "put ${now}",
		"rate: 5/s, " + sensors + kafka + "}":                 "move it under sensors",
		"since: sent, " + sensors + kafka + "}":               "remove since",
		"at: gw, replace: true, " + sensors + kafka + "}":     "this one is replaced",
	} {
		_, err := parsePublishing(t, spout)
		if err == nil {
			t.Errorf("%s was accepted", spout)
			continue
		}
		wantPhrases(t, spout, []string{err.Error()}, want)
	}
}
