package agent

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"time"

	"fogstorm/workloads"
)

// A Feed is a run of readings from one sensor.
type Feed struct {
	Sensor workloads.Sensor
	Index  int // the sensor's position among the trial's
	Round  int
	Start  time.Duration // on the host's monotonic clock
	Count  int
}

// A subscription opens a spout's connection: it wants every reading whose
// number is Lane modulo Lanes.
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
	d.lanes[int(s.Source)][s.Lane], d.open = spout, append(d.open, spout)
	_, _ = spout.Write([]byte{1}) // a spout that has gone shows as a dead worker
}

// Feed starts a feed, and returns at once.
func (d *Device) Feed(f Feed, _ *None) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	spouts := d.lanes[f.Sensor.Source]
	if len(spouts) == 0 || slices.Contains(spouts, nil) {
		return fmt.Errorf("not every spout has connected to the sensor on %s", f.Sensor.Device)
	}
	for lane, spout := range spouts {
		a, err := newAlarm()
		if err != nil {
			return err
		}
		d.open = append(d.open, a)
		go f.send(spout, lane, len(spouts), a)
	}
	return nil
}

// send keeps to the schedule. A spout that falls behind gets its readings late,
// but they still bear the time at which they were due.
func (f Feed) send(spout net.Conn, lane, lanes int, a alarm) {
	for n := lane; n < f.Count; n += lanes {
		due, body := f.Start+f.Sensor.Due(n), f.Sensor.Reading(n)
		head := envelope{Reading: NewReadingID(f.Round, f.Index, n), Sent: due, Length: int32(len(body))}
		message, _ := binary.Append(nil, binary.BigEndian, head) // fails only for types of no fixed size
		if a.sleepUntil(due) != nil {
			return
		}
		if _, err := spout.Write(append(message, body...)); err != nil {
			return // the rest count as lost
		}
	}
}
