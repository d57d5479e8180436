package agent

import (
	"bufio"
	"context"
	"os"
	"time"

	"fogstorm/testbed/broker"
	"fogstorm/testbed/wire"
)

// connectTime is how long a broker that accepts connections may take to be ready. It is shorter than callTime.
const connectTime = time.Minute

func (s *sensors) Connect(c wire.Connect, _ *none) error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTime)
	defer cancel()
	publisher, err := broker.Connect(ctx, c.Topic)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.publishers == nil {
		s.publishers = map[int]*broker.Publisher{}
	}
	s.publishers[c.Source] = publisher
	s.open = append(s.open, publisher)
	return nil
}

// startPublishing is Feed for a source that has connected to a broker.
func (s *sensors) startPublishing(f wire.Feed, path string) error {
	spool, a, err := s.openSpool(path)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	s.open = append(s.open, closerFunc(stop))
	go s.publish(ctx, f, spool, s.publishers[f.Source], a)
	return os.Remove(path)
}

// publish sends a spool on schedule. If the broker falls behind, readings leave late, but still bear the time at which they were due.
func (s *sensors) publish(ctx context.Context, f wire.Feed, file *os.File, to *broker.Publisher, a alarm) {
	defer file.Close()
	spool := &spoolReader{file: file, in: bufio.NewReaderSize(file, bufferBytes), lanes: 1}
	for spool.next(); !spool.ended && ctx.Err() == nil && a.sleepUntil(f.Start+spool.head.Due) == nil; spool.next() {
		if !s.deviceOff.Load() {
			to.Publish(spool.head.Body, f.TimeOfDay.Add(spool.head.Due))
		}
	}
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}
