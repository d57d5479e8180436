package shaper

import (
	"encoding/binary"
	"testing"

	"golang.org/x/sys/unix"
)

func TestARuleForAPortHoldsForThatPortAlone(t *testing.T) {
	const tcp, udp, icmp = unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_ICMP
	wall := Firewall{
		{Protocol: tcp, ToPort: PortRange{80, 80}, Drop: true}, {FromPort: PortRange{1000, 1999}}, {Protocol: tcp}, {Drop: true},
	}
	for _, c := range []struct {
		what               string
		protocol, words    uint8 // words is the length of the IP header, in fours of bytes
		fragment, from, to uint16
		dropped            bool
	}{
		{"the port", tcp, 5, 0, 1000, 80, true},
		{"the port, after IP options", tcp, 7, 0, 1000, 80, true},
		{"the next port", tcp, 5, 0, 80, 81, false},
		{"the end of a range", udp, 5, 0, 1999, 80, false},
		{"beyond that range", udp, 5, 0, 2000, 1999, true},
		{"ICMP whose bytes look like that range", icmp, 5, 0, 1500, 0, true},
		{"a first fragment", udp, 5, 0x2000, 2000, 80, true},
		{"a later fragment", udp, 5, 185, 2000, 80, false},
	} {
		data := make([]byte, 4*c.words)
		data[0], data[protocolOffset] = 4<<4|c.words, c.protocol
		binary.BigEndian.PutUint16(data[6:], c.fragment)
		data = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(data, c.from), c.to)
		if got := wall.dropsPacket(data); got != c.dropped {
			t.Errorf("%s: dropped is %t, want %t", c.what, got, c.dropped)
		}
	}
}
