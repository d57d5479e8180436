package export

import (
	"encoding/json"
	"slices"
	"testing"

	"fogstorm/docker/storm"
	"fogstorm/planner/model"
	"fogstorm/testbed/scenario"
)

func TestAnExportSaysWhereADeadDevicesWorkGoes(t *testing.T) {
	s, err := scenario.Load("slow-link")
	must(t, err)
	s.Run.Failover = false
	e, err := FromScenario(s, "near", model.Plan{Shares: model.Shares{"sensors": {"gw": 1}, "clean": {"fog-1": 1}, "alert": {"fog-1": 1}}}, nil, "")
	must(t, err)
	dir := t.TempDir()
	must(t, e.Write(dir))

	var plan planFile
	must(t, json.Unmarshal([]byte(read(t, dir, plansDir, "slow-link.json")), &plan))
	if first := plan.Reassign.Operators[0]; first.Name != "clean" || !slices.Equal(first.Takers, []string{"fog-1", "fog-2", "cloud"}) || first.Anywhere {
		t.Errorf("the first operator is %+v; want clean, kept from its forbidden devices", first)
	}
	wantAll(t, read(t, dir, "supervisors/fog-2.yaml"), `fogstorm.device: "fog-2"`, storm.ExportedToSupervisor.YAML())
	wantAll(t, read(t, dir, Instructions), "supervisors/cloud.yaml (runs nothing until", "alert may restart on: fog-1, fog-2, cloud\n")
}
