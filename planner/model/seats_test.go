package model

import (
	"reflect"
	"testing"
)

func TestBusyDevicesGetCoresApart(t *testing.T) {
	devices := []Device{{Name: "idle", CPU: 1}, {Name: "a", CPU: 0.3}, {Name: "b", CPU: 2, Speed: 0.25},
		{Name: "c", CPU: 0.2}, {Name: "wide", CPU: 8}}
	seats, _ := Seats(devices, []float64{0, 0.9, 0.4, 0.15, 0}, 2) // a cannot use more than its 0.3
	if want := [][]int{{1}, {0}, {1}, {0}, {1, 0}}; !reflect.DeepEqual(seats, want) {
		t.Errorf("seats = %v, want %v", seats, want)
	}
}
