package rules_test

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/agent"
)

func TestFlags(t *testing.T) {
	flags := map[string]agent.Flags{
		"CHECKED": agent.Checked, "TICK": agent.Tick, "RESULT": agent.Result, "READY": agent.Ready, "COMPILING": agent.Compiling,
		"OUTPUT": agent.Output, "FAULT": agent.Fault, "PROFILE": agent.Profile, "ACKED": agent.Acked, "FAILED": agent.Failed,
	}
	if want := load[map[string]agent.Flags](t, "flags"); !maps.Equal(flags, want) {
		t.Errorf("the flags are %v, want %v", flags, want)
	}
}

func TestReadingIDs(t *testing.T) {
	for _, c := range load[[]struct {
		Round, Sensor, N int
		ID               agent.ReadingID
		Tick             bool
	}](t, "readings") {
		id := agent.NewReadingID(c.Round, c.Sensor, c.N)
		if c.Tick {
			id = agent.NewTickID(c.Round, c.N)
		}
		if id != c.ID || id.Round() != c.Round || id.Sensor() != c.Sensor || id.N() != c.N || id.IsTick() != c.Tick || id.IsOwn() {
			t.Errorf("%+v has the id %d, of round %d, sensor %d and number %d", c, id, id.Round(), id.Sensor(), id.N())
		}
	}
}

func TestSpans(t *testing.T) {
	for _, c := range load[[]struct {
		agent.Span
		Task, Origin int
		Micros       time.Duration
		Findings     model.Finding
		Bytes        string
	}](t, "spans") {
		data, err := hex.DecodeString(strings.ReplaceAll(c.Bytes, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		var got agent.Span
		if n, err := binary.Decode(data, binary.BigEndian, &got); err != nil || n != len(data) {
			t.Fatalf("%d of %d bytes are a span: %v", n, len(data), err)
		}
		arose := c.Micros * time.Microsecond
		if !got.Reading.IsOwn() || got.Reading.Task() != c.Task || got.Reading.Time(arose+time.Hour) != arose || got.ID.Task() != c.Task {
			t.Errorf("the ids of %+v are not those of task %d at %v", got, c.Task, arose)
		}
		if got.Flags&agent.Checked == 0 || got.Flags.Findings() != c.Findings || got.Flags.Origin() != c.Origin {
			t.Errorf("the flags %b lack the findings %b or the origin %d", got.Flags, c.Findings, c.Origin)
		}
		want := c.Span
		want.Reading, want.ID, want.Flags = got.Reading, got.ID, got.Flags
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
