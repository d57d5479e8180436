package agent

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/docker/storm"
)

// A Message is a reading or a tick, as the driver gives it to a sensor.
type Message struct {
	Reading ReadingID
	Due     time.Duration // from the start of the feed
	Time    time.Duration // by which operators put it in a window; negative while warming up
	Age     time.Duration // how long before it is due it was taken
	Body    []byte        // empty for a tick
}

// headerBytes precede a message's body, in a spool and on its way to a spout: its other
// four fields, and the body's length in four bytes, all big-endian.
const headerBytes = 36

// appendMessage encodes a message, with start added to its Due. A reading's body is padded with spaces to size bytes.
func appendMessage(data []byte, m Message, start time.Duration, size int) []byte {
	padding := max(0, size-len(m.Body))
	if m.Reading.IsTick() {
		padding = 0
	}
	for _, field := range [...]int64{int64(m.Reading), int64(start + m.Due), int64(m.Time), int64(m.Age)} {
		data = binary.BigEndian.AppendUint64(data, uint64(field))
	}
	data = binary.BigEndian.AppendUint32(data, uint32(len(m.Body)+padding))
	data = append(data, m.Body...)
	const spaces = "                                                                "
	for ; padding > 0; padding -= len(spaces) {
		data = append(data, spaces[:min(padding, len(spaces))]...)
	}
	return data
}

// A Spool adds messages to those that a source's sensor will send in a round.
// They wait on disk, so that a long trial takes none of the device's memory.
type Spool struct {
	Source   int // position among the job's operators
	Messages []Message
}

// cachedBytes is how much of a spool may gather in the page cache, which counts against the device's memory.
const cachedBytes = 4 << 20

func spoolFile(source int) string { return fmt.Sprintf("%s/spool-%d", storm.Work, source) }

// Spool stores messages for the next Feed.
func (d *Device) Spool(s Spool, _ *None) error { return s.appendTo(spoolFile(s.Source)) }

func (s Spool) appendTo(path string) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|unix.O_NOFOLLOW, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var data []byte
	for _, m := range s.Messages {
		data = appendMessage(data, m, 0, 0)
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size/cachedBytes == (size-int64(len(data)))/cachedBytes {
		return err
	}
	err = file.Sync() // the kernel drops only pages that are on disk
	uncache(file, size)
	return err
}

// uncache drops a file's first bytes from the page cache.
func uncache(file *os.File, bytes int64) {
	_ = unix.Fadvise(int(file.Fd()), 0, bytes, unix.FADV_DONTNEED) // if not, the kernel does it when memory is short
}

// A spoolReader goes through a spool's messages without allocating for each.
type spoolReader struct {
	head  Message // its Body is overwritten by the next
	ended bool    // there is no head

	file         *os.File
	in           *bufio.Reader
	header       [headerBytes]byte
	read, cached int64 // bytes read in all, and since the cache was last dropped
}

func newSpoolReader(file *os.File) *spoolReader {
	return &spoolReader{file: file, in: bufio.NewReaderSize(file, 1<<16)}
}

// next moves on to the next tick, or reading whose number is lane modulo lanes.
func (r *spoolReader) next(lane, lanes int) {
	for {
		r.ended = r.readMessage() != nil
		if r.ended || r.head.Reading.IsTick() || r.head.Reading.N()%lanes == lane {
			return
		}
	}
}

func (r *spoolReader) readMessage() error {
	h := r.header[:]
	if _, err := io.ReadFull(r.in, h); err != nil {
		return err
	}
	length := int(binary.BigEndian.Uint32(h[32:]))
	r.head = Message{
		Reading: field[ReadingID](h, 0), Due: field[time.Duration](h, 1), Time: field[time.Duration](h, 2), Age: field[time.Duration](h, 3),
		Body: slices.Grow(r.head.Body[:0], length)[:length],
	}
	r.read += int64(headerBytes + length)
	r.cached += int64(headerBytes + length)
	if r.cached > cachedBytes {
		uncache(r.file, r.read)
		r.cached = 0
	}
	_, err := io.ReadFull(r.in, r.head.Body)
	return err
}

func (r *spoolReader) close() { r.file.Close() }
