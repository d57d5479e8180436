package rules_test

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"strings"
	"testing"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/wire"
)

func TestFlags(t *testing.T) {
	flags := map[string]wire.Flags{
		"CHECKED": wire.Checked, "TICK": wire.Tick, "RESULT": wire.Result, "READY": wire.Ready, "COMPILING": wire.Compiling,
		"OUTPUT": wire.Output, "FAULT": wire.Fault, "PROFILE": wire.Profile, "ACKED": wire.Acked, "KEY": wire.Key, "FAILED": wire.Failed,
		"SINCE": wire.Since, "HOLD": wire.Hold, "HELD": wire.Held,
	}
	if want := load[map[string]wire.Flags](t, "flags"); !maps.Equal(flags, want) {
		t.Errorf("the flags are %v, want %v", flags, want)
	}
}

func TestReadingIDs(t *testing.T) {
	for _, c := range load[[]struct {
		Round, Sensor, N int
		ID               wire.ReadingID
		Tick             bool
	}](t, "readings") {
		id := wire.NewReadingID(c.Round, c.Sensor, c.N)
		if c.Tick {
			id = wire.NewTickID(c.Round, c.N)
		}
		if id != c.ID || id.Round() != c.Round || id.Sensor() != c.Sensor || id.N() != c.N || id.IsTick() != c.Tick || id.IsOwn() {
			t.Errorf("%+v has the id %d, of round %d, sensor %d and number %d", c, id, id.Round(), id.Sensor(), id.N())
		}
	}
}

func TestSpans(t *testing.T) {
	for _, c := range load[[]struct {
		wire.Span
		Task, Origin int
		Micros       time.Duration
		Findings     model.Finding
		Bytes        string
	}](t, "spans") {
		data, err := hex.DecodeString(strings.ReplaceAll(c.Bytes, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		var got wire.Span
		if n, err := binary.Decode(data, binary.BigEndian, &got); err != nil || n != len(data) {
			t.Fatalf("%d of %d bytes are a span: %v", n, len(data), err)
		}
		arose := c.Micros * time.Microsecond
		if !got.Reading.IsOwn() || got.Reading.Task() != c.Task || got.Reading.Time(arose+time.Hour) != arose || got.ID.Task() != c.Task {
			t.Errorf("the ids of %+v are not those of task %d at %v", got, c.Task, arose)
		}
		if got.Flags&wire.Checked == 0 || got.Flags.Findings() != c.Findings || got.Flags.Origin() != c.Origin {
			t.Errorf("the flags %b lack the findings %b or the origin %d", got.Flags, c.Findings, c.Origin)
		}
		want := c.Span
		want.Reading, want.ID, want.Flags = got.Reading, got.ID, got.Flags
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
