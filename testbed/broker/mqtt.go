package broker

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"fogstorm/planner/model"
)

// longestID is the length of a client's id that every broker of MQTT 3.1.1 takes.
const longestID = 23

type mqttClient struct {
	mqtt.Client
	qos byte
}

func connectMQTT(ctx context.Context, address string, topic model.Topic) (client, error) {
	options := mqtt.NewClientOptions().AddBroker("tcp://" + address).SetClientID(rand.Text()[:longestID])
	options.SetMaxReconnectInterval(time.Second)
	c := mqttClient{mqtt.NewClient(options), byte(topic.QoS)}
	connected := c.Connect()
	select {
	case <-ctx.Done():
		c.Close()
		return nil, fmt.Errorf("the broker does not answer; see that it speaks MQTT at the port %d", topic.Port)
	case <-connected.Done():
	}
	if err := connected.Error(); err != nil {
		return nil, fmt.Errorf("%w; the broker must speak MQTT at the port %d, and admit clients without a password", err, topic.Port)
	}
	return c, nil
}

func (c mqttClient) send(topic string, _, message []byte, _ time.Time) {
	c.Publish(topic, c.qos, false, message)
}

func (c mqttClient) Close() error {
	c.Disconnect(0)
	return nil
}
