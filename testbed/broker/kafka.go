package broker

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"fogstorm/planner/model"
)

const (
	// mostInFlight is so many requests that a reading seldom waits for the answer to an earlier one.
	mostInFlight = 200
	// mostBuffered, in bytes, is little enough for any device's memory. Further readings wait in the sensor's spool.
	mostBuffered = 4 << 20
	retryTime    = 100 * time.Millisecond
)

// errAdvertised is the commonest mistake in a broker's settings, and the default of Kafka's own image.
var errAdvertised = errors.New("the broker sends its clients to localhost")

type kafkaClient struct {
	*kgo.Client
	keyed bool
}

func connectKafka(ctx context.Context, address string, topic model.Topic) (client, error) {
	partitioner := kgo.RoundRobinPartitioner()
	if topic.Key != "" {
		partitioner = kgo.StickyKeyPartitioner(nil) // It hashes a key as Kafka's own producer does.
	}
	producer, err := kgo.NewClient(
		kgo.SeedBrokers(address), kgo.RecordPartitioner(partitioner), kgo.MetadataMinAge(retryTime),
		kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedBytes(mostBuffered),
		kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(mostInFlight),
	)
	if err != nil {
		return nil, err
	}
	c := kafkaClient{producer, topic.Key != ""}
	if err := c.awaitTopic(ctx, topic); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// awaitTopic creates the topic unless it is there, and returns when each partition has a leader.
func (c kafkaClient) awaitTopic(ctx context.Context, topic model.Topic) error {
	last := fmt.Errorf("the broker does not answer; see that it has a PLAINTEXT listener at the port %d", topic.Port)
	for ; ; time.Sleep(retryTime) {
		err := c.checkTopic(ctx, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = errors.Join(err, c.create(ctx, topic))
		}
		switch {
		case errors.Is(err, errAdvertised):
			return fmt.Errorf("%w; set its advertised.listeners, or KAFKA_ADVERTISED_LISTENERS in its env, to PLAINTEXT://%s:%d",
				err, topic.Service, topic.Port)
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return last
		}
		last = err
	}
}

func (c kafkaClient) checkTopic(ctx context.Context, topic model.Topic) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic.Name}}
	metadata, err := request.RequestWith(ctx, c.SeedBrokers()[0])
	switch {
	case err != nil:
		return fmt.Errorf("%w; see that the broker has a PLAINTEXT listener at the port %d", err, topic.Port)
	case !isLocal(topic.Service) && slices.ContainsFunc(metadata.Brokers, func(b kmsg.MetadataResponseBroker) bool { return isLocal(b.Host) }):
		return errAdvertised
	case len(metadata.Brokers) == 0 || len(metadata.Topics) == 0:
		return kerr.BrokerNotAvailable
	}
	errs := []error{kerr.ErrorForCode(metadata.Topics[0].ErrorCode)}
	for _, partition := range metadata.Topics[0].Partitions {
		errs = append(errs, kerr.ErrorForCode(partition.ErrorCode))
	}
	return errors.Join(errs...)
}

func isLocal(host string) bool {
	addr, _ := netip.ParseAddr(host) // A name is no loopback address.
	return host == "localhost" || addr.IsLoopback()
}

// create may find that another device's sensors have been quicker.
func (c kafkaClient) create(ctx context.Context, topic model.Topic) error {
	const brokersDefault = -1
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{
		{Topic: topic.Name, NumPartitions: int32(topic.Partitions), ReplicationFactor: brokersDefault},
	}
	response, err := request.RequestWith(ctx, c.Client)
	if err != nil || len(response.Topics) == 0 {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

func (c kafkaClient) send(topic string, key, message []byte, sent time.Time) {
	record := &kgo.Record{Topic: topic, Value: message, Timestamp: sent}
	if c.keyed {
		record.Key = key
	}
	c.Produce(context.Background(), record, nil)
}

func (c kafkaClient) Close() error {
	c.Client.Close()
	return nil
}
