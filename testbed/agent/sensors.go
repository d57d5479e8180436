package agent

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"fogstorm/docker/storm"
	"fogstorm/testbed/broker"
	"fogstorm/testbed/wire"
)

const (
	// headerBytes precede a message's body, in a spool and on its way to a spout: its other
	// four fields, and the body's length in four bytes, all big-endian.
	headerBytes = 36
	// bufferBytes is how much is read or written at once.
	bufferBytes = 64 << 10
	// cachedBytes is how much of a spool may gather in the page cache, which counts against the device's memory.
	cachedBytes = 4 << 20
	// spoolPrefix and the position of a source make the path of its spool.
	spoolPrefix = storm.Work + "/spool-"
)

// sensors send a device's readings to the spouts that have subscribed to them, or to a broker.
type sensors struct {
	deviceOff *atomic.Bool

	mu    sync.Mutex
	lanes lanes
	ahead map[netip.Addr]time.Duration // see [Device.SetClocks]
	open  closers

	publishers map[int]*broker.Publisher // by source
}

// lanes holds the connections of each source's spouts. Of n spouts, number i gets every tick, and every reading i modulo n.
type lanes map[int32][]net.Conn

// subscribe takes a spout's connection, which opens with its source and lane.
func (s *sensors) subscribe(spout net.Conn) {
	want, err := read[struct{ Source, Lane, Lanes int32 }](spout)
	if err != nil || want.Lane < 0 || want.Lane >= want.Lanes {
		spout.Close()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lanes[want.Source]) != int(want.Lanes) {
		s.lanes[want.Source] = make([]net.Conn, want.Lanes)
	}
	if dead := s.lanes[want.Source][want.Lane]; dead != nil { // That spout's device has been off.
		dead.Close()
	}
	s.lanes[want.Source][want.Lane] = spout
	s.open = append(s.open, spout)
	_, _ = spout.Write([]byte{1}) // If the spout has gone, the driver learns that its worker died.
}

func (s *sensors) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open.closeAll()
	clear(s.lanes)
	clear(s.publishers)
}

func (s *sensors) SetClocks(ahead map[netip.Addr]time.Duration, _ *none) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ahead = ahead
	return nil
}

func (*sensors) Spool(more wire.Spool, _ *none) error {
	return appendToSpool(spoolPrefix+strconv.Itoa(more.Source), more.Messages)
}

func (s *sensors) Feed(f wire.Feed, readers *int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := spoolPrefix + strconv.Itoa(f.Source)
	if s.publishers[f.Source] != nil {
		return s.startPublishing(f, path)
	}
	spouts := s.lanes[int32(f.Source)]
	if len(spouts) == 0 || slices.Contains(spouts, nil) {
		return errors.New("not every spout has connected to the sensor")
	}
	for lane := range spouts {
		spool, a, err := s.openSpool(path)
		if err != nil {
			return err
		}
		go s.send(f, spool, spouts, lane, a)
	}
	*readers = len(spouts)
	return os.Remove(path)
}

// openSpool opens a spool for one sender, with the alarm that times it. A reset ends the alarm, and the sender closes the file.
func (s *sensors) openSpool(path string) (spool *os.File, a alarm, err error) {
	spool, err = os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, a, err
	}
	a, err = newAlarm()
	if err != nil {
		return nil, a, errors.Join(err, spool.Close())
	}
	s.open = append(s.open, a)
	return spool, a, nil
}

// A batching is how a sensor groups its writes. A write for each reading would cost its device
// a tenth of a core at 5,000 readings a second. The spout holds back a reading until it is due.
type batching struct {
	gap   time.Duration // the least time between two writes
	early time.Duration // how long before a reading is due it causes a write
	ahead time.Duration // A write takes along the readings that are due within this time.
}

var (
	// A spout on the sensor's own device has each reading in hand before it is due.
	localBatching = batching{gap: 20 * time.Millisecond, early: 10 * time.Millisecond, ahead: 30 * time.Millisecond}
	// Any other must pay for the link, so a reading leaves when it is due. Those that are under
	// 0.5 ms apart leave together, each within 0.25 ms of its time.
	remoteBatching = batching{gap: 500 * time.Microsecond, ahead: 250 * time.Microsecond}
)

// send sends one lane of a spool on schedule. A spout that falls behind gets its readings late, but they
// still bear the time at which they were due. Those that find the device off or the spout gone count as lost.
func (s *sensors) send(f wire.Feed, file *os.File, spouts []net.Conn, lane int, a alarm) {
	defer file.Close()
	spool := &spoolReader{file: file, in: bufio.NewReaderSize(file, bufferBytes), lane: lane, lanes: len(spouts)}
	var batch []byte
	var lastWrite time.Duration
	_, _, b := s.spout(spouts, lane)
	spool.next()
	for !spool.ended && a.sleepUntil(max(f.Start+spool.head.Due-b.early, lastWrite+b.gap)) == nil {
		lastWrite = now()
		var spout net.Conn
		var clockAhead time.Duration
		spout, clockAhead, b = s.spout(spouts, lane)
		isDue := func() bool { return !spool.ended && f.Start+spool.head.Due <= lastWrite+b.ahead }
		for isDue() {
			batch = batch[:0]
			for isDue() && len(batch) < bufferBytes {
				batch = appendMessage(batch, spool.head, f.Start+clockAhead, int(f.Size))
				spool.next()
			}
			if !s.deviceOff.Load() {
				_, _ = spout.Write(batch)
			}
		}
	}
}

// spout returns the present reader of a lane, which a restarted spout replaces, how far its clock is ahead, and its batching.
func (s *sensors) spout(spouts []net.Conn, lane int) (net.Conn, time.Duration, batching) {
	s.mu.Lock()
	defer s.mu.Unlock()
	spout := spouts[lane]
	there := spout.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	here := spout.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	if there == here {
		return spout, 0, localBatching
	}
	return spout, s.ahead[there], remoteBatching
}

// appendMessage encodes a message, with start added to its Due. A reading's body is padded with spaces to size bytes.
func appendMessage(data []byte, m wire.Message, start time.Duration, size int) []byte {
	padding := max(0, size-len(m.Body))
	if m.Reading.IsTick() {
		padding = 0
	}
	data = appendFields(data, int64(m.Reading), int64(start+m.Due), int64(m.Time), int64(m.Age))
	data = binary.BigEndian.AppendUint32(data, uint32(len(m.Body)+padding))
	data = append(data, m.Body...)
	const spaces = "                                                                "
	for ; padding > 0; padding -= len(spaces) {
		data = append(data, spaces[:min(padding, len(spaces))]...)
	}
	return data
}

func appendToSpool(path string, messages []wire.Message) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|unix.O_NOFOLLOW, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var data []byte
	for _, m := range messages {
		data = appendMessage(data, m, 0, 0)
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size/cachedBytes == (size-int64(len(data)))/cachedBytes {
		return err
	}
	err = file.Sync() // The kernel drops only pages that are on disk.
	uncache(file, size)
	return err
}

// uncache drops a file's first bytes from the page cache. If that fails, the kernel drops them when memory is short.
func uncache(file *os.File, bytes int64) {
	_ = unix.Fadvise(int(file.Fd()), 0, bytes, unix.FADV_DONTNEED)
}

// A spoolReader goes through one lane of a spool's messages, without allocating for each.
type spoolReader struct {
	head  wire.Message // Its Body is overwritten by the next.
	ended bool         // There is no head.

	file           *os.File
	in             *bufio.Reader
	lane, lanes    int
	header         [headerBytes]byte
	read, uncached int64 // bytes from the start of the file
}

func (r *spoolReader) next() {
	for {
		r.ended = r.readMessage() != nil
		if r.ended || r.head.Reading.IsTick() || r.head.Reading.N()%r.lanes == r.lane {
			return
		}
	}
}

func (r *spoolReader) readMessage() error {
	if _, err := io.ReadFull(r.in, r.header[:]); err != nil {
		return err
	}
	d := decoder(r.header[:])
	r.head = wire.Message{Reading: wire.ReadingID(d.int64()), Due: d.duration(), Time: d.duration(), Age: d.duration(), Body: r.head.Body}
	length := int(d.uint32())
	r.head.Body = slices.Grow(r.head.Body[:0], length)[:length]
	r.read += int64(headerBytes + length)
	if r.read-r.uncached > cachedBytes {
		uncache(r.file, r.read)
		r.uncached = r.read
	}
	_, err := io.ReadFull(r.in, r.head.Body)
	return err
}
