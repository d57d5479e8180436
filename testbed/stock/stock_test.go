package stock

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func supervisor(name string, cpu, memory float64) Supervisor {
	return Supervisor{Device: name, Host: name, Resources: Resources{cpu, memory}}
}

func wantAssignment(t *testing.T, got, want Assignment) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("assignment = %v, want %v", got, want)
	}
}

func TestEvenDealsTasksInTheOrderOfNames(t *testing.T) {
	supervisors := []Supervisor{{Device: "c"}, {Device: "a"}, {Device: "b"}}
	components := []Component{{Name: "in", Instances: 1}, {Name: "Out", Instances: 1}, {Name: "clean", Instances: 4}}
	wantAssignment(t, Even(supervisors, components, 3), Assignment{"Out": {"c": 1}, "clean": {"a": 2, "b": 1, "c": 1}, "in": {"b": 1}})
	wantAssignment(t, Even(supervisors, components, 1), Assignment{"Out": {"c": 1}, "clean": {"c": 4}, "in": {"c": 1}})

	// UTF-16 puts the emoji first, and UTF-8 the full-width letter.
	components = []Component{{Name: "Ａ", Instances: 1}, {Name: "🌡", Instances: 1}}
	wantAssignment(t, Even(supervisors, components, 3), Assignment{"🌡": {"c": 1}, "Ａ": {"a": 1}})
}

func TestResourceAwareFillsTheLargestHostFromTheMiddleOfTheJob(t *testing.T) {
	need := Resources{40, 10}
	got, err := ResourceAware([]Supervisor{supervisor("c", 50, 100), supervisor("b", 50, 100), supervisor("z", 90, 100)}, []Component{
		{Name: "a-in", Instances: 1, Need: need},
		{Name: "middle", Inputs: []string{"a-in"}, Instances: 1, Need: need},
		{Name: "out", Inputs: []string{"middle"}, Instances: 1, Need: need},
	})
	if err != nil {
		t.Fatal(err)
	}
	wantAssignment(t, got, Assignment{"middle": {"z": 1}, "a-in": {"z": 1}, "out": {"b": 1}})
}

func TestResourceAwareBacksOutOfADeadEnd(t *testing.T) {
	supervisors := []Supervisor{supervisor("big", 100, 100), supervisor("small", 30, 100)}
	components := []Component{{Name: "in", Instances: 1, Need: Resources{20, 1}}, {Name: "out", Inputs: []string{"in"}, Instances: 1, Need: Resources{90, 1}}}
	got, err := ResourceAware(supervisors, components)
	if err != nil {
		t.Fatal(err)
	}
	wantAssignment(t, got, Assignment{"in": {"small": 1}, "out": {"big": 1}})

	components[0].Need.CPU = 40
	if _, err := ResourceAware(supervisors, components); !errors.Is(err, ErrRefused) {
		t.Errorf("a job that does not fit gave %v", err)
	}
}

func TestResourceAwarePlacesAllWithinCapacityInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := func(most int) float64 { return float64(rapid.IntRange(1, most).Draw(t, "amount")) }
		var supervisors []Supervisor
		for i := range rapid.IntRange(1, 4).Draw(t, "supervisors") {
			supervisors = append(supervisors, supervisor(fmt.Sprint("d", i), 10*amount(3), 10*amount(3)))
		}
		var components []Component
		for i := range rapid.IntRange(1, 3).Draw(t, "components") {
			components = append(components, Component{fmt.Sprint("o", i), []string{fmt.Sprint("o", i-1)}, int(amount(2)), Resources{amount(12), amount(12)}, nil})
		}
		got, err := ResourceAware(supervisors, components)
		if again, _ := ResourceAware(rapid.Permutation(supervisors).Draw(t, "order"), components); !reflect.DeepEqual(got, again) {
			t.Fatalf("%v became %v in another order", got, again)
		}
		if err != nil {
			return
		}
		for _, s := range supervisors {
			for i, c := range components {
				n := got[c.Name][s.Device]
				s.CPU, s.Memory, components[i].Instances = s.CPU-float64(n)*c.Need.CPU, s.Memory-float64(n)*c.Need.Memory, c.Instances-n
			}
			if s.CPU < 0 || s.Memory < 0 {
				t.Fatalf("%v overfills %s", got, s.Device)
			}
		}
		for _, c := range components {
			if c.Instances != 0 {
				t.Fatalf("%v leaves %d instances of %s", got, c.Instances, c.Name)
			}
		}
	})
}

func TestAckersAreExecutorsToo(t *testing.T) {
	need := Resources{40, 10}
	supervisors := []Supervisor{supervisor("z", 80.5, 100), supervisor("b", 50, 100)}
	components := []Component{
		{Name: "In", Instances: 1, Need: need},
		{Name: "out", Inputs: []string{"In"}, Instances: 1, Need: need},
		{Name: Acker, Instances: 1, Need: Resources{1, 1}},
	}
	// Storm's name for them sorts between capitals and small letters.
	wantAssignment(t, Even(supervisors, components, 2), Assignment{"In": {"z": 1}, Acker: {"b": 1}, "out": {"z": 1}})

	// The first worker's acker takes the room that the second instance would have had.
	got, err := ResourceAware(supervisors, components)
	if err != nil {
		t.Fatal(err)
	}
	wantAssignment(t, got, Assignment{"In": {"z": 1}, Acker: {"z": 1}, "out": {"b": 1}})

	components[2].Instances = 3
	if got, err = ResourceAware(supervisors, components); err != nil || got[Acker]["z"]+got[Acker]["b"] != 3 || got[Acker]["b"] == 0 {
		t.Errorf("three ackers gave %v, %v", got, err)
	}
}
