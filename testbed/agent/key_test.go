package agent

import (
	"bytes"
	"crypto/ed25519"
	"net"
	"os"
	"path/filepath"
	"testing"
)

func TestAnAgentKnowsTheGatewayByItsKey(t *testing.T) {
	ours, theirs := filepath.Join(t.TempDir(), "private", "key"), filepath.Join(t.TempDir(), "key")
	key, err := makeKey(ours)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := makeKey(ours); !key.Equal(again) {
		t.Error("a restart changed the key")
	}
	if info, err := os.Stat(ours); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key's file is %v (%v); want it for its owner alone", info, err)
	}
	if _, err := makeKey(theirs); err != nil {
		t.Fatal(err)
	}
	control := listen(t, "127.0.0.1", say(string(key.Public().(ed25519.PublicKey))))
	public, err := fetchKey(t.Context(), control.Addr().String(), int(control.Port()))
	if err != nil {
		t.Fatal(err)
	}

	admits := func(call func(net.Conn) error) bool {
		agent, caller := net.Pipe()
		defer agent.Close()
		go func() { _ = call(caller) }() // a failure shows as a refusal
		return isGateway(agent, public)
	}
	var earlier bytes.Buffer
	if !admits(func(c net.Conn) error { return prove(recorder{c, &earlier}, ours) }) {
		t.Error("the gateway was refused")
	}
	if admits(func(c net.Conn) error { return prove(c, theirs) }) {
		t.Error("another stack's gateway was admitted")
	}
	if admits(func(c net.Conn) error {
		_, _ = read[challenge](c)
		_, err := c.Write(earlier.Bytes())
		return err
	}) {
		t.Error("the answer to an earlier challenge was admitted")
	}
}

// A recorder keeps what is written to a connection.
type recorder struct {
	net.Conn
	written *bytes.Buffer
}

func (r recorder) Write(p []byte) (int, error) {
	r.written.Write(p)
	return r.Conn.Write(p)
}

func TestAStacksOwnContainersCannotAttach(t *testing.T) {
	d := attachServer{ownAddrs: func() ([]net.Addr, error) {
		return []net.Addr{
			&net.IPNet{IP: net.ParseIP("127.0.0.1"), Mask: net.CIDRMask(8, 32)},
			&net.IPNet{IP: net.ParseIP("::1"), Mask: net.CIDRMask(128, 128)},
			&net.IPNet{IP: net.ParseIP("172.18.16.2"), Mask: net.CIDRMask(20, 32)},
		}, nil
	}}
	for caller, want := range map[string]bool{
		"172.18.16.1": true, "192.0.2.7": true,
		"172.18.16.2": false, "172.18.16.3": false, "172.18.17.1": false, "127.0.0.1": false, "127.0.0.9": false,
	} {
		if err := d.checkCaller(net.ParseIP(caller)); (err == nil) != want {
			t.Errorf("%s: %v; want admitted to be %v", caller, err, want)
		}
	}
}
