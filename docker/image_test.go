package docker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/client"
)

// engineWithout returns a mock engine that has no image until it has answered a pull with that message.
func engineWithout(t *testing.T, message string) (e *Engine, pulls *atomic.Int32) {
	pulls = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/images/create"):
			pulls.Add(1)
			fmt.Fprintln(w, message)
		case pulls.Load() == 0:
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, `{"Config": {"ExposedPorts": {"8883/tcp": {}, "53/udp": {}, "1883/tcp": {}}}}`)
		}
	}))
	t.Cleanup(server.Close)
	api, err := client.NewClientWithOpts(client.WithHost("tcp://" + server.Listener.Addr().String()))
	if err != nil {
		t.Fatal(err)
	}
	return &Engine{api: api, say: func(string) {}}, pulls
}

func TestAMissingImageIsPulledOnce(t *testing.T) {
	e, pulls := engineWithout(t, `{"status": "done"}`)
	for range 2 {
		if ports, err := e.Provide(t.Context(), "broker:2"); err != nil || !slices.Equal(ports, []uint16{1883, 8883}) || pulls.Load() != 1 {
			t.Errorf("ports %v after %d pulls (%v), want the two TCP ports after one", ports, pulls.Load(), err)
		}
	}
}

func TestAFailedPullGivesCauseAndRemedy(t *testing.T) {
	e, _ := engineWithout(t, `{"errorDetail": {"message": "access denied"}}`)
	_, err := e.Provide(t.Context(), "broker:2")
	for _, part := range []string{"lacks the image broker:2", "access denied", "docker pull"} {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}
