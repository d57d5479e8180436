package dryrun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"fogstorm/planner/model"
)

const (
	leastSelectivity = 0.000001 // stands for a filter that passed nothing of the sample
	mostParts        = 200_000  // that a split makes of the sample

	countField, endField = "count", "end_ms" // which an aggregate adds
)

// A step is one operator's part of the dry run. It follows the Java package fogstorm.task.
type step struct {
	*model.Operator
	inputs []stream
	in     stream    // all of them together
	rates  []float64 // tuples a second that it gets from each input
	// counting means that the sample is an unbroken stretch of the feed, so that the tuples which come out can be counted.
	counting bool
}

// newStep needs the streams of the operator's inputs.
func newStep(job model.Job, o *model.Operator, streams map[string]stream) step {
	s := step{Operator: o}
	reaching := job.InputRates()
	for _, name := range o.Inputs {
		rate := reaching[name] * job.Operators[job.Index(name)].Selectivity * o.Taken(name)
		s.rates = append(s.rates, rate)
		s.inputs = append(s.inputs, streams[name].thinned(o.Taken(name), name+" to "+o.Name).withRate(rate))
	}
	s.in = merged(s.inputs)
	return s
}

func (s step) mistake(setting, format string, args ...any) error {
	return &Mistake{s.Name, setting, fmt.Sprintf(format, args...)}
}

// run adds what the operator emits to the streams, and sets its selectivity.
func (s step) run(streams map[string]stream) error {
	out, err := s.emit(s.in)
	out.origin = s.in.originAfter(*s.Operator)
	out.partial = out.partial || s.Selectivity > 1 && float64(len(out.tuples)) < s.Selectivity*float64(len(s.in.tuples))
	streams[s.Name] = out
	return err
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
		s.Task.Fields = in.measures
	}
	if s.Task.Fields == nil {
		return in, s.mistake("kind", "no number reaches this operator for it to work on; "+
			"name the values in fields, or check the source's columns")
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
		return in.changed(func(t tuple) { t.compute(s.Task.Fields, "_slope", "_forecast") }), nil
	}
	return in.changed(func(t tuple) { t.compute(s.Task.Fields, "") }), nil
}

// checkFields refuses a field that the operator names, but does not get. Every input must bring the key.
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
		return s.mistake("key", "the key reading means the reading that a tuple stems from, and a field has that name too; "+
			"rename it at the source, as in columns: {other: reading}")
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

// checkValues refuses text among the values to work on, and a field that the operator would overwrite.
func (s step) checkValues(in stream) error {
	for _, field := range s.Task.Fields {
		if in.isText(field) {
			return s.mistake("fields", "%q holds text, and a %s works on numbers; remove it from fields", field, s.Task.Kind)
		}
	}
	var own, kept []string // the fields that it writes, and those that it passes on
	switch s.Task.Kind {
	case model.Parse:
		own = []string{model.TypeField}
		kept = in.fields()
	case model.Aggregate:
		own = []string{countField, endField}
		kept = slices.Concat(s.Key, s.Task.Fields)
	}
	for _, field := range own {
		if slices.Contains(kept, field) {
			return s.mistake("kind", "this operator writes a field %q, and already gets one; "+
				"leave that out, or rename it at the source, as in columns: {other: %[1]s}", field)
		}
	}
	return nil
}

// thin keeps the share of tuples that the selectivity says.
func (s step) thin(in stream) stream {
	if s.Selectivity != 1 {
		in.parts = 0
		in.copied = in.copied || s.Selectivity > 1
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
			part.values[field] = cmp.Or(t.values[field], null)
			name, _ := json.Marshal(field) // Any string can be encoded.
			part.values[model.TypeField] = value(name)
			out.tuples = append(out.tuples, part)
		}
	}
	return out
}

func (s step) filter(in stream) (stream, error) {
	if s.Task.Blank {
		s.Selectivity = 1
		return in.changed(s.blank), nil
	}
	out := stream{measures: in.measures, copied: in.copied}
	for _, t := range in.tuples {
		passes := true
		for _, r := range s.Task.Where {
			v := t.values[r.Field]
			if v == computed && s.Selectivity == 0 {
				return in, s.mistake("where", "%q is computed on the way, so the share that passes is not known before a run; "+
					"give your estimate as selectivity", r.Field)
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

// blank sets to null those of a tuple's values that the filter rejects.
func (s step) blank(t tuple) {
	for _, r := range s.Task.Where {
		if t.values[r.Field] != computed && t.rejected(r) {
			t.values[r.Field] = null
		}
	}
}

// rounded keeps three significant digits, which is as much as a sample can tell.
func rounded(selectivity float64) float64 {
	scale := math.Pow(10, 2-math.Floor(math.Log10(max(selectivity, leastSelectivity))))
	return max(math.Round(selectivity*scale)/scale, leastSelectivity)
}

func (s step) aggregate(in stream) stream {
	type window struct {
		key    string
		number time.Duration
	}
	out := stream{measures: s.Task.Fields}
	length := s.Task.Window.Time
	counts, results := map[window]int{}, map[window]tuple{}
	for _, t := range in.tuples {
		w := window{key: t.key(s.Key)}
		sum := t.clone()
		maps.DeleteFunc(sum.values, func(name string, _ value) bool {
			return !slices.Contains(s.Key, name) && !slices.Contains(s.Task.Fields, name)
		})
		sum.compute(s.Task.Fields, "", "_min", "_max")
		sum.values[countField] = computed
		if s.Timed() {
			w.number = t.due / length
			sum.due = (w.number+1)*length - 1
			sum.reading = sum.due.String()
			sum.values[endField] = computed
		}
		if s.opens(w.key, counts[w]) {
			results[w] = sum
			out.tuples = append(out.tuples, sum)
		} else if result, open := results[w]; open {
			maps.Copy(result.values, sum.values)
		}
		counts[w]++
	}
	if s.Timed() {
		rate := floats.Sum(s.rates)
		s.Selectivity = rounded(min(1, in.keysWithin(length, s.Key, rate)/(rate*length.Seconds())))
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

func (s step) join(in stream) (stream, error) {
	if s.Joins() == model.Gather {
		return s.gather(in)
	}
	if i := slices.IndexFunc(s.inputs, stream.repeats); i >= 0 && s.Joins() == model.Meet {
		return in, s.mistake("key", "a join by reading takes one tuple from each input, and %s emits several for one reading or window; "+
			"put split readings together first, or join by a field such as sensor", s.Inputs[i])
	}
	out := stream{measures: s.inputs[0].measures}
	others := make([]map[string]tuple, len(s.inputs)-1)
	for i, input := range s.inputs[1:] {
		others[i] = map[string]tuple{}
		for _, t := range input.tuples {
			others[i][t.key(s.Key)] = t
		}
	}
	for _, t := range s.inputs[0].tuples {
		joined := t.clone()
		whole := true
		for i, latest := range others {
			other, found := latest[t.key(s.Key)]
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
		s.Selectivity = rounded(s.rates[0] / floats.Sum(s.rates))
		return out, nil
	}
	s.Selectivity = rounded(out.shareOf(in))
	if len(out.tuples) == 0 {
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
	out := stream{measures: in.measures}
	whole := map[string]tuple{} // by reading
	for _, t := range in.tuples {
		if _, seen := whole[t.reading]; !seen {
			whole[t.reading] = t.clone()
			out.tuples = append(out.tuples, whole[t.reading])
		}
		maps.Copy(whole[t.reading].values, t.values)
		delete(whole[t.reading].values, model.TypeField)
	}
	return out, nil
}
