package agent

import (
	"io"
	"net"
)

// echoRequests stands in for a service on this device: it answers each of an operator's requests with as many bytes.
func echoRequests(operator net.Conn) {
	defer operator.Close()
	const requestBytes = 100 // as in the Java class RoundTrips
	request := make([]byte, requestBytes)
	for {
		if _, err := io.ReadFull(operator, request); err != nil {
			return
		}
		if _, err := operator.Write(request); err != nil {
			return
		}
	}
}
