package docker

import (
	"archive/tar"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// A recordingEngine is a stand-in for an engine, which notes every request that would change something.
type recordingEngine struct {
	mu  sync.Mutex
	log strings.Builder
}

func (e *recordingEngine) note(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	fmt.Fprintf(&e.log, format+"\n", args...)
}

// withoutZeros returns decoded JSON without the members that are null, false, 0 or empty.
func withoutZeros(v any) any {
	if object, ok := v.(map[string]any); ok {
		for key, member := range object {
			switch fmt.Sprint(withoutZeros(member)) {
			case "<nil>", "false", "0", "", "map[]", "[]", "[0 0]":
				delete(object, key)
			}
		}
	}
	return v
}

func (e *recordingEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	is := func(suffix string) bool { return strings.HasSuffix(r.URL.Path, suffix) }
	if r.Method != http.MethodGet && r.Method != http.MethodHead && !is("/wait") {
		_, path, _ := strings.Cut(r.URL.Path[1:], "/")
		e.note("%s %s %s", r.Method, path, r.URL.Query().Get("name"))
	}
	switch {
	case is("/create") || is("/connect"):
		var body any
		_ = json.NewDecoder(r.Body).Decode(&body)
		text, _ := json.MarshalIndent(withoutZeros(body), "", " ")
		e.note("%s", text)
		fmt.Fprintf(w, `{"Id": %q}`, r.URL.Query().Get("name"))
	case is("/archive") && r.Method == http.MethodPut:
		archive := tar.NewReader(r.Body)
		for file, err := archive.Next(); err == nil; file, err = archive.Next() {
			e.note(" %s, of kind %c and mode %o, for user %d", file.Name, file.Typeflag, file.Mode, file.Uid)
		}
	case is("/attach"):
		conn, _, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
	case is("/archive") || is("/fogstorm-lease/json"):
		http.NotFound(w, r)
	case is("/version"):
		fmt.Fprintf(w, `{"ApiVersion": "1.52", "Os": "linux", "Arch": %q}`, runtime.GOARCH)
	case is("/info"):
		fmt.Fprint(w, `{"CgroupDriver": "systemd"}`)
	case is("/containers/json") || is("/networks"):
		fmt.Fprint(w, `[]`)
	case is("/json") && strings.Contains(r.URL.Path, "/containers/"):
		stack := regexp.MustCompile(`fogstorm-\w+_`).FindString(r.URL.Path)
		fmt.Fprintf(w, `{"State": {"Running": true, "Pid": 7}, "HostConfig": {}, "NetworkSettings": {"Networks":
			{"net": {"IPAddress": "192.0.2.1"}, "%[1]slan": {"IPAddress": "192.0.2.2"}, "%[1]swan": {"IPAddress": "192.0.2.3"}}}}`, stack)
	case !is("/logs"):
		fmt.Fprint(w, `{}`)
	}
}

// The golden file holds each kind of container to its rights, limits, labels and files.
func TestEachKindOfContainerGetsItsSettings(t *testing.T) {
	dockerConfig(t)
	mock := &recordingEngine{}
	t.Setenv("DOCKER_HOST", serveSocket(t, mock))
	ctx := t.Context()
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	e, err := Connect(ctx, func(text string) { t.Error(text) })
	must(e, err)
	files := map[string]string{"/work/conf/a": "container.go"}
	device, err := e.Start(ctx, Spec{
		Name: "gw", Image: "ours", Network: "net", Command: []string{"run"}, Env: []string{"A=1"}, DNS: []string{"127.0.0.1"},
		Init: true, Memory: 1000,
	})
	must(device, err)
	must(e.Start(ctx, Spec{Name: "shaper", Image: "ours", Network: "net", Shaper: true}))
	must(e.Start(ctx, Spec{Name: "sentinel", Image: "ours", Network: "net", Cgroups: true}))
	must(device.StartSidecar(ctx, Sidecar{Name: "broker", Image: "theirs", Command: []string{"serve"}, Env: []string{"B=2"}, Files: files}))
	must(e.Run(ctx, Task{Image: "ours", Command: []string{"main"}, Dir: "/work", Files: files, Result: "/out", Memory: 2000, Time: time.Minute}))
	must(e.Stack().StartShaper(ctx, "mesh"))
	member := MemberSpec{Name: "a.1", Alias: "a", Networks: []string{"lan", "wan"}, Caps: Caps{0.5, 3000}}
	member.Service.Image = "theirs"
	member.Service.Labels = types.Labels{ownerLabel: "forged", "own": "kept"}
	must(e.Stack().Start(ctx, member))
	must(nil, e.Close())

	got := strings.ReplaceAll(mock.log.String(), e.owner, "OWNER")
	got = regexp.MustCompile(`(task-|fogstorm-shaper:|holder": ")[^"/\n]*[^"/\n ]`).ReplaceAllString(got, "${1}X")
	got = strings.ReplaceAll(got, " \n", "\n")
	const golden = "testdata/containers.golden"
	if *update {
		must(nil, os.WriteFile(golden, []byte(got), 0o644))
	}
	if want, _ := os.ReadFile(golden); got != string(want) {
		t.Errorf("the requests differ from %s; run the test with -update, and read the diff", golden)
	}
}
