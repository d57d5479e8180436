package shaper

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// A Firewall is a list of rules, of which the first that matches decides.
type Firewall []Rule

// A Rule drops or passes some packets. If it names ports, it matches only TCP and UDP.
type Rule struct {
	Protocol         uint8 // IP's number for it; zero is all
	FromPort, ToPort PortRange
	Drop             bool
}

// A PortRange is the ports from First to Last. The zero value stands for any packet, even one without ports.
type PortRange struct{ First, Last uint16 }

func (r PortRange) has(port uint16) bool {
	return r == PortRange{} || r.First <= port && port <= r.Last
}

// Drops reports whether the firewall drops a packet. Its ports are zero if its protocol has none.
func (f Firewall) Drops(protocol uint8, fromPort, toPort uint16) bool {
	for _, rule := range f {
		if (rule.Protocol == 0 || rule.Protocol == protocol) && rule.FromPort.has(fromPort) && rule.ToPort.has(toPort) {
			return rule.Drop
		}
	}
	return false
}

// dropsPacket is Drops for an IPv4 packet. Only a datagram's first fragment has
// the ports, so the later ones pass: without the first, the receiver discards them.
func (f Firewall) dropsPacket(data []byte) bool {
	const fragmentOffset, fragmentMask, portsBytes = 6, 0x1fff, 4
	if len(f) == 0 || binary.BigEndian.Uint16(data[fragmentOffset:])&fragmentMask != 0 {
		return false
	}
	protocol, headerBytes := data[protocolOffset], 4*int(data[0]&0xf)
	if protocol != unix.IPPROTO_TCP && protocol != unix.IPPROTO_UDP || len(data) < headerBytes+portsBytes {
		return f.Drops(protocol, 0, 0)
	}
	return f.Drops(protocol, binary.BigEndian.Uint16(data[headerBytes:]), binary.BigEndian.Uint16(data[headerBytes+2:]))
}
