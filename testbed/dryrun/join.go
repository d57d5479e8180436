package dryrun

import (
	"maps"
	"slices"

	"fogstorm/planner/model"
)

func (s step) join(in stream) (stream, error) {
	if s.Joins() == model.Gather {
		return s.gather(in)
	}
	if i := slices.IndexFunc(s.inputs, stream.repeats); i >= 0 && s.Joins() == model.Meet {
		return in, s.mistake("key", "a join by reading takes one tuple from each input, and %s emits several for one reading or window; "+
			"put split readings together first, or join by a field such as sensor", s.Inputs[i])
	}
	first := s.inputs[0]
	out := stream{measures: first.measures}
	others := make([]map[string]tuple, len(s.inputs)-1)
	for i, input := range s.inputs[1:] {
		others[i] = map[string]tuple{}
		for _, t := range input.tuples {
			others[i][t.key(s.Key)] = t
		}
	}
	for _, t := range first.tuples {
		joined, key, whole := t.clone(), t.key(s.Key), true
		for i, latest := range others {
			other, found := latest[key]
			whole = whole && found
			for field := range other.values {
				joined.values[s.Inputs[i+1]+"."+field] = computed
			}
		}
		if s.Joins() == model.Enrich || whole {
			out.tuples = append(out.tuples, joined)
		}
	}
	if s.Joins() == model.Enrich {
		s.Selectivity = rounded(s.rates[s.Inputs[0]] / s.rate())
	} else if s.Selectivity = rounded(out.shareOf(in)); len(out.tuples) == 0 {
		return out, s.mistake("key", "no reading reaches this join through all of its inputs, so it would emit nothing; "+
			"to add the latest of one stream to another, join them by a field such as sensor")
	}
	return out, nil
}

func (s step) gather(in stream) (stream, error) {
	if in.parts == 0 {
		return in, s.mistake("inputs", "a join with one input puts a split reading together, and not every part of one reaches it; "+
			"put a parse with split: true before it, and drop no parts (a filter may have blank: true), or give it more inputs")
	}
	s.Selectivity = 1 / float64(in.parts)
	out, at := stream{measures: in.measures}, map[string]int{}
	for _, t := range in.tuples {
		if _, seen := at[t.reading]; !seen {
			at[t.reading], out.tuples = len(out.tuples), append(out.tuples, t.clone())
		}
		whole := out.tuples[at[t.reading]].values
		maps.Copy(whole, t.values)
		delete(whole, model.TypeField)
	}
	return out, nil
}
