package agent

import (
	"bytes"
	"encoding/binary"
	"net"
	"reflect"
	"slices"
	"testing"
	"time"

	"fogstorm/testbed/wire"
)

// encode writes values as the Java classes do.
func encode(t *testing.T, values ...any) (data []byte) {
	t.Helper()
	for _, v := range values {
		var err error
		if data, err = binary.Append(data, binary.BigEndian, v); err != nil {
			t.Fatal(err)
		}
	}
	return data
}

func TestSpanLogKeepsWholeRecordsHoweverTheyArrive(t *testing.T) {
	first := wire.Span{Reading: -7, ID: 3<<40 | 1, Parent: 2, Sent: 3, Arrived: 4, Started: 5, Ended: 6, Children: 2, Flags: wire.Checked | wire.Failed}
	second := wire.Span{Reading: 8, ID: 4<<40 | 1, Flags: wire.Result}
	text := bytes.Repeat([]byte("long"), 50_000)
	written := encode(t, first, wire.Span{Reading: 9, ID: 5 << 40, Children: int32(len(text)), Flags: wire.Fault}, text, second)
	for _, piece := range []int{63, 1000, len(written)} {
		var log spanLog
		for range 2 { // each worker dies in the middle of a span
			worker, agent := net.Pipe()
			go func() {
				defer worker.Close()
				for part := range slices.Chunk(slices.Concat(written, written[:10]), piece) {
					_, _ = worker.Write(part) // a failure shows as missing spans
				}
			}()
			log.receiveSpans(agent)
		}
		spans, notes := decodeLog(log.take())
		if want := []wire.Span{first, second, first, second}; !slices.Equal(spans, want) {
			t.Errorf("in pieces of %d bytes, spans = %v, want %v", piece, spans, want)
		}
		if note := (wire.Note{Kind: wire.Fault, Reading: 9, Task: 5, Body: text}); !reflect.DeepEqual(notes, []wire.Note{note, note}) {
			t.Errorf("in pieces of %d bytes, the %d notes are not the two that were written", piece, len(notes))
		}
		if left := log.take(); len(left) > 0 {
			t.Errorf("%d bytes are handed over twice", len(left))
		}
	}
}

func TestResultBecomesASpanWhenItIsWhole(t *testing.T) {
	result := encode(t, wire.ReadingID(1), wire.SpanID(2), time.Duration(3), int32(4), []byte("body"))
	var log spanLog
	before := now()
	sink, agent := net.Pipe()
	go say(string(slices.Concat(result, result[:len(result)-1])))(sink)
	log.receiveResults(agent)
	spans, _ := decodeLog(log.take())
	if len(spans) != 1 {
		t.Fatalf("%d spans, want 1", len(spans))
	}
	at := spans[0].Ended
	if want := (wire.Span{Reading: 1, Parent: 2, Sent: 3, Arrived: at, Started: at, Ended: at, Flags: wire.Result}); spans[0] != want || at < before {
		t.Errorf("span = %v, want %v at %v or later", spans[0], want, before)
	}
}
