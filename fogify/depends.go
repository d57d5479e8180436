package fogify

import (
	"maps"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

// A Dependency is a label whose containers must all meet a condition before those of another start.
type Dependency struct {
	Label     string
	Condition string // as in Compose, such as service_healthy
	Required  bool   // Otherwise the other starts even if the condition fails.
}

// resolveDependencies gives the blueprints what their services' depends_on asks for. A name there stands for every
// label of that service. If there is none, it stands for a label, since Fogify names its copies of a service by those.
func (c *composeReader) resolveDependencies(all []Blueprint) {
	byService, byLabel := map[string][]*Blueprint{}, map[string]*Blueprint{}
	for i := range all {
		b := &all[i]
		byService[b.Service.Name] = append(byService[b.Service.Name], b)
		byLabel[b.Label] = b
	}
	for i := range all {
		b := &all[i]
		for _, name := range slices.Sorted(maps.Keys(b.Service.DependsOn)) {
			on, others := b.Service.DependsOn[name], byService[name]
			if other := byLabel[name]; others == nil && other == b {
				continue // The other labels of its service wait for this one.
			} else if others == nil && other != nil {
				others = []*Blueprint{other}
			} else if others == nil {
				c.warnEach(c.service(b.Service.Name).key("depends_on"),
					"up does not wait for %.80q, which no entry of topology uses; add one, or remove it from depends_on", name)
			}
			for _, other := range others {
				b.Needs = append(b.Needs, Dependency{other.Label, on.Condition, on.Required})
				other.Ends = other.Ends || on.Condition == types.ServiceConditionCompletedSuccessfully
			}
		}
	}
	if cycle := findCycle(byLabel); cycle != nil {
		c.Fail(c.service(byLabel[cycle[0]].Service.Name).key("depends_on"),
			"these labels wait for each other, so none could start: %s; remove one from depends_on", strings.Join(cycle, " → "))
	}
}

// findCycle returns labels of which each needs the next, and whose last is the first. It returns nil if there are none.
func findCycle(byLabel map[string]*Blueprint) []string {
	cleared := map[string]bool{}
	var follow func(path []string, label string) []string
	follow = func(path []string, label string) []string {
		if cleared[label] {
			return nil
		}
		if i := slices.Index(path, label); i >= 0 {
			return append(path[i:], label)
		}
		for _, need := range byLabel[label].Needs {
			if cycle := follow(append(path, label), need.Label); cycle != nil {
				return cycle
			}
		}
		cleared[label] = true
		return nil
	}
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		if cycle := follow(nil, label); cycle != nil {
			return cycle
		}
	}
	return nil
}
