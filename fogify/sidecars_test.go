package fogify

import (
	"reflect"
	"strings"
	"testing"

	"fogstorm/planner/model"
)

func TestServicesAreReadBack(t *testing.T) {
	fleet := pair(1, model.Link{Delay: 5 * ms})
	fleet.Services = []model.Service{{
		Name: "broker.plant.example", Image: "broker:2", At: fleet.Devices[0].Name, Port: 1883,
		Command: []string{"run", "--name=$HOME", "two words", ""},
		Env:     map[string]string{"A": "${B:-no}", "EMPTY": "", "$KEY": "a\n\"b\"", "on": "007"},
		Files:   map[string]string{"/etc/$a b.conf": "/home/Küche: $1/a.conf"},
	}, {Name: "no", Image: "db", At: fleet.Devices[1].Name}}
	file, warnings, err := Render("plant", fleet, Options{Image: "i"})
	if err != nil {
		t.Fatal(err)
	}
	stack, err := ReadStack(t.Context(), file)
	if err != nil || !reflect.DeepEqual(stack.Fleet, fleet) {
		t.Errorf("error %v, fleet\n%+v, want\n%+v", err, stack.Fleet, fleet)
	}
	if !strings.Contains(string(file), `{aliases: ["broker.plant.example"]}`) {
		t.Errorf("under Compose, no device would have the service's name:\n%s", file)
	}
	if len(warnings) != 2 || !strings.Contains(warnings[1], `Fogify will not start the service "no"`) {
		t.Errorf("warnings = %q, want one for each service", warnings)
	}
}

func TestAServiceNeedsADeviceAndAFreeName(t *testing.T) {
	fleet := pair(1, model.Link{})
	at := fleet.Devices[0].Name
	for _, services := range [][]model.Service{
		{{Name: "gate", At: at}}, {{Name: "nimbus", At: at}}, {{Name: "db", At: at}, {Name: "db", At: at}}, {{Name: "db", At: "nowhere"}},
	} {
		fleet.Services = services
		if _, _, err := Render("plant", fleet, Options{Image: "i"}); err == nil {
			t.Errorf("%+v was rendered", services)
		}
	}
}
