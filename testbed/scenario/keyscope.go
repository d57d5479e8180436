package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"fogstorm/planner/model"
	"fogstorm/workloads"
)

var keyScope = oneOf[model.KeyScope]("key_scope", string(model.DeviceScope), string(model.SiteScope), string(model.FleetScope))

// checkKeyScope faults a key_scope that has no key to speak of.
func checkKeyScope(e *operatorEntry) {
	if e.givenScope != "" && e.Key == nil && e.KeyScope == "" && (e.Imported || !e.Has("key")) {
		e.fail("key_scope", "key_scope says where the values of a key arise, and %s has no key; remove it", quote(e.Name))
	}
}

// sensorFields are those in all tuples of a stream that still say which sensor sent the reading, each with the sources of those sensors.
type sensorFields map[string][]string

// deriveScopes gives each keyed operator the scope that the scenario gives it, or else the narrowest that is sure.
func deriveScopes(s *Scenario) {
	emitted := map[string]sensorFields{}
	windowed := map[string]bool{} // A timed window's results count as one reading, wherever they are made.
	for i := range s.Job.Operators {
		o := &s.Job.Operators[i]
		in := commonFields(transform(o.Inputs, func(input string) sensorFields { return emitted[input] }))
		afterWindow := slices.ContainsFunc(o.Inputs, func(input string) bool { return windowed[input] })
		windowed[o.Name] = afterWindow || o.Timed()
		switch field := s.extras[o.Name].sensorField; {
		case o.Imported: // Nothing is known of what the job's own code emits, whatever stands in for it here.
		case o.IsSource() && field != "":
			emitted[o.Name] = sensorFields{field: {o.Name}}
		case o.Task.Kind == model.Join:
			emitted[o.Name] = keptFields(*o, emitted[o.Inputs[0]])
		default:
			emitted[o.Name] = keptFields(*o, in)
		}
		switch {
		case o.Key == nil:
		case slices.Contains(o.Key, model.ReadingField) && !o.Imported && !afterWindow:
			o.KeyScope = cmp.Or(s.extras[o.Name].givenScope, model.DeviceScope)
		default:
			o.KeyScope = cmp.Or(s.extras[o.Name].givenScope, scopeOfKey(s, o.Key, in))
		}
	}
}

// commonFields returns the fields that every one of some streams has.
func commonFields(streams []sensorFields) sensorFields {
	common := sensorFields{}
	for _, stream := range streams {
		for field, sources := range stream {
			if !slices.ContainsFunc(streams, func(other sensorFields) bool { return other[field] == nil }) {
				common[field] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(common[field], sources))))
			}
		}
	}
	return common
}

// keptFields returns those that an operator passes on unchanged. It follows the Java package fogstorm.task.
func keptFields(o model.Operator, in sensorFields) sensorFields {
	t := o.Task
	writes := func(field string, endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool {
			stem, found := strings.CutSuffix(field, ending)
			return found && slices.Contains(t.Fields, stem)
		})
	}
	kept := maps.Clone(in)
	maps.DeleteFunc(kept, func(field string, _ []string) bool {
		switch t.Kind {
		case model.StandIn:
			return false
		case model.Parse:
			return t.Split && (writes(field, "") || field == model.TypeField)
		case model.Filter:
			return t.Blank && slices.ContainsFunc(t.Where, func(r model.Range) bool { return r.Field == field })
		case model.Aggregate:
			return !slices.Contains(o.Key, field) || writes(field, "", "_min", "_max")
		case model.Join:
			return field == model.TypeField || slices.ContainsFunc(o.Inputs, func(input string) bool { return strings.HasPrefix(field, input+".") })
		case model.Smooth, model.Regress, model.Impute:
			return writes(field, "", "_slope", "_forecast")
		}
		return true
	})
	return kept
}

// scopeOfKey returns the narrowest scope of any of a key's fields.
func scopeOfKey(s *Scenario, key []string, in sensorFields) model.KeyScope {
	scope := model.FleetScope
	for _, field := range key {
		switch sources := in[field]; {
		case sources == nil:
		case len(sources) == 1 || sensorsAgree(s, sources, func(d model.Device) string { return d.Name }):
			return model.DeviceScope
		case sensorsAgree(s, sources, model.Device.SiteName):
			scope = model.SiteScope
		}
	}
	return scope
}

// sensorsAgree reports whether the sensors of several sources that may have the same id all have one home, which is a device or a site.
// Synthetic sensors are numbered from 0 in each source. A recorded one may have any id.
func sensorsAgree(s *Scenario, sources []string, homeOf func(model.Device) string) bool {
	job := model.Job{Operators: transform(sources, s.operator)}
	recorded := slices.ContainsFunc(job.Operators, func(o model.Operator) bool { return o.Feed.Trace != nil })
	homes := map[int]string{} // by id
	for _, sensor := range workloads.Sensors(s.Fleet, job, 0) {
		home := homeOf(s.Fleet.Devices[s.Fleet.Index(sensor.Device)])
		first, count := sensor.Keys()
		if recorded {
			first, count = 0, 1
		}
		for id := first; id < first+count; id++ {
			if cmp.Or(homes[id], home) != home {
				return false
			}
			homes[id] = home
		}
	}
	return true
}
