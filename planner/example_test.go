package planner_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"fogstorm/planner"
	"fogstorm/planner/model"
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

// Plan a job on a fleet, in cores, bytes and delays.
func ExampleNewProblem() {
	uplink := model.Link{Delay: 20 * time.Millisecond}
	fleet := model.Fleet{
		Devices: []model.Device{
			{Name: "gateway", CPU: 0.3, Memory: 512 * model.MiB},
			{Name: "cloud", CPU: 4, Memory: 8 * model.GiB},
		},
		Links: [][]model.Link{{{}, uplink}, {uplink, {}}},
	}
	job := model.Job{Operators: []model.Operator{
		{Name: "sensors", At: map[string]float64{"gateway": 1}, Rate: 100, Batch: 1, Size: 100, Selectivity: 1},
		{Name: "filter", Inputs: []string{"sensors"}, Work: time.Millisecond, Selectivity: 0.1},
		{Name: "store", Inputs: []string{"filter"}, Selectivity: 1, Allowed: []string{"cloud"}},
	}}
	problem := planner.NewProblem("plant", fleet, job, planner.Params{})
	result, err := planner.Place(context.Background(), problem, "search", planner.Options{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("filter %v, F %.1f\n", result.Shares["filter"], result.F)
	// Output: filter map[gateway:1], F 4.0
}

// Plan for the tail of latency, and predict it.
func ExampleTune() {
	link := func(ms time.Duration) model.Link { return model.Link{Delay: ms * time.Millisecond} }
	fleet := model.Fleet{
		Devices: []model.Device{
			{Name: "gateway", CPU: 0.15, Memory: 512 * model.MiB},
			{Name: "fog", CPU: 1, Memory: model.GiB},
			{Name: "cloud", CPU: 4, Memory: 8 * model.GiB},
		},
		Links: [][]model.Link{{{}, link(10), link(60)}, {link(10), {}, link(50)}, {link(60), link(50), {}}},
	}
	job := model.Job{Operators: []model.Operator{
		{Name: "sensors", At: map[string]float64{"gateway": 1}, Rate: 100, Batch: 1, Size: 100, Selectivity: 1},
		{Name: "detect", Inputs: []string{"sensors"}, Work: 3 * time.Millisecond, Selectivity: 1, Deliver: "fog"},
	}}
	result, err := planner.Tune(context.Background(), fleet, job, planner.TuneOptions{Percentile: 0.99, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := planner.Predict(fleet, job, result.Plan, planner.PredictOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("detect", result.Shares["detect"])
	fmt.Println("keeps up:", len(prediction.Saturated) == 0, "with a p99 below 50 ms:", prediction.P99 < 50)
	// Output:
	// detect map[fog:1]
	// keeps up: true with a p99 below 50 ms: true
}

// Plan one line of a problem file.
func ExampleProblem() {
	const line = `{"name": "example", "alpha": 0.5, "beta": 1, "quality": {"cpu": 1, "ram": 100},
		"cost": [[0, 1.5], [1.5, 0]],
		"devices": [{"name": "d0", "cpu": 2.5, "ram": 900}, {"name": "d1", "cpu": 7, "ram": 700}],
		"operators": [{"name": "in", "cpu": 2, "ram": 300, "shares": {"d0": 1}},
		              {"name": "out", "inputs": ["in"], "cpu": 3, "ram": 400, "forbid": ["d0"]}]}`
	var problem planner.Problem
	if err := json.Unmarshal([]byte(line), &problem); err != nil {
		log.Fatal(err)
	}
	result, err := planner.Place(context.Background(), &problem, "equality", planner.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("latency %.1f, DQ %.1f, F %.2f\n", result.Latency, result.DQ, result.F)
	// Output: latency 2.0, DQ 0.5, F 1.33
}

// Judge a plan of your own.
func ExampleProblem_Score() {
	problem := &planner.Problem{
		Alpha: 1,
		Cost:  [][]float64{{0, 10}, {10, 0}},
		Devices: []planner.Device{
			{Name: "gateway", Resources: planner.Resources{CPU: 1}},
			{Name: "cloud", Resources: planner.Resources{CPU: 16}},
		},
		Operators: []planner.Operator{
			{Name: "sensors", Shares: map[string]float64{"gateway": 1}},
			{Name: "alert", Inputs: []string{"sensors"}, Resources: planner.Resources{CPU: 4}},
		},
	}
	shares := model.Shares{"sensors": {"gateway": 1}, "alert": {"gateway": 0.5, "cloud": 0.5}}
	result, err := problem.Score(shares)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("F", result.F)
	for _, violation := range problem.Violations(shares) {
		fmt.Println(violation)
	}
	// Output:
	// F 6
	// gateway is short of CPU by 1: its operators need 2 and it offers 1
}

// An exact placement comes with a bound, or proves that it has no plan.
func ExamplePlace_exact() {
	problem := &planner.Problem{
		Alpha: 1,
		Cost:  [][]float64{{0, 10, 30}, {10, 0, 20}, {30, 20, 0}},
		Devices: []planner.Device{
			{Name: "gateway"},
			{Name: "near", Resources: planner.Resources{CPU: 3}},
			{Name: "far", Resources: planner.Resources{CPU: 3}},
		},
		Operators: []planner.Operator{
			{Name: "sensors", Shares: map[string]float64{"gateway": 1}},
			{Name: "alert", Inputs: []string{"sensors"}, Resources: planner.Resources{CPU: 4}},
		},
	}
	for _, placement := range []string{"no-parallelism", "optimal"} {
		result, err := planner.Place(context.Background(), problem, placement, planner.Options{TimeLimit: time.Minute})
		switch {
		case errors.Is(err, planner.ErrNeedsParallelism):
			fmt.Println("alert must be split")
		case err != nil:
			log.Fatal(err)
		default:
			fmt.Printf("F %.3f, none below %.3f, timed out: %v\n", result.F, *result.Bound, result.TimedOut)
		}
	}
	// Output:
	// alert must be split
	// F 17.000, none below 16.998, timed out: false
}
