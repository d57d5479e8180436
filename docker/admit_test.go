package docker

import (
	"encoding/json"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/docker/docker/api/types"
)

func TestAnEngineThatCannotServeIsRefused(t *testing.T) {
	for want, change := range map[string]func(*types.Version){
		"":                 func(*types.Version) {},
		"20.10 or later":   func(v *types.Version) { v.APIVersion = "1.40" },
		"on linux/s390x":   func(v *types.Version) { v.Arch = "s390x" },
		"runs on windows/": func(v *types.Version) { v.Os = "windows" },
		"is Podman":        func(v *types.Version) { v.Components = []types.ComponentVersion{{Name: "Podman Engine"}} },
	} {
		version := types.Version{APIVersion: "1.52", Os: "linux", Arch: runtime.GOARCH, Components: []types.ComponentVersion{{Name: "Engine"}}}
		change(&version)
		address := serveSocket(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(version) }))
		api, err := dial(t.Context(), withAddress(address))
		if err != nil {
			t.Fatal(err)
		}
		if err := checkVersion(t.Context(), api, address); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: the error is %v; want %q", version, err, want)
		}
		api.Close()
	}
}
