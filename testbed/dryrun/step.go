package dryrun

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"fogstorm/planner/model"
)

// leastSelectivity stands for a filter that passed nothing of the sample.
const leastSelectivity = 0.000001

// mostParts bounds what a split makes of the sample.
const mostParts = 200_000

// A step is one operator's part of the dry run. It follows the Java package fogstorm.task.
type step struct {
	*model.Operator
	inputs []stream
	in     stream             // all of them together
	rates  map[string]float64 // tuples a second that it gets from each input
	// counting means that the sample is a stretch of the feed, in which every tuple counts, and not a look at what can come.
	counting bool
}

// newStep needs the streams of the operator's inputs.
func newStep(job model.Job, o *model.Operator, streams map[string]stream) step {
	s, reaching := step{Operator: o, rates: map[string]float64{}}, job.InputRates()
	for _, name := range o.Inputs {
		s.rates[name] = reaching[name] * job.Operators[job.Index(name)].Selectivity * o.Taken(name)
		s.inputs = append(s.inputs, streams[name].thinned(o.Taken(name), name+" to "+o.Name).weighing(s.rates[name]))
	}
	s.in = merged(s.inputs)
	return s
}

func (s step) mistake(setting, format string, args ...any) error {
	return &Mistake{s.Name, setting, fmt.Sprintf(format, args...)}
}

func (s step) rate() (sum float64) {
	for _, input := range s.Inputs {
		sum += s.rates[input]
	}
	return sum
}

// run returns what the operator emits.
func (s step) run() (stream, error) {
	out, err := s.emit(s.in)
	out.origin = s.in.originAfter(*s.Operator)
	out.partial = out.partial || s.Selectivity > 1 && float64(len(out.tuples)) < s.Selectivity*float64(len(s.in.tuples))
	return out, err
}

func (s step) emit(in stream) (stream, error) {
	if err := s.checkFields(in); err != nil {
		return in, err
	}
	switch s.Task.Kind {
	case model.StandIn:
		return s.thin(in), nil
	case model.Filter:
		return s.filter(in)
	case model.Join:
		return s.join(in)
	}
	s.Selectivity = 1
	if s.Task.Kind == model.Parse && !s.Task.Split {
		return in, nil
	}
	if s.Task.Fields == nil {
		if s.Task.Fields = in.measures; in.measures == nil {
			return in, s.mistake("kind", "no number reaches this operator for it to work on; name the values in fields, or check the source's columns")
		}
	}
	if err := s.checkValues(in); err != nil {
		return in, err
	}
	switch s.Task.Kind {
	case model.Parse:
		return s.split(in), nil
	case model.Aggregate:
		return s.aggregate(in), nil
	case model.Regress:
		return s.compute(in, "_slope", "_forecast"), nil
	}
	return s.compute(in, ""), nil
}

// checkFields faults a field that the operator names, but does not get. Every input must bring the key.
func (s step) checkFields(in stream) error {
	check := func(setting string, from stream, sender string, names ...string) error {
		has := from.fields()
		for _, name := range names {
			if len(has) > 0 && !slices.Contains(has, name) && (setting != "key" || name != model.ReadingField) {
				return s.mistake(setting, "no field %q comes from %s; use one of those that do: %s", name, sender, strings.Join(has, ", "))
			}
		}
		return nil
	}
	if slices.Contains(s.Key, model.ReadingField) && slices.Contains(in.fields(), model.ReadingField) {
		return s.mistake("key", "the key reading means the reading that a tuple stems from, and a field has that name too; rename it at the source, as in columns: {other: reading}")
	}
	for i, input := range s.inputs {
		if err := check("key", input, s.Inputs[i], s.Key...); err != nil {
			return err
		}
	}
	senders := strings.Join(s.Inputs, " or ")
	for _, r := range s.Task.Where {
		if err := check("where", in, senders, r.Field); err != nil {
			return err
		}
	}
	return check("fields", in, senders, s.Task.Fields...)
}

// checkValues faults text among the values to work on, and a field that the operator would overwrite.
func (s step) checkValues(in stream) error {
	for _, field := range s.Task.Fields {
		if in.isText(field) {
			return s.mistake("fields", "%q holds text, and a %s works on numbers; remove it from fields", field, s.Task.Kind)
		}
	}
	own, kept := []string{model.TypeField}, in.fields()
	if s.Task.Kind == model.Aggregate {
		own, kept = []string{"count", "end_ms"}, slices.Concat(s.Key, s.Task.Fields)
	} else if s.Task.Kind != model.Parse {
		return nil
	}
	for _, field := range own {
		if slices.Contains(kept, field) {
			return s.mistake("kind", "this operator writes a field %q, and already gets one; leave that out, or rename it at the source, as in columns: {other: %[1]s}", field)
		}
	}
	return nil
}

// thin keeps the share of tuples that the selectivity says.
func (s step) thin(in stream) stream {
	if s.Selectivity != 1 {
		in.parts, in.copied = 0, in.copied || s.Selectivity > 1
	}
	return in.thinned(s.Selectivity, s.Name)
}

func (s step) split(in stream) stream {
	out := stream{measures: s.Task.Fields, parts: len(s.Task.Fields)}
	s.Selectivity = float64(out.parts)
	// Readings from all over the sample are left out, so that the parts fit into memory.
	in = in.thinned(mostParts/float64(out.parts*len(in.tuples)), s.Name)
	for _, t := range in.tuples {
		for _, field := range s.Task.Fields {
			part := t.clone()
			maps.DeleteFunc(part.values, func(name string, _ value) bool { return name != field && slices.Contains(s.Task.Fields, name) })
			name, _ := json.Marshal(field) // a string always can be
			part.values[model.TypeField] = value(name)
			out.tuples = append(out.tuples, part)
		}
	}
	return out
}

func (s step) compute(in stream, endings ...string) stream {
	in.tuples = slices.Clone(in.tuples)
	for i, t := range in.tuples {
		in.tuples[i] = t.clone()
		in.tuples[i].compute(s.Task.Fields, endings...)
	}
	return in
}

func (s step) filter(in stream) (stream, error) {
	if s.Task.Blank {
		s.Selectivity = 1
		return s.blank(in), nil
	}
	out := stream{measures: in.measures, copied: in.copied}
	for _, t := range in.tuples {
		passes := true
		for _, r := range s.Task.Where {
			v := t.values[r.Field]
			if v == computed && s.Selectivity == 0 {
				return in, s.mistake("where", "%q is computed on the way, so the share that passes is not known before a run; give your estimate as selectivity", r.Field)
			} else if v == computed {
				return s.thin(in), nil
			}
			passes = passes && !t.rejected(r)
		}
		if passes {
			out.tuples = append(out.tuples, t)
		}
	}
	if s.Selectivity == 0 {
		s.Selectivity = rounded(out.shareOf(in))
	}
	return out, nil
}

func (s step) blank(in stream) stream {
	in.tuples = slices.Clone(in.tuples)
	for i, t := range in.tuples {
		for _, r := range s.Task.Where {
			if t.values[r.Field] != computed && t.rejected(r) {
				in.tuples[i] = in.tuples[i].clone()
				in.tuples[i].values[r.Field] = null
			}
		}
	}
	return in
}

// rounded keeps the digits that a sample can tell.
func rounded(selectivity float64) float64 {
	scale := math.Pow(10, 2-math.Floor(math.Log10(max(selectivity, leastSelectivity))))
	return max(math.Round(selectivity*scale)/scale, leastSelectivity)
}

func (s step) aggregate(in stream) stream {
	type window struct {
		key    string
		number time.Duration
	}
	out, length := stream{measures: s.Task.Fields}, s.Task.Window.Time
	counts, results := map[window]int{}, map[window]tuple{}
	for _, t := range in.tuples {
		w, sum := window{key: t.key(s.Key)}, t.clone()
		if s.Timed() {
			w.number = t.due / length
			sum.due = (w.number+1)*length - 1
			sum.reading = sum.due.String()
		}
		maps.DeleteFunc(sum.values, func(name string, _ value) bool {
			return !slices.Contains(s.Key, name) && !slices.Contains(s.Task.Fields, name)
		})
		sum.compute(s.Task.Fields, "", "_min", "_max")
		if sum.values["count"] = computed; s.Timed() {
			sum.values["end_ms"] = computed
		}
		if s.opens(w.key, counts[w]) {
			results[w], out.tuples = sum, append(out.tuples, sum)
		} else if result, open := results[w]; open {
			maps.Copy(result.values, sum.values)
		}
		counts[w]++
	}
	if s.Timed() {
		s.Selectivity = rounded(min(1, in.keysWithin(length, s.Key, s.rate())/(s.rate()*length.Seconds())))
	} else {
		s.Selectivity = 1 / float64(s.Task.Window.Count)
	}
	return out
}

// opens reports whether a tuple, after that many with its key and time, starts a window. The first does, so that a slow
// stream too shows its fields. Where every tuple counts, a key's count window may have been filling for a while.
func (s step) opens(key string, before int) bool {
	if s.Timed() {
		return before == 0
	}
	if s.counting {
		before += seededBy(key).IntN(s.Task.Window.Count)
	}
	return before%s.Task.Window.Count == 0
}
