package planner_test

import (
	"context"
	"fmt"
	"log"

	"fogstorm/planner"
)

func ExamplePlace() {
	problem := &planner.Problem{
		Alpha: 1,
		Cost:  [][]float64{{0, 10, 60}, {10, 0, 50}, {60, 50, 0}},
		Devices: []planner.Device{
			{Name: "gateway", Resources: planner.Resources{CPU: 1}},
			{Name: "fog", Resources: planner.Resources{CPU: 2}},
			{Name: "cloud", Resources: planner.Resources{CPU: 16}},
		},
		Operators: []planner.Operator{
			{Name: "sensors", Shares: map[string]float64{"gateway": 1}, Resources: planner.Resources{CPU: 0.5}},
			{Name: "alert", Inputs: []string{"sensors"}, Resources: planner.Resources{CPU: 2}},
		},
	}
	result, err := planner.Place(context.Background(), problem, "equality", planner.Options{})
	if err != nil {
		log.Fatal(err)
	}
	alert := result.Shares["alert"]
	fmt.Printf("gateway %.2f, fog %.2f, F %.1f\n", alert["gateway"], alert["fog"], result.F)
	// Output: gateway 0.25, fog 0.75, F 8.5
}
