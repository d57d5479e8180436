package fogify

import "fogstorm/planner/model"

// Hostnames returns what [Render] calls each of the fleet's devices.
func Hostnames(fleet model.Fleet) []string {
	labels, _ := labelsFor(fleet.Names())
	return labels
}
