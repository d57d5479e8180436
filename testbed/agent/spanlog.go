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
)

const (
	spanBytes = 64 // of an encoded [Span]
	// envelopeBytes precede the body of a result on its way from a sink: the reading, the
	// parent and the time sent, as in a span, and the body's length in four bytes.
	envelopeBytes = 28
)

// A spanLog keeps a device's spans and notes until the driver takes them. It
// leaves them encoded, as the agent shares a core with its device, and on some hosts the cap too.
type spanLog struct {
	mu      sync.Mutex
	records []byte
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
	l.records = make([]byte, 0, len(taken)+len(taken)/4) // so that a steady flow never has to grow it
	return taken
}

// receive adds what a worker writes. It adds only whole records, as a worker may die in the middle of one.
func (l *spanLog) receive(worker net.Conn) {
	defer worker.Close()
	var pending []byte
	for {
		pending = slices.Grow(pending, 1<<16)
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

// receiveResults adds a span for each of a sink's results, when that has wholly arrived.
func (l *spanLog) receiveResults(sink io.Reader) {
	in := bufio.NewReaderSize(sink, 1<<16)
	envelope, record := make([]byte, envelopeBytes), make([]byte, 0, spanBytes)
	for {
		if _, err := io.ReadFull(in, envelope); err != nil {
			return
		}
		if _, err := in.Discard(int(binary.BigEndian.Uint32(envelope[24:]))); err != nil {
			return
		}
		t := now()
		l.add(appendSpan(record, Span{
			Reading: field[ReadingID](envelope, 0), Parent: field[SpanID](envelope, 1), Sent: field[time.Duration](envelope, 2),
			Arrived: t, Started: t, Ended: t, Flags: Result,
		}))
	}
}

// recordBytes returns the size of the span or note at the start of data, or 0 if that is not whole.
func recordBytes(data []byte) int {
	if len(data) < spanBytes {
		return 0
	}
	size := spanBytes
	if Flags(binary.BigEndian.Uint32(data[60:])).isNote() {
		size += int(binary.BigEndian.Uint32(data[56:]))
	}
	if size > len(data) {
		return 0
	}
	return size
}

func (f Flags) isNote() bool { return f&(Output|Fault|Profile) != 0 }

func decodeLog(log []byte) (spans []Span, notes []Note) {
	spans = make([]Span, 0, len(log)/spanBytes)
	for size := recordBytes(log); size > 0; size = recordBytes(log) {
		s := Span{
			Reading: field[ReadingID](log, 0), ID: field[SpanID](log, 1), Parent: field[SpanID](log, 2),
			Sent: field[time.Duration](log, 3), Arrived: field[time.Duration](log, 4), Started: field[time.Duration](log, 5), Ended: field[time.Duration](log, 6),
			Children: int32(binary.BigEndian.Uint32(log[56:])), Flags: Flags(binary.BigEndian.Uint32(log[60:])),
		}
		if s.Flags.isNote() {
			notes = append(notes, Note{s.Flags, s.Reading, s.ID.Task(), bytes.Clone(log[spanBytes:size])})
		} else {
			spans = append(spans, s)
		}
		log = log[size:]
	}
	return spans, notes
}

func appendSpan(data []byte, s Span) []byte {
	for _, field := range [...]int64{int64(s.Reading), int64(s.ID), int64(s.Parent), int64(s.Sent), int64(s.Arrived), int64(s.Started), int64(s.Ended)} {
		data = binary.BigEndian.AppendUint64(data, uint64(field))
	}
	data = binary.BigEndian.AppendUint32(data, uint32(s.Children))
	return binary.BigEndian.AppendUint32(data, uint32(s.Flags))
}

// field returns the nth of the eight-byte numbers with which a record starts.
func field[T ~int64](record []byte, n int) T { return T(binary.BigEndian.Uint64(record[8*n:])) }
