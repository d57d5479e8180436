package trial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"fogstorm/planner/model"
	"fogstorm/testbed/run"
	"fogstorm/testbed/wire"
	"fogstorm/workloads"
)

const (
	// subscribeTime is how long a spout may take to emit the first of its sensors' messages.
	subscribeTime = time.Minute
	// backdating is how much earlier than they are sent the first messages are dated. It
	// is longer than their round, so a time that the spout has taken itself is never mistaken for theirs.
	backdating = 5 * time.Second
	// hearingTime is how long the messages of one such round are awaited, beyond the delays of the links.
	hearingTime = 500 * time.Millisecond
)

// connectSensors connects the sensors that publish to their brokers. The topics then exist before the job looks for them.
func connectSensors(ctx context.Context, j *job) error {
	var group errgroup.Group
	for _, sensor := range j.sensors {
		p := j.Scenario.Job.Operators[sensor.Source].Publishers
		if p == nil {
			continue
		}
		group.Go(func() error {
			if err := j.Sensors.Connect(ctx, sensor.Device, wire.Connect{Source: sensor.Source, Topic: p.Topic}); err != nil {
				return fmt.Errorf("the sensors on %s cannot publish to %s: %w", sensor.Device, p.Topic.Address(), err)
			}
			return nil
		})
	}
	return group.Wait()
}

// awaitSubscribers publishes readings until each spout with a topic has emitted one. A spout
// may take seconds to subscribe, and never gets what was published before that.
func awaitSubscribers(ctx context.Context, j *job) error {
	job := j.Scenario.Job
	probe := round{duration: burstTime, warming: true, backdating: backdating}
	for _, sensor := range j.sensors {
		if job.Operators[sensor.Source].Publishers != nil {
			probe.sensors = append(probe.sensors, sensor.Hurried(1))
		}
	}
	heard := func(sensor workloads.Sensor) bool { return j.ledger.Heard(job.Operators[sensor.Source].Name) }
	patience := probe.duration + hearingTime + j.Scenario.WorstTransit()
	for began := time.Now(); len(probe.sensors) > 0; probe.sensors = slices.DeleteFunc(probe.sensors, heard) {
		if j.since(began) > subscribeTime {
			return deafSpout(job.Operators[probe.sensors[0].Source])
		}
		if _, err := feed(ctx, j, probe); err != nil {
			return err
		}
		if err := run.Sleep(ctx, j.Slowdown.Wall(patience)); err != nil {
			return err
		}
		if err := j.poll(ctx); err != nil {
			return err
		}
		patience += hearingTime // A spout may be slow, as when it sleeps between its polls.
	}
	return nil
}

func deafSpout(o model.Operator) *Failure {
	return &Failure{Reason: fmt.Sprintf("the spout %s emitted none of the readings that its sensors published to %s in %v; "+
		"see that it reads that topic, that it can parse the sensors' message, and that its tuples keep the message or its time",
		o.Name, o.Publishers.Topic.Address(), subscribeTime)}
}

func mixedUp(spout string) *Failure {
	return &Failure{Reason: fmt.Sprintf("the spout %s emitted more tuples than it got messages, as by replays or on several streams, "+
		"and readings of the same millisecond cannot be told from such copies, so latency and losses are unknown; "+
		"have it emit each message once, or publish from one device at a steady rate below 1000/s and without batch, "+
		"or give it replace: true", spout)}
}
