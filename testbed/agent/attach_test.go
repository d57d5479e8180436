package agent

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"fogstorm/testbed/wire"
)

// listen serves on a loopback address until the test ends.
func listen(t *testing.T, host string, handle func(net.Conn)) netip.AddrPort {
	t.Helper()
	listener, err := net.Listen("tcp4", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go handle(conn)
		}
	}()
	return netip.MustParseAddrPort(listener.Addr().String())
}

func attachTo(at netip.AddrPort) (*Gateway, []Member, error) {
	conn, err := net.Dial("tcp4", at.String())
	if err != nil {
		return nil, nil, err
	}
	return Attach(conn)
}

func say(text string) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = io.WriteString(conn, text)
		conn.Close()
	}
}

func TestOneDriverAttachesAndReachesTheStackAlone(t *testing.T) {
	member, stranger := listen(t, "127.0.0.2", say("member")), listen(t, "127.0.0.3", say("stranger"))
	known := map[string]netip.Addr{"gw": member.Addr(), "other": stranger.Addr()}
	d := attachServer{names: []string{"gw", "gone"}, lock: filepath.Join(t.TempDir(), "lock")}
	d.resolve = func(name string) netip.Addr { return known[name] }
	d.ownAddrs = func() ([]net.Addr, error) { return nil, nil }
	at := listen(t, "127.0.0.1", d.serve)

	gateway, members, err := attachTo(at)
	if err != nil || len(members) != 2 || members[0] != (Member{"gw", member.Addr()}) || members[1].Addr.IsValid() {
		t.Fatalf("members = %v, %v", members, err)
	}
	conn, err := gateway.Dial(member.Addr(), member.Port())
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(conn); string(text) != "member" {
		t.Errorf("the member said %q", text)
	}
	if _, err := gateway.Dial(stranger.Addr(), stranger.Port()); err == nil {
		t.Error("the gateway forwarded to an address outside the stack")
	}
	if _, _, err := attachTo(at); err == nil || !strings.Contains(err.Error(), "another fogstorm run is attached") {
		t.Errorf("a second driver got %v", err)
	}
	gateway.Close()
	if gateway, _, err = attachTo(at); err != nil {
		t.Fatalf("once the first driver had left, the next got %v", err)
	}
	gateway.Close()
}

func TestAttachSaysWhatElseAnswers(t *testing.T) {
	for greeting, want := range map[string]string{
		"":                                "not fogstorm's control container",
		"SSH-2.0\r\n":                     "not fogstorm's control container",
		`{"fogstorm_build":"0ff"}` + "\n": `another build of fogstorm ("0ff"`,
	} {
		if _, _, err := attachTo(listen(t, "127.0.0.1", say(greeting))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %q: %v, want %q", greeting, err, want)
		}
	}
}

func TestCapsUnderEitherCgroupVersion(t *testing.T) {
	v1 := func(quota, memory string) fstest.MapFS {
		return fstest.MapFS{
			"cpu/cpu.cfs_quota_us": {Data: []byte(quota)}, "cpu/cpu.cfs_period_us": {Data: []byte("100000\n")},
			"memory/memory.limit_in_bytes": {Data: []byte(memory)},
		}
	}
	v2 := func(quota, memory string) fstest.MapFS {
		return fstest.MapFS{"cpu.max": {Data: []byte(quota + " 100000\n")}, "memory.max": {Data: []byte(memory)}}
	}
	for want, versions := range map[wire.Caps][]fstest.MapFS{
		{CPU: 0.2, Period: 100 * time.Millisecond, Memory: 4096}: {v1("20000\n", "4096\n"), v2("20000", "4096\n")},
		{Period: 100 * time.Millisecond}:                         {v1("-1\n", "9223372036854771712\n"), v2("max", "max\n")},
	} {
		for i, files := range versions {
			if got, err := capsIn(files); got != want || err != nil {
				t.Errorf("version %d: %v, %v; want %v", i+1, got, err, want)
			}
		}
	}
}

func TestAFileAppearsWholeAndOnlyInItsFolder(t *testing.T) {
	root := t.TempDir()
	folder := filepath.Join(root, "work")
	path := filepath.Join(folder, "jars", "a.jar")
	if err := errors.Join(os.Mkdir(folder, 0o755), os.Symlink(root, filepath.Join(folder, "link"))); err != nil {
		t.Fatal(err)
	}
	for _, p := range []Piece{{Data: []byte("of a driver that was cut off")}, {Data: []byte("ab")}, {Offset: 2, Data: []byte("c"), Last: true}} {
		if _, err := os.Stat(path); err == nil {
			t.Error("the file appeared before its last piece")
		}
		p.Path = path
		if err := p.store(folder); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(path); !bytes.Equal(got, []byte("abc")) {
		t.Errorf("the file holds %q", got)
	}
	for _, outside := range []string{"/../b.jar", "/link/b.jar"} {
		if err := (Piece{Path: folder + outside, Last: true}).store(folder); err == nil {
			t.Errorf("%s was stored outside the folder", outside)
		}
	}
}
