package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario/notation"
)

// joinWait is how long a reading waits in a join for its other pieces, unless a window is given.
const joinWait = time.Minute

// kinds holds the keys that go with each kind of operator, and its window unless one is given.
var kinds = map[model.Kind]struct {
	keys   []string
	window model.Window
}{
	model.StandIn:   {keys: []string{"selectivity"}},
	model.Parse:     {keys: []string{"split", "fields"}},
	model.Filter:    {keys: []string{"where", "blank", "selectivity"}},
	model.Aggregate: {keys: []string{"window", "fields"}},
	model.Join:      {keys: []string{"window"}},
	model.Smooth:    {[]string{"window", "fields"}, model.Window{Count: 10}},
	model.Regress:   {[]string{"window", "fields"}, model.Window{Count: 10}},
	model.Impute:    {[]string{"window", "fields"}, model.Window{Count: 5}},
}

var (
	operatorKind = oneOf[model.Kind]("kind", kindsWith("")...)
	windowTime   = number[time.Duration](notation.LongTimes, "100ms", "1h", "1s")
	windowTuples = number[float64](notation.Plain, "2", "100000", "10")
)

// kindsWith names the kinds that take a key, or with "" all of them.
func kindsWith(key string) (names []string) {
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		if kind != model.StandIn && (key == "" || slices.Contains(kinds[kind].keys, key)) {
			names = append(names, string(kind))
		}
	}
	return names
}

// takesSelectivity reports whether a scenario may give the selectivity. Otherwise it follows from the kind.
func takesSelectivity(t model.Task) bool {
	return !t.Blank && slices.Contains(kinds[t.Kind].keys, "selectivity")
}

// taskKeys say what an operator with inputs computes. An imported one has none of them.
func taskKeys(e *operatorEntry) table {
	t := &e.Task
	window := windowTuples.schema.or(windowTime.schema)
	window.limits = ""
	return table{
		define("kind", &t.Kind, operatorKind, "What it computes; without a kind it only spends its work."),
		define("key", &e.Key, fieldNames, "The fields whose values each reach one instance."),
		manual("window", formatWindow(t.Window), window, "A number of tuples (2 to 100000), or a time (100ms to 1h)."),
		define("fields", &t.Fields, fieldNames, "The fields that it works on."),
		define("split", &t.Split, onOff, "A parse emits a tuple for each field."),
		define("where", &t.Where, ranges, "A filter's FIELD: [LOW, HIGH], with null for no limit."),
		define("blank", &t.Blank, onOff, "A filter drops the value out of range, and not its tuple."),
	}
}

// readTask reads what an operator with inputs computes, and how it may be split.
func readTask(e *operatorEntry) {
	e.decode(taskKeys(e))
	t := &e.Task
	if e.Has("kind") && t.Kind == model.StandIn { // it has been faulted
		return
	}
	kind := kinds[t.Kind]
	for _, key := range taskKeyNames {
		if takers := kindsWith(key); takers != nil && e.Get(key) != nil && !slices.Contains(kind.keys, key) {
			e.fail(key, "%s is for operators of the kind %s; set kind, or remove it", key, strings.Join(takers, " or "))
			return
		}
	}
	t.Window = readWindow(e.section, t.Kind)
	if !takesSelectivity(*t) {
		e.refuse("this operator's %s follows from its kind; remove it", "selectivity")
	}

	e.What = "this " + string(t.Kind)
	switch t.Kind {
	case model.Filter:
		e.Need("where", "{temperature: [-10, 50]}")
		e.sampled = !e.Has("selectivity")
	case model.Aggregate:
		e.Need("window", "1s")
	case model.Join:
		completeJoin(e)
	}

	e.Single = e.Parallelism == 1 // its author may count on that one instance seeing every tuple
	override(&e.Single, e.single)
	if e.Key == nil && slices.Contains(kind.keys, "window") { // state that is not kept by key must all be in one place
		e.Single = true
	}
	applyStandby(e)
	if e.Single && e.Parallelism > 1 {
		e.fail("parallelism", "this operator has one instance, as it is single or keeps state without a key; "+
			"remove parallelism, or give it a key")
	}
}

func completeJoin(e *operatorEntry) {
	byReading := []string{model.ReadingField}
	if e.Joins() == model.Gather {
		if e.Key != nil && !slices.Equal(e.Key, byReading) {
			e.fail("key", "a join with one input puts a split reading together, so its key is reading; remove key, or give it more inputs")
		}
		e.Key = byReading
	}
	if e.Joins() != model.Enrich && e.Task.Window.Time == 0 {
		e.Task.Window.Time = joinWait
	}
}

// readWindow reads a number of tuples or, with a unit, a time.
func readWindow(s section, kind model.Kind) model.Window {
	text, given := anyText.from(s, "window")
	_, err := strconv.ParseFloat(text, 64)
	switch bare := err == nil; {
	case !given:
		return kinds[kind].window
	case bare && kind == model.Join:
		s.fail("window", "a join's window is a time; write it with a unit, like 10s")
	case !bare && kind != model.Join && kind != model.Aggregate:
		s.fail("window", "the window of a %s is a number of tuples; write it like 10", kind)
	case bare:
		tuples, ok := windowTuples.from(s, "window")
		if ok && tuples != float64(int(tuples)) {
			s.fail("window", "window %s is no whole number of tuples; write it like 10, or as a time like 1.5s", quote(text))
		}
		return model.Window{Count: int(tuples)}
	}
	length, _ := windowTime.from(s, "window")
	return model.Window{Time: length.Round(time.Microsecond)}
}

func formatWindow(w model.Window) string {
	switch {
	case w.Count > 0:
		return strconv.Itoa(w.Count)
	case w.Time > 0:
		return notation.Time(w.Time)
	}
	return ""
}
