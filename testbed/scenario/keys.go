package scenario

import "fogstorm/planner"

// Keys returns those of each operator that has so few that a plan deals them out by name.
func (s *Scenario) Keys() planner.Keys {
	keys := planner.Keys{}
	for operator, all := range s.keys {
		for _, key := range all {
			keys[operator] = append(keys[operator], planner.Key{Text: key.Text, Share: key.Share})
		}
	}
	return keys
}
