package fogify

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"fogstorm/fogify/shaper"
	"fogstorm/planner/model"
)

// deploy reads a file that lies in dir, with its scenario "s" if it has one.
func deploy(t *testing.T, dir, text string) (*Deployment, []Note) {
	t.Helper()
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	opts := DeployOptions{ReadOptions: ReadOptions{MaxDevices: 250}, Dir: dir, Env: []string{"TAG=3", "ON=true"}}
	if strings.Contains(text, "scenarios:") {
		opts.Scenario = "s"
	}
	return ReadDeployment(t.Context(), doc.Content[0], opts)
}

func deployed(t *testing.T, text string) *Deployment {
	t.Helper()
	d, mistakes := deploy(t, t.TempDir(), text)
	if mistakes != nil {
		t.Fatalf("refused: %v\n%s", mistakes, text)
	}
	return d
}

func withService(t *testing.T, keys string) string {
	return smallWith(t, "image: alpine", "image: alpine, "+keys)
}

func TestADeploymentHasCapsServicesAndRules(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte("TAG=2\nWORD=hello\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	d, mistakes := deploy(t, dir, smallWith(t,
		"image: alpine", `image: "alpine:${TAG}", environment: [SAY=$WORD]`,
		"links: []", "links: [{from_node: a, to_node: b, "+upAndDown+"}]\n      firewall_rules: [{from: a, to: b, protocol: udp, to_port: 53, from_port: '1000:1999', type: DROP}]",
		"label: b,", "label: b, replicas: 3,"))
	if mistakes != nil {
		t.Fatal(mistakes)
	}
	a, b := d.Blueprints[0], d.Blueprints[1]
	env := b.Service.Environment
	got := fmt.Sprint(b.Replicas, b.CPU, b.Memory == 512*model.MiB, d.Networks, []string{b.Service.Image, *env["SAY"], *env["FOGIFY_NAME"], *a.Service.Environment["FOGIFY_NAME"]})
	if want := "3 2.3 true [{wan false}] [alpine:3 hello b a]"; got != want {
		t.Errorf("read %s, want %s", got, want)
	}
	if rule, linked := a.Rules["wan"].For("b"); !linked || rule != (Rule{model.Link{Delay: 3 * ms}, model.Link{Delay: 4 * ms}}) {
		t.Errorf("a's rule for b is %+v, want the link's", rule)
	}
	if rule, linked := b.Rules["wan"].For("a"); linked || rule != (Rule{model.Link{Delay: 5 * ms}, model.Link{Delay: 5 * ms}}) {
		t.Errorf("b's rule for a is %+v, want the network's", rule)
	}
	dns := shaper.Rule{Protocol: 17, FromPort: shaper.PortRange{First: 1000, Last: 1999}, ToPort: shaper.PortRange{First: 53, Last: 53}, Drop: true}
	if got := b.Rules["wan"].Firewall; a.Rules["wan"].Firewall != nil || !reflect.DeepEqual(got, []FirewallRule{{"a", dns}}) {
		t.Errorf("b's firewall is %v, and should be the only one", got)
	}
}

func TestAccessToTheHostNeedsConsent(t *testing.T) {
	for keys, want := range map[string]string{
		"privileged: true":                     "1: is privileged",
		`privileged: "${ON}"`:                  "1: is privileged",
		"volumes: [/missing:/data]":            `1: the host's "/missing", to read and write`,
		`volumes: ["./here:/data:ro"]`:         `1: /here", to read`,
		"cap_add: [NET_ADMIN]":                 "1: NET_ADMIN",
		"devices: [/dev/ttyUSB0]":              "1: /dev/ttyUSB0",
		`security_opt: ["seccomp=unconfined"]`: "1: seccomp",
		"network_mode: host":                   "1: network_mode: host",
		"pid: host":                            "1: pid: host",
		"ipc: host":                            "1: ipc: host",
		"uts: host":                            "1: uts: host",
		"userns_mode: host":                    "1: userns_mode: host",

		"volumes: [/data], tmpfs: /run, cap_drop: [ALL], privileged: false": "",
	} {
		t.Run(keys, func(t *testing.T) { wantNote(t, deployed(t, withService(t, keys)).Requests, want) })
	}
}

func TestAnEnvFileOutsideTheFolderNeedsConsent(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "settings")
	if err := os.WriteFile(outside, []byte("A=1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	wantNote(t, deployed(t, withService(t, "env_file: "+outside)).Requests, "1: takes variables from the host's")
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		withService(t, "depends_on: [db]"):                                                     `1: does not wait for "db"`,
		withService(t, "deploy: {replicas: 9}"):                                                "1: replaces deploy",
		small + "volumes: {store: {driver: nfs}}":                                              `12: "driver" on a volume`,
		withService(t, "volumes: [store:/data], restart: on-failure:3") + "volumes: {store: }": "",
		withService(t, `ports: ["80:80"]`):                                                     "1: 127.0.0.1 only",
		withService(t, `pid: "container:other"`):                                               "1: does not support pid",
		withService(t, "command: echo $UNSET"):                                                 `1: "UNSET" is not set`,
		withService(t, "networks: {wan: {aliases: [x]}}"):                                      "1: aliases",
		smallWith(t, "{app:", "{idle: {image: x}, app:"):                                       `1: the service "idle"`,
		smallWith(t, "links: []", "packet_level_monitoring: true"):                             "8: packet_level_monitoring",
		small + "secrets: {key: {file: key}}":                                                  `12: "secrets"`,
		small + "networks: {wan: {driver: overlay}}":                                           `12: "driver"`,
		withService(t, `command: echo $$HOME, ports: ["127.0.0.1::80"]`):                       "",
	} {
		wantNote(t, deployed(t, text).Warnings, want)
	}
	keys := strings.Fields("build configs cpus extends links logging platform runtime secrets")
	if warnings := deployed(t, withService(t, strings.Join(keys, ": x, ")+": x")).Warnings; len(warnings) != len(keys) {
		t.Errorf("of %q, only these are named: %v", keys, warnings)
	}
}

func TestWhatCannotStartIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		smallWith(t, "image: alpine", "build: ."):                                   "1: has no image",
		withService(t, "restart: sometimes"):                                        "1: use no, always",
		withService(t, "depends_on: [a, b]"):                                        "1: a → b → a",
		smallWith(t, "links: []", "firewall_rules: [{to_port: 65536}]"):             "8: give a port",
		smallWith(t, "links: []", "firewall_rules: [{to_port: 9-8}]"):               "8: give a port",
		smallWith(t, "links: []", "firewall_rules: [{protocol: icmp, to_port: 8}]"): "8: icmp has no ports",
		withService(t, "ports: [eighty]"):                                           "1: not valid Compose",
		smallWith(t, "label: b", "label: b/c"):                                      "11: cannot name a container",
		smallWith(t, "links: []", "firewall_rules: [{from: c}]"):                    "8: is not a label",
		smallWith(t, "links: []", "firewall_rules: [{protocol: sctp}]"):             "8: use tcp, udp",
		small + "  scenarios: [{name: other, actions: []}]":                         `12: the file has ["other"]`,
		withSteps("{time: 1, action: NOOP}"):                                        "12: position",
	} {
		_, mistakes := deploy(t, t.TempDir(), text)
		wantNote(t, mistakes, want)
	}
}

func TestAnExternalVolumeNeedsConsent(t *testing.T) {
	for _, volume := range []string{"{external: true, name: mine}", "{external: {name: mine}}"} {
		d := deployed(t, withService(t, `volumes: ["store:/data:ro"]`)+"volumes: {store: "+volume+"}")
		wantNote(t, d.Requests, `1: the engine's volume "mine", to read`)
		wantNote(t, d.Warnings, "")
	}
}

func TestDependsOnNamesAServiceOrALabel(t *testing.T) {
	const once = "{condition: service_completed_successfully, required: false}"
	for on, want := range map[string]string{
		"[db]":              "[{b service_started true}] false",
		"{b: " + once + "}": "[{b service_completed_successfully false}] true",
	} {
		d := deployed(t, smallWith(t, "{app: {", "{db: {image: x}, app: {depends_on: "+on+", ", "label: b, service: app", "label: b, service: db"))
		if got := fmt.Sprint(d.Blueprints[0].Needs, d.Blueprints[1].Ends); got != want {
			t.Errorf("depends_on: %s gives %s, want %s", on, got, want)
		}
	}
}
