package agent

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"fogstorm/testbed/wire"
)

const (
	// An encoded span has seven fields of eight bytes, and then Children and Flags in four each.
	spanBytes, childrenOffset = 64, 56
	// envelopeBytes precede the body of a result on its way from a sink: the reading, the
	// parent and the time sent, as in a span, and the body's length in four bytes.
	envelopeBytes = 28
	// noteFlags are those that make a record a note.
	noteFlags = wire.Output | wire.Fault | wire.Profile
)

// A spanLog keeps a device's spans and notes until the driver takes them. It leaves
// them encoded, as the agent shares a core with its device, and on some hosts the cap too.
type spanLog struct {
	mu      sync.Mutex
	records []byte
	sinks   closers
}

func (l *spanLog) add(records []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, records...)
}

func (l *spanLog) take() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.records
	l.records = make([]byte, 0, len(taken)+len(taken)/4) // A steady flow never has to grow this.
	return taken
}

func (l *spanLog) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sinks.closeAll()
	l.records = nil
}

// receiveSpans adds what a worker writes. It adds only whole records, as a worker may die in the middle of one.
func (l *spanLog) receiveSpans(worker net.Conn) {
	defer worker.Close()
	var pending []byte
	for {
		pending = slices.Grow(pending, bufferBytes)
		n, err := worker.Read(pending[len(pending):cap(pending)])
		pending = pending[:len(pending)+n]
		whole := 0
		for size := recordBytes(pending); size > 0; size = recordBytes(pending[whole:]) {
			whole += size
		}
		l.add(pending[:whole])
		pending = pending[:copy(pending, pending[whole:])]
		if err != nil {
			return
		}
	}
}

// receiveResults adds a span for each result that a sink delivers to this device, when that has wholly arrived.
func (l *spanLog) receiveResults(sink net.Conn) {
	l.mu.Lock()
	l.sinks = append(l.sinks, sink)
	l.mu.Unlock()
	in := bufio.NewReaderSize(sink, bufferBytes)
	envelope := make([]byte, envelopeBytes)
	record := make([]byte, 0, spanBytes)
	for {
		if _, err := io.ReadFull(in, envelope); err != nil {
			return
		}
		d := decoder(envelope)
		reading, parent, sent := d.int64(), d.int64(), d.int64()
		if _, err := in.Discard(int(d.uint32())); err != nil {
			return
		}
		const id, children = 0, 0 // No task handles a delivery, and it sends nothing on.
		t := int64(now())
		l.add(appendFields(record, reading, id, parent, sent, t, t, t, children<<32|int64(wire.Result)))
	}
}

// recordBytes returns the size of the span or note at the start of data, or 0 if that is not whole.
func recordBytes(data []byte) int {
	if len(data) < spanBytes {
		return 0
	}
	d := decoder(data[childrenOffset:])
	children, flags := d.uint32(), wire.Flags(d.uint32())
	size := spanBytes
	if flags&noteFlags != 0 {
		size += int(children)
	}
	if size > len(data) {
		return 0
	}
	return size
}

func decodeLog(log []byte) (spans []wire.Span, notes []wire.Note) {
	spans = make([]wire.Span, 0, len(log)/spanBytes)
	for size := recordBytes(log); size > 0; size = recordBytes(log) {
		d := decoder(log[:size])
		s := wire.Span{
			Reading: wire.ReadingID(d.int64()), ID: wire.SpanID(d.int64()), Parent: wire.SpanID(d.int64()),
			Sent: d.duration(), Arrived: d.duration(), Started: d.duration(), Ended: d.duration(),
			Children: int32(d.uint32()), Flags: wire.Flags(d.uint32()),
		}
		if s.Flags&noteFlags != 0 {
			notes = append(notes, wire.Note{Kind: s.Flags, Reading: s.Reading, Task: s.ID.Task(), Body: bytes.Clone(d)})
		} else {
			spans = append(spans, s)
		}
		log = log[size:]
	}
	return spans, notes
}

// appendFields appends numbers of eight bytes each, big-endian.
func appendFields(data []byte, fields ...int64) []byte {
	for _, field := range fields {
		data = binary.BigEndian.AppendUint64(data, uint64(field))
	}
	return data
}

// A decoder takes big-endian numbers off the front of a record. Unlike binary.Decode, it needs no reflection.
type decoder []byte

func (d *decoder) take(size int) []byte {
	front := (*d)[:size]
	*d = (*d)[size:]
	return front
}

func (d *decoder) uint32() uint32          { return binary.BigEndian.Uint32(d.take(4)) }
func (d *decoder) int64() int64            { return int64(binary.BigEndian.Uint64(d.take(8))) }
func (d *decoder) duration() time.Duration { return time.Duration(d.int64()) }
