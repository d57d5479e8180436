package testbed

import (
	"reflect"
	"testing"

	"fogstorm/planner/model"
)

func TestBusyDevicesGetCoresApart(t *testing.T) {
	devices := []model.Device{{Name: "idle", CPU: 1}, {Name: "a", CPU: 0.3}, {Name: "b", CPU: 2, Speed: 0.25}, {Name: "c", CPU: 0.2}, {Name: "wide", CPU: 8}}
	use := map[string]float64{"a": 0.9, "b": 0.4, "c": 0.15} // a cannot use more than its 0.3
	want := [][]int{{5}, {2}, {5}, {2}, {5, 2}}
	if got := seat(devices, use, []int{2, 5}); !reflect.DeepEqual(got, want) {
		t.Errorf("seats = %v, want %v", got, want)
	}
}
