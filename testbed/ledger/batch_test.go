package ledger

import (
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/reports/record"
	"fogstorm/testbed/wire"
)

// batchBook enters a batch that starts after 1 s. Each way to the state and back takes 10 ms, the state takes 1 ms for the data and
// 5 ms to commit, and the master's last span has the given flag.
func batchBook(last wire.Flags) book {
	const master, state = 1, 2
	b := open(Round{
		Job: model.Job{Operators: []model.Operator{
			{Name: "master", Own: true, Trident: model.Trident{Role: model.MasterCoordinator}},
			{Name: "state", Inputs: []string{"master"}, Trident: model.Trident{Role: model.TridentBolt}},
			{Name: "log", Inputs: []string{"master"}, Trident: model.Trident{Role: model.TridentBolt}},
		}},
		Instances: map[int]Instance{master: {"master", "a"}, state: {"state", "b"}},
		Duration:  10 * time.Second,
	})
	span := func(own, parent wire.SpanID, sent, arrived, ended time.Duration, children int32, flags wire.Flags) wire.Span {
		return wire.Span{
			Reading: -wire.ReadingID(master<<40 + 1_000_000), ID: own, Parent: parent, Children: children, Flags: flags,
			Sent: time.Second + sent*ms, Arrived: time.Second + arrived*ms, Started: time.Second + arrived*ms, Ended: time.Second + ended*ms,
		}
	}
	b.Add("a", []wire.Span{
		span(id(master, 0), 0, 0, 0, 0, 2, 0),
		span(id(master, 1), id(master, 0), 0, 21, 21, 2, wire.Tick),
		span(id(master, 2), id(master, 1), 21, 46, 46, 0, wire.Tick|last),
	})
	b.Add("b", []wire.Span{
		span(id(state, 0), id(master, 0), 0, 10, 11, 0, 0),
		span(id(state, 1), id(master, 1), 21, 31, 36, 0, wire.Tick),
	})
	return b
}

func TestABatchEndsAtEachSinkWhenItIsCommitted(t *testing.T) {
	b := batchBook(wire.Result)
	samples := b.closed()
	if len(samples) != 1 || samples[0].Outcome != record.Done || samples[0].End.Since(samples[0].Due) != 46*ms {
		t.Fatalf("the samples are %+v, want one of 46 ms", samples)
	}
	end := time.Second + 46*ms
	if sinks := samples[0].Sinks; len(sinks) != 2 || sinks[0] != (record.SinkEnd{Sink: 1, End: end}) || sinks[1].End != end {
		t.Errorf("it ends at %+v, want both sinks at the commit", sinks)
	}
	hops := map[string]record.Hop{}
	for _, h := range b.trial.Hops {
		hops[h.From+">"+h.To] = h
	}
	if there, back := hops["master>state"], hops["state>master"]; there.Link != 20 || there.Operator != 6 || back.Link != 20 {
		t.Errorf("the hops are %+v, want 20 ms each way and 6 ms in the state", b.trial.Hops)
	}
	if got := b.trial.Tuples; got["master"]["a"] != 1 || got["state"]["b"] != 1 {
		t.Errorf("the tuples are %v, want only the batch and its data", got)
	}
}

func TestABatchThatFailsIsLost(t *testing.T) {
	if samples := batchBook(wire.Failed).closed(); len(samples) != 1 || samples[0].Outcome != record.Lost {
		t.Errorf("the samples are %+v, want one that is lost", samples)
	}
}
