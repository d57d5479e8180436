package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario/notation"
	"fogstorm/workloads"
	"fogstorm/workloads/input/yamlnode"
)

const (
	maxOperators   = 250
	maxParallelism = 1000
)

var (
	work           = number[time.Duration](notation.ShortTimes, "0ms", "10s", "0.5ms")
	operatorMemory = number[model.Bytes](notation.Sizes, "0MiB", "16TiB", "64MiB")
	parallelism    = count(maxParallelism)
	tupleSize      = number[model.Bytes](notation.Sizes, "1B", "1MiB", "100B")
	selectivity    = number[float64](notation.Fractions, "0.000001", "1000", "0.8")
	takenShare     = number[float64](notation.Fractions, "0.000001", "1", "0.25")
	roundTrips     = number[float64](notation.Fractions, "0", "1000", "1")
	sinkLimits     = nested("a sink's require", flowLimitKeys, nil)

	// A jar's own code may emit nothing, and an imported stream may send a tuple to each instance.
	ownSelectivity = number[float64](notation.Fractions, "0", "1000000", "0.8")
	takenByImport  = number[float64](notation.Fractions, "0", "1000000", "0.25")
)

// operatorExtras are what a scenario keeps of an operator beyond its model.Operator.
type operatorExtras struct {
	place      string   // how the planner spreads a source that may move; its At is the outcome
	candidates []string // the devices over which it may be spread
	copyable   bool     // it is a spout with "single: false", or a single bolt with "standby: true"
	sampled    bool     // it is a filter whose selectivity the dry run finds

	sensorField string         // that tells a source's sensors apart, if any does
	givenScope  model.KeyScope // empty if it is to be derived

	// Of imported operators only.
	holds        *bool
	held         *time.Duration
	keepsState   *bool
	keyShares    map[string]float64
	madeUpValues bool // the values of its readings follow from its types
	// A guess stands in for a key that was left out, and for which no default can be right.
	// The resolved scenario leaves the key out too, so that it stays a guess.
	guessedWork, guessedRate bool
	guessedTakes             []string // inputs
}

// An operatorEntry is one entry of operators, while it is read or written.
type operatorEntry struct {
	model.Operator
	operatorExtras
	section

	source     bool
	hasJar     bool
	component  workloads.Component // zero unless it is imported
	inputNodes []*yaml.Node        // in the order of Inputs
	incomplete bool                // a mistake hides its name or its inputs
	unread     bool                // it is an imported source that no other operator reads
	mayRunOn   []string            // the devices from which an imported source without an at gets one

	// These keys have no field of their own in Operator.
	single, standby *bool
	only, forbid    []string
	replace         bool
	types           map[string]string
	since           string
}

// operatorKeys returns all that any operator may have.
func operatorKeys() table {
	e := new(operatorEntry)
	return slices.Concat(commonKeys(e), sourceKeys(e), allowedKeys(e), boltKeys(e), taskKeys(e), importedKeys(e))
}

func commonKeys(e *operatorEntry) table {
	size := tupleSize
	if e.source && !e.hasJar { // A jar's tuple holds only its fields, and so may be smaller than any reading.
		size = readingSize
	}
	return table{
		define("name", &e.Name, properName, "The operator's name.").required("clean"),
		define("work", &e.Work, work, "CPU time a tuple, really spent.").writtenIf(!e.guessedWork),
		define("wait", &e.Wait, work, "Time blocked a tuple, as on a database."),
		define("memory", &e.Memory, operatorMemory, "Memory held, divided among devices by their shares.").
			writtenIf(e.Memory > 0 || e.component.MemoryLoad > 0),
		define("size", &e.Size, size, "Bytes in each tuple emitted; a reading has at least 64B, by default 100B."),
		define("parallelism", &e.Parallelism, parallelism, "Instances under Storm's schedulers and, if imported, under plans."),
		define("single", &e.single, optional(onOff), "It is never split; false says that splitting changes no result."),
		define("require", &e.Require, sinkLimits, "A sink's own limits on latency and loss."),
	}
}

// allowedKeys are those of any operator that a planner may move.
func allowedKeys(e *operatorEntry) table {
	return table{
		define("only", &e.only, someDevices, "The devices or groups that may run it; a source's spout may also run beside its sensors."),
		define("forbid", &e.forbid, anyDevices, "The devices or groups that may not run it."),
	}
}

// boltKeys are those of any operator with inputs.
func boltKeys(e *operatorEntry) table {
	emitted, taken := selectivity, takenShare
	if e.Own {
		emitted = ownSelectivity
	}
	if e.Imported {
		taken = takenByImport
	}
	checkInput := func(name string) error {
		if slices.Contains(e.AllInputs(), name) {
			return nil
		}
		return fmt.Errorf("takes names %s, which is no input of this operator; %s",
			quote(name), didYouMean(name, e.AllInputs(), "its inputs are "+quoteAll(e.AllInputs())))
	}
	checkService := func(name string) error {
		if slices.Contains(e.r.services, name) {
			return nil
		}
		return fmt.Errorf("uses names the unknown service %s; %s", quote(name), didYouMean(name, e.r.services, "declare it under services"))
	}
	return table{
		manual("inputs", notation.List(e.Inputs), textSchema.several(), "The operators whose tuples it gets.").writtenIf(!e.Imported),
		define("selectivity", &e.Selectivity, emitted, "Tuples out for each tuple in.").
			withDefault("1").writtenIf(e.Imported || takesSelectivity(e.Task) && !e.sampled),
		define("takes", &e.Takes, mapOf(taken, "takes", "{INPUT: 0.25}", checkInput), "For each input, the share of its tuples that it gets."),
		define("uses", &e.Uses, mapOf(roundTrips, "uses", "{SERVICE: 1}", checkService), "For each service, its round trips to it a tuple."),
		define("key_scope", &e.givenScope, keyScope, "Where one key can arise; by default fleet, unless the key names a source's sensors."),
		define("deliver", &e.Deliver, oneDevice("a sink delivers to one device"), "The device to which a sink sends its results."),
		define("standby", &e.standby, optional(onOff), "A single operator may have an idle second instance."),
	}
}

// The names of the keys that only some operators take.
var (
	sourceKeyNames   = sourceKeys(new(operatorEntry)).names()
	boltKeyNames     = boltKeys(new(operatorEntry)).names()
	taskKeyNames     = taskKeys(new(operatorEntry)).names()
	importedKeyNames = importedKeys(new(operatorEntry)).names()
)

func formatOperators(s *Scenario) string {
	return blockList(s.Job.Operators, func(o model.Operator) string {
		e := entryOf(s, o)
		own := append(sourceKeys(e), allowedKeys(e)...)
		if o.Publishers != nil { // The others are written under its sensors.
			own = slices.DeleteFunc(own, func(k row) bool { return k.name != "at" })
		}
		if !e.source {
			own = slices.Concat(slices.Insert(boltKeys(e), 3, allowedKeys(e)...), taskKeys(e))
		}
		return slices.Concat(slices.Insert(commonKeys(e), 1, own...), importedKeys(e)).flow() // its own keys follow its name
	})
}

// entryOf returns an entry that reads back as the operator.
func entryOf(s *Scenario, o model.Operator) *operatorEntry {
	e := &operatorEntry{Operator: o, operatorExtras: s.extras[o.Name], source: o.IsSource(), hasJar: s.HasJar(), only: o.Allowed}
	e.forbid = where(slices.Sorted(maps.Keys(o.At)), func(device string) bool { return !o.Allows(device) })
	if e.source && e.copyable || !e.source && (o.Imported || o.Single || o.Parallelism == 1) {
		e.single = &o.Single
	}
	if !e.source && e.copyable {
		e.standby = new(true)
	}
	e.Takes = nil
	for input, share := range o.Takes {
		if !slices.Contains(e.guessedTakes, input) {
			setTakes(&e.Operator, input, share)
		}
	}
	if o.Imported {
		e.Key = nil // it comes from the job
		e.unread = s.Job.IsUnread(o)
		e.component = s.Topology.component(o.Name)
		e.replace = s.Topology.Submission != nil && !o.Own
		e.types = s.Topology.Types[o.Name]
		e.since = s.Topology.Since[o.Name]
	}
	return e
}

func setTakes(o *model.Operator, input string, share float64) {
	if o.Takes == nil {
		o.Takes = map[string]float64{}
	}
	o.Takes[input] = share
}

// readOperators reads a job that the scenario describes, and puts each operator after its inputs.
func readOperators(r *reader, n *yaml.Node) []*operatorEntry {
	nodes := r.List(n, "operators")
	if len(nodes) == 0 {
		r.SomeItems(n, "operators")
		return nil
	}
	if len(nodes) > maxOperators {
		r.Fail(nodes[maxOperators], "the job has %d operators; use at most %d", len(nodes), maxOperators)
		return nil
	}
	return checkGraph(r, transform(nodes, func(node *yaml.Node) *operatorEntry { return readOperator(r, node) }))
}

func readOperator(r *reader, n *yaml.Node) *operatorEntry {
	s, ok := openSection(r, n, "an operator", operatorKeys())
	e := &operatorEntry{Operator: model.Operator{Selectivity: 1}, section: s, incomplete: !ok}
	if !ok {
		return e
	}
	hasInputs := s.Has("inputs") && (s.Get("inputs") == nil || len(yamlnode.Items(s.Get("inputs"))) > 0)
	e.source = !hasInputs && (s.hasAny(sourceKeyNames...) || s.Has("size"))
	s.refuse("%s is for the operators of an imported jar; remove it, or add import.jar", importedKeyNames...)
	if e.source {
		const misplaced = "a source takes no %s; move it to an operator that has inputs"
		s.refuse(misplaced, where(boltKeyNames, func(key string) bool { return key != "inputs" })...)
		s.refuse(misplaced, append([]string{"single"}, taskKeyNames...)...)
	}
	s.decode(commonKeys(e))
	e.incomplete = e.Name == ""
	if strings.HasPrefix(e.Name, "__") {
		s.fail("name", `name %s starts with "__", which Storm keeps for itself; rename it`, quote(e.Name))
	}
	if e.source {
		e.What = "this source"
		e.Need("at", "gw")
		readSensors(e)
		return e
	}
	if !hasInputs {
		s.fail("", "this operator has no inputs; list them, or make it a source with at and rate")
	}
	readInputs(e)
	s.refuse("%s is for sources, and this operator has inputs; remove one or the other (only and forbid place an operator)", sourceKeyNames...)
	readBolt(e)
	readTask(e)
	return e
}

func readInputs(e *operatorEntry) {
	nodes := yamlnode.Items(e.Get("inputs"))
	e.incomplete = e.incomplete || len(nodes) == 0
	for _, n := range nodes {
		switch name, ok := e.r.Scalar(n, "an input"); {
		case !ok:
			e.incomplete = true
		case slices.Contains(e.Inputs, name):
			e.r.Fail(n, "the input %s is listed twice; keep one", quote(name))
		default:
			e.Inputs = append(e.Inputs, name)
			e.inputNodes = append(e.inputNodes, n)
		}
	}
}

// readBolt reads the boltKeys of an entry whose Inputs are set.
func readBolt(e *operatorEntry) {
	e.decode(append(boltKeys(e), allowedKeys(e)...))
	if allowed := allowedDevices(e); len(allowed) < len(e.r.roster.devices) {
		e.Allowed = allowed
	}
}

// allowedDevices returns those that an entry's only and forbid leave, or nil after a mistake.
func allowedDevices(e *operatorEntry) []string {
	if e.Has("only") && e.only == nil { // it has been faulted
		return nil
	}
	allowed := where(e.r.roster.devices, func(device string) bool {
		return (e.only == nil || slices.Contains(e.only, device)) && !slices.Contains(e.forbid, device)
	})
	if allowed == nil && len(e.r.roster.excused) == 0 {
		e.fail("forbid", "forbid leaves no device for this operator; allow at least one")
	}
	return allowed
}

// applyStandby decides whether a bolt that is not split may have idle instances.
func applyStandby(e *operatorEntry) {
	if e.standby == nil {
		return
	}
	if !*e.standby && !e.Single {
		e.fail("standby", "%s may be split, and so may have standbys; add single: true, or remove standby", quote(e.Name))
	}
	e.copyable = *e.standby && e.Single
}
