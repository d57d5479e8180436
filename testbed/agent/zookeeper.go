package agent

import (
	"io"
	"net"
	"strconv"

	"fogstorm/docker/storm"
)

// zooKeeperRelay returns a handler that passes a client on to the ZooKeeper of the control container. No delay lies between
// a device and that container, so to a client on another device it is as if ZooKeeper ran on this one.
func zooKeeperRelay(control string) func(net.Conn) {
	return func(client net.Conn) { relayTo(net.JoinHostPort(control, strconv.Itoa(storm.ZooKeeperPort)), client) }
}

// relayTo joins a client to the server at an address, until either of them closes its connection.
func relayTo(address string, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return // The client sees its connection close, and tries again.
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // Any error ends the relay, as the end of the stream does.
	}()
	_, _ = io.Copy(client, server)
}
