// Package broker publishes a sensor's readings to Kafka or MQTT.
package broker

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

// A client is a connection to one kind of broker.
type client interface {
	// send does not wait for the broker's answer, but blocks while too much is waiting for one. A message that fails is dropped.
	send(topic string, key, message []byte, sent time.Time)
	Close() error
}

// A Publisher sends readings to a topic. Each leaves at once, as it would from a sensor with a connection of its own.
type Publisher struct {
	client
	topic, key, message workloads.Template
}

// Connect returns a publisher as soon as the broker is ready for the topic's messages. It tries until the context ends.
func Connect(ctx context.Context, topic model.Topic) (*Publisher, error) {
	p := &Publisher{}
	var errTopic, errKey, errMessage error
	p.topic, errTopic = workloads.ParseTemplate(topic.Name)
	p.key, errKey = workloads.ParseTemplate(topic.Key)
	p.message, errMessage = workloads.ParseTemplate(topic.Message)
	if err := errors.Join(errTopic, errKey, errMessage); err != nil {
		return nil, err
	}
	connect := connectMQTT
	if topic.Protocol == model.Kafka {
		connect = connectKafka
	}
	var err error
	p.client, err = connect(ctx, net.JoinHostPort(topic.Service, strconv.Itoa(int(topic.Port))), topic)
	return p, err
}

// Publish sends a reading, and says that it was sent at that time. The spout's tuple is known again by the time.
func (p *Publisher) Publish(body []byte, sent time.Time) {
	p.send(string(p.topic.Fill(body, sent)), p.key.Fill(body, sent), p.message.Message(body, sent), sent)
}
