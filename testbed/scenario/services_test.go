package scenario

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"fogstorm/planner/model"
)

const beforeServices = `devices: [{name: gw, count: 2, cpu: 1, memory: 1GiB}, {name: The Cloud, cpu: 1, memory: 1GiB}]
operators: [{name: in, at: gw, rate: 1/s}, {name: out, inputs: [in]}]
services:
`

func TestServicesAreReadAndResolved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	conf := filepath.Join(dir, "my broker.conf")
	if err := os.WriteFile(conf, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	text := []byte(beforeServices + `
  - {name: mqtt.plant.example, image: "broker:2", at: gw-1, port: 1883, command: broker -c /b.conf, files: {/b.conf: my broker.conf}}
  - {name: my_db, image: db, at: The Cloud, port: 1883, command: [sh, -c, "a && b", 007], env: {PIN: 007, TLS: no, NONE: ""}}
`)
	want := []model.Service{
		{Name: "mqtt.plant.example", Image: "broker:2", At: "gw-1", Port: 1883, Command: []string{"broker", "-c", "/b.conf"}, Files: map[string]string{"/b.conf": conf}},
		{Name: "my_db", Image: "db", At: "The Cloud", Port: 1883, Command: []string{"sh", "-c", "a && b", "007"}, Env: map[string]string{"PIN": "007", "TLS": "no", "NONE": ""}},
	}
	for _, file := range []string{filepath.Join(dir, "plant.yaml"), "elsewhere/resolved.yaml"} {
		s, err := Parse(file, text)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(s.Fleet.Services, want) {
			t.Errorf("%s has\n%+v, want\n%+v", file, s.Fleet.Services, want)
		}
		if err := validator(t)(text); err != nil {
			t.Error(err)
		}
		text = s.Resolved()
	}
}

func TestMistakesInServices(t *testing.T) {
	t.Parallel()
	const ok = "name: db, image: db, at: gw-1"
	for service, want := range map[string]string{
		"name: db, at: gw-1":                   "has no image",
		"name: db, image: My DB, at: gw-1":     "not the name of an image",
		"name: db, image: db, at: gw":          "runs on one device",
		"name: db, image: db, at: gw-3":        "unknown device",
		"name: DB 1, image: db, at: gw-1":      "not a host name",
		"name: 10.0.0.1, image: db, at: gw-1":  "not a host name",
		"name: gw-2, image: db, at: gw-1":      "already the host name",
		"name: the-cloud, image: db, at: gw-1": "already the host name",
		"name: nimbus, image: db, at: gw-1":    "already the host name",
		"name: first, image: db, at: gw-2":     "two services are named",
		ok + ", port: 80":                      `"first" already has the port 80`,
		ok + ", port: 7000":                    "fogstorm uses the port",
		ok + ", port: 6700":                    "fogstorm uses the port",
		ok + ", port: 65536":                   "not a port",
		ok + `, port: "80:8080"`:               "not a port",
		ok + ", command: a && b":               "list of words",
		ok + ", command: []":                   "empty list",
		ok + ", env: [A=b]":                    "must be a map",
		ok + ", env: {A=b}":                    "has no value",
		ok + ", env: {A: [b]}":                 "single value",
		ok + ", files: {a.conf: /etc/a.conf}":  "not the full path",
		ok + ", files: {/a.conf: missing}":     "no such file",
		ok + ", files: {/conf: testdata/..}":   "not a file",
	} {
		t.Run(service, func(t *testing.T) {
			wantMistakes(t, beforeServices+"  - {name: first, image: db, at: gw-1, port: 80}\n  - {"+service+"}\n", "5: "+want)
		})
	}
}
