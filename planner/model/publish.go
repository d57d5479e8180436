package model

import "fmt"

// A Protocol is what a broker speaks.
type Protocol string

// The protocols.
const (
	Kafka Protocol = "kafka"
	MQTT  Protocol = "mqtt"
)

// A Topic is where sensors publish their readings, and in what form.
type Topic struct {
	Protocol Protocol
	Service  string // the broker
	Port     uint16

	// In these three, ${FIELD} stands for a reading's value. Only MQTT's names may have one.
	Name    string
	Message string // "" is the reading as JSON, with its time
	Key     string // of a Kafka record; "" deals the records round the partitions

	Partitions int // of a Kafka topic
	QoS        int // of MQTT's messages
}

// Address returns a text such as "kafka://broker:9092/readings".
func (t Topic) Address() string {
	return fmt.Sprintf("%s://%s:%d/%s", t.Protocol, t.Service, t.Port, t.Name)
}

// Publishers are the sensors whose readings a topology's own spout gets from a broker. The
// source's Feed, Rate and Batch are theirs, and its At and Size are the spout's.
type Publishers struct {
	At    map[string]float64 // share of the readings that arise on each device; sums to 1
	Size  Bytes              // of a message
	Topic Topic
}

// SensorsAt returns the share of a source's readings that the sensors on each device send. It is nil if the operator has no sensors.
func (o Operator) SensorsAt() map[string]float64 {
	switch {
	case o.Publishers != nil:
		return o.Publishers.At
	case o.Own || !o.IsSource():
		return nil
	}
	return o.At
}

// SetsOwnPace reports whether the operator is a topology's own spout that no sensors feed, and that is not paced.
func (o Operator) SetsOwnPace() bool { return o.Stays() && !o.Bolt && o.Publishers == nil && !o.Paced }

// ServiceAt returns the name of a service's device, or "" if there is no such service.
func (f Fleet) ServiceAt(service string) string {
	for _, s := range f.Services {
		if s.Name == service {
			return s.At
		}
	}
	return ""
}
