package agent

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"fogstorm/testbed/wire"
)

// A spoutEnd records what a sensor writes to a spout at an address.
type spoutEnd struct {
	net.Conn
	addr   net.TCPAddr
	data   []byte
	writes []spoutWrite
}

type spoutWrite struct {
	at  time.Duration
	end int // in data
}

var sensorAddr = net.TCPAddr{IP: net.IPv4(10, 0, 0, 1)}

func (*spoutEnd) LocalAddr() net.Addr    { return &sensorAddr }
func (s *spoutEnd) RemoteAddr() net.Addr { return &s.addr }

func (s *spoutEnd) Write(data []byte) (int, error) {
	s.data = append(s.data, data...)
	s.writes = append(s.writes, spoutWrite{now(), len(s.data)})
	return len(data), nil
}

// play sends messages to the last of some lanes, and returns when the feed started and how often it allocated.
func play(t *testing.T, messages []wire.Message, f wire.Feed, lanes int, spout *spoutEnd) (start time.Duration, allocations uint64) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "spool")
	if err := appendToSpool(path, messages); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	a, err := newAlarm()
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	spouts := make([]net.Conn, lanes)
	spouts[lanes-1] = spout
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f.Start = now()
	newDeviceServer().send(f, file, spouts, lanes-1, a)
	runtime.ReadMemStats(&after)
	return f.Start, after.Mallocs - before.Mallocs
}

func TestSpoutGetsItsLanePaddedAndEveryTick(t *testing.T) {
	long := bytes.Repeat([]byte("x"), 200)
	spout := &spoutEnd{addr: sensorAddr}
	start, _ := play(t, []wire.Message{
		{Reading: 0, Body: []byte("other lane")},
		{Reading: 1, Due: 1, Time: -2, Age: 3, Body: []byte("short")},
		{Reading: wire.NewTickID(0, 0), Due: 4, Time: 4},
		{Reading: 3, Due: 5, Body: long},
	}, wire.Feed{Size: 100}, 2, spout)
	want := encode(t, []time.Duration{1, start + 1, -2, 3}, int32(100), []byte("short"), bytes.Repeat([]byte(" "), 95),
		wire.NewTickID(0, 0), []time.Duration{start + 4, 4, 0}, int32(0),
		[]time.Duration{3, start + 5, 0, 0}, int32(200), long)
	if !bytes.Equal(spout.data, want) {
		t.Errorf("the spout got\n%q, want\n%q", spout.data, want)
	}
}

func TestFastSensorWritesSeldomAndNotTooSoon(t *testing.T) {
	const readings, every = 10_000, 20 * time.Microsecond // 200 ms at 50,000 a second
	var messages []wire.Message
	for n := range readings {
		messages = append(messages, wire.Message{Reading: wire.ReadingID(n), Due: time.Duration(n) * every})
	}
	for name, c := range map[string]struct {
		addr       net.TCPAddr
		mostWrites int
		mostEarly  time.Duration
	}{
		"on its own device": {sensorAddr, 16, 30 * time.Millisecond},
		"over a link":       {net.TCPAddr{IP: net.IPv4(10, 0, 0, 2)}, 410, 250 * time.Microsecond},
	} {
		spout := &spoutEnd{addr: c.addr}
		start, allocations := play(t, messages, wire.Feed{}, 1, spout)
		if len(spout.data) != readings*headerBytes || len(spout.writes) > c.mostWrites || allocations > readings/3 {
			t.Errorf("%s: %d readings in %d writes with %d allocations; want %d in at most %d, and no allocation for each",
				name, len(spout.data)/headerBytes, len(spout.writes), allocations, readings, c.mostWrites)
		}
		for _, w := range spout.writes {
			if early := start + messages[w.end/headerBytes-1].Due - w.at; early > c.mostEarly {
				t.Fatalf("%s: a reading left %v before it was due, want at most %v", name, early, c.mostEarly)
			}
		}
	}
}
