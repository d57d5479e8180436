package agent

import (
	"errors"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"fogstorm/planner/model"
)

// A Feed starts to send what was spooled.
type Feed struct {
	Source int
	Start  time.Duration // on the host's monotonic clock
	Size   model.Bytes   // that shorter readings are padded to
}

// A subscription opens a spout's connection: it wants every tick, and every
// reading whose number is Lane modulo Lanes.
type subscription struct{ Source, Lane, Lanes int32 }

func (d *Device) subscribe(spout net.Conn) {
	s, err := read[subscription](spout)
	if err != nil || s.Lane < 0 || s.Lane >= s.Lanes {
		spout.Close()
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.lanes[int(s.Source)]) != int(s.Lanes) {
		d.lanes[int(s.Source)] = make([]net.Conn, s.Lanes)
	}
	if dead := d.lanes[int(s.Source)][s.Lane]; dead != nil { // its device has been off
		dead.Close()
	}
	d.lanes[int(s.Source)][s.Lane], d.open = spout, append(d.open, spout)
	_, _ = spout.Write([]byte{1}) // a spout that has gone shows as a dead worker
}

// Feed starts a feed, and returns at once, with the number of spouts that read it.
func (d *Device) Feed(f Feed, lanes *int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	spouts := d.lanes[f.Source]
	if len(spouts) == 0 || slices.Contains(spouts, nil) {
		return errors.New("not every spout has connected to the sensor")
	}
	for lane := range spouts {
		spool, err := os.OpenFile(spoolFile(f.Source), os.O_RDONLY|syscall.O_NOFOLLOW, 0)
		if err != nil {
			return err
		}
		a, err := newAlarm()
		if err != nil {
			return errors.Join(err, spool.Close())
		}
		d.open = append(d.open, a)
		go d.send(f, newSpoolReader(spool), spouts, lane, a)
	}
	*lanes = len(spouts)
	return os.Remove(spoolFile(f.Source))
}

// A cadence is how a sensor groups its writes. A write for each reading would cost its device
// a tenth of a core at 5,000 readings a second. The spout holds back a reading until it is due.
type cadence struct {
	gap   time.Duration // the least time between two writes
	early time.Duration // how long before a reading is due it causes a write
	ahead time.Duration // a write takes along the readings that are due within this time
}

var (
	// A spout on the sensor's own device has each reading in hand before it is due.
	nearCadence = cadence{gap: 20 * time.Millisecond, early: 10 * time.Millisecond, ahead: 30 * time.Millisecond}
	// Any other must pay for the link, so a reading leaves when it is due. Those that are under
	// 0.5 ms apart leave together, each within 0.25 ms of its time.
	farCadence = cadence{gap: 500 * time.Microsecond, ahead: 250 * time.Microsecond}
)

// next returns when to write a reading, given when it is due and when the last write began.
func (c cadence) next(due, last time.Duration) time.Duration { return max(due-c.early, last+c.gap) }

// writeBytes is the size from which a write takes no more readings along.
const writeBytes = 64 << 10

// send keeps to the schedule. A spout that falls behind gets its readings late,
// but they still bear the time at which they were due. Those that find the
// device off or the spout gone count as lost.
func (d *Device) send(f Feed, spool *spoolReader, spouts []net.Conn, lane int, a alarm) {
	defer spool.close()
	var batch []byte
	var last time.Duration
	_, _, c := d.spout(spouts, lane)
	for spool.next(lane, len(spouts)); !spool.ended; {
		if a.sleepUntil(c.next(f.Start+spool.head.Due, last)) != nil {
			return
		}
		last = now()
		var spout net.Conn
		var ahead time.Duration
		spout, ahead, c = d.spout(spouts, lane)
		isDue := func() bool { return !spool.ended && f.Start+spool.head.Due <= last+c.ahead }
		for isDue() {
			for batch = batch[:0]; isDue() && len(batch) < writeBytes; spool.next(lane, len(spouts)) {
				batch = appendMessage(batch, spool.head, f.Start+ahead, int(f.Size))
			}
			if !d.power.off.Load() {
				_, _ = spout.Write(batch)
			}
		}
	}
}

// spout returns the present reader of a lane, which a restarted spout replaces, how far its clock is ahead, and its cadence.
func (d *Device) spout(spouts []net.Conn, lane int) (net.Conn, time.Duration, cadence) {
	d.mu.Lock()
	defer d.mu.Unlock()
	spout := spouts[lane]
	there := spout.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	here := spout.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	if there == here {
		return spout, 0, nearCadence
	}
	return spout, d.ahead[there], farCadence
}
