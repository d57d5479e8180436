package stack_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"fogstorm/testbed/cli"
)

// TestMain lets this program be the command line, and also what runs in the containers.
func TestMain(m *testing.M) {
	switch args := slices.Concat(os.Args[1:], []string{""}); args[0] {
	case "up", "down", "agent":
		os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
	case "plain":
		log.Fatal(servePlain())
	case "touch":
		if err := os.WriteFile(args[1], []byte("touched"), 0o644); err != nil {
			log.Fatal(err)
		}
	default:
		os.Exit(m.Run())
	}
}

// servePlain is a user's program, which knows nothing of fogstorm. It echoes UDP, and measures on request.
func servePlain() error {
	echo, err := net.ListenUDP("udp4", &net.UDPAddr{Port: 9000})
	if err != nil {
		return err
	}
	_ = echo.SetReadBuffer(1 << 20) // else a burst is tried again
	go func() {
		for packet := make([]byte, 1500); ; {
			if _, peer, err := echo.ReadFromUDP(packet); err == nil {
				binary.BigEndian.PutUint64(packet, uint64(time.Now().UnixNano()))
				_, _ = echo.WriteToUDP(packet[:8], peer)
			}
		}
	}()
	http.HandleFunc("/burst", func(w http.ResponseWriter, r *http.Request) {
		count, _ := strconv.Atoi(r.FormValue("count"))
		size, _ := strconv.Atoi(r.FormValue("size"))
		_ = json.NewEncoder(w).Encode(sendBurst(r.Form["to"], count, size))
	})
	http.HandleFunc("/self", func(w http.ResponseWriter, _ *http.Request) {
		dir, _ := os.Getwd()
		fmt.Fprint(w, os.Getenv("FOGIFY_NAME"), " ", os.Getenv("FOGIFY_SERVICE_NAME"), " ", os.Getenv("GREETING"), " ", os.Getuid(), " ", dir)
	})
	http.HandleFunc("/ask", func(w http.ResponseWriter, r *http.Request) {
		addrs, _ := net.LookupHost(r.FormValue("label"))
		fmt.Fprint(w, len(addrs), " ")
		if reply, err := http.Get("http://" + r.FormValue("label") + ":8000/self"); err == nil {
			defer reply.Body.Close()
			_, _ = io.Copy(w, reply.Body)
		}
	})
	started := time.Now()
	stored, _ := filepath.Glob("/store/*")
	http.HandleFunc("/stored", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, stored) }) // as it was at the start
	http.HandleFunc("/started", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, started.UnixNano()) })
	http.HandleFunc("/crash", func(http.ResponseWriter, *http.Request) { time.AfterFunc(50*time.Millisecond, func() { os.Exit(1) }) })
	http.Handle("/", http.FileServer(http.Dir("/")))
	return http.ListenAndServe(":8000", nil)
}

// A burst is what came of packets that were sent back to back. Containers share the host's clock.
type burst struct {
	Echoed    int
	Out, Back time.Duration // from the start until the last arrived, and from then until its echo did
}

// sendBurst sends so many IP packets of a size to each address.
func sendBurst(to []string, count, size int) (b burst) {
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return b
	}
	defer conn.Close()
	_ = conn.SetReadBuffer(1 << 20)
	packet, start := make([]byte, size-28), time.Now()
	for range count {
		for _, addr := range to {
			_, _ = conn.WriteToUDP(packet, &net.UDPAddr{IP: net.ParseIP(addr), Port: 9000})
		}
	}
	for ; b.Echoed < count*len(to); b.Echoed++ {
		_ = conn.SetReadDeadline(time.Now().Add(300 * time.Millisecond))
		if _, err := conn.Read(packet); err != nil {
			break
		}
		if arrived := time.Unix(0, int64(binary.BigEndian.Uint64(packet))); arrived.Sub(start) > b.Out {
			b.Out, b.Back = arrived.Sub(start), time.Since(arrived)
		}
	}
	return b
}
