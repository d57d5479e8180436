package testbed

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"time"

	"fogstorm/planner/model"
	"fogstorm/testbed/nimbus"
)

// tickStream carries the ends of timed windows. The Java class Meter has its name too.
const tickStream = "fogstorm-ticks"

// operatorSettings are what the Java classes SensorSpout, Substitute, Operator and its tasks are told.
type operatorSettings struct {
	Work   time.Duration `json:"work_ns"`
	Wait   time.Duration `json:"wait_ns"`
	Memory model.Bytes   `json:"memory"`

	Source      int           `json:"source,omitempty"`       // position among the job's operators
	SensorHosts []string      `json:"sensor_hosts,omitempty"` // none if each spout reads the sensor beside it
	Checks      string        `json:"checks,omitempty"`
	CheckWork   time.Duration `json:"check_ns,omitempty"`

	Outlets []outlet          `json:"outlets,omitempty"`
	Size    model.Bytes       `json:"size,omitempty"`
	Foreign bool              `json:"foreign,omitempty"` // it is part of a user's topology
	Anchors bool              `json:"anchors,omitempty"` // its tuples get message ids, or anchors
	Types   map[string]string `json:"types,omitempty"`

	Kind         model.Kind     `json:"kind,omitempty"`
	Inputs       []string       `json:"inputs,omitempty"`
	Selectivity  float64        `json:"selectivity,omitempty"`
	Seed         int64          `json:"seed,omitempty"`
	Key          []string       `json:"key,omitempty"`
	KeyField     string         `json:"key_field,omitempty"`
	Fields       []string       `json:"fields,omitempty"`
	WindowTuples int            `json:"window_tuples,omitempty"`
	WindowTime   time.Duration  `json:"window_ns,omitempty"`
	Split        bool           `json:"split,omitempty"`
	Where        []rangeSetting `json:"where,omitempty"`
	Blank        bool           `json:"blank,omitempty"`
	Enrich       bool           `json:"enrich,omitempty"`
}

// An outlet is a stream that an operator emits on.
type outlet struct {
	Stream string  `json:"stream"`
	Share  float64 `json:"share"`  // tuples for each that the operator emits
	Before float64 `json:"before"` // the sum of the shares before it, as for [model.Copies]
}

// withOutlet adds a stream after the others.
func withOutlet(outlets []outlet, stream string, share float64) []outlet {
	next := outlet{Stream: stream, Share: share}
	if n := len(outlets); n > 0 {
		next.Before = outlets[n-1].Before + outlets[n-1].Share
	}
	return append(outlets, next)
}

// measuring is what the Java classes MeasuredBolt and MeasuredSpout are told.
type measuring struct {
	Sink    bool   `json:"sink,omitempty"`
	Keep    bool   `json:"keep,omitempty"` // what a sink emits is recorded
	Deliver string `json:"deliver,omitempty"`
	Foreign bool   `json:"foreign,omitempty"`
	Since   string `json:"since,omitempty"`
}

type rangeSetting struct {
	Field string   `json:"field"`
	Min   *float64 `json:"min"`
	Max   *float64 `json:"max"`
}

// jsonText encodes what has no channel, function or infinity, and so cannot fail.
func jsonText(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// spout returns the one that reads a source's sensors. The settings say what it emits.
func (t *trial) spout(source model.Operator, settings operatorSettings) nimbus.Object {
	job := t.scenario.Job
	settings.Work, settings.Wait, settings.Memory = source.Work, source.Wait, source.Memory
	settings.Anchors = anchors(job, source)
	settings.Source, settings.Checks, settings.CheckWork = job.Index(source.Name), CheckSettings(job.Quality), job.Quality.Work
	if t.placement.Drawn || !source.PinnedBy(t.placement.plan.Shares[source.Name]) {
		for _, sensor := range t.sensors {
			if sensor.Source == settings.Source {
				settings.SensorHosts = append(settings.SensorHosts, t.bed.hostname(sensor.Device))
			}
		}
	}
	return nimbus.New("fogstorm.operator.SensorSpout", jsonText(settings))
}

// boltSettings returns those that say what a bolt does. Each operator has a seed of its own.
func (t *trial) boltSettings(o model.Operator) operatorSettings {
	task := o.Task
	settings := operatorSettings{
		Work: o.Work, Wait: o.Wait, Memory: o.Memory, Size: o.Size, Kind: task.Kind, Inputs: o.Inputs, Selectivity: o.Selectivity,
		Seed: rand.New(rand.NewPCG(t.seed, uint64(t.scenario.Job.Index(o.Name)))).Int64(),
		Key:  o.Key, KeyField: keyField(o), Fields: task.Fields, WindowTuples: task.Window.Count, WindowTime: task.Window.Time,
		Split: task.Split, Blank: task.Blank, Enrich: o.Joins() == model.Enrich, Anchors: anchors(t.scenario.Job, o),
	}
	for _, r := range task.Where {
		settings.Where = append(settings.Where, rangeSetting(r))
	}
	return settings
}

func (t *trial) measuredBolt(o model.Operator, bolt nimbus.Object) nimbus.Object {
	foreign := hasJar(t.scenario)
	m := measuring{Sink: t.scenario.Job.IsSink(o.Name), Keep: foreign || t.scenario.Job.Computes(), Foreign: foreign}
	if o.Deliver != "" {
		m.Deliver = t.bed.hostname(o.Deliver)
	}
	return nimbus.Wrap("fogstorm.measure.MeasuredBolt", bolt, jsonText(m))
}

// component returns an operator as part of a topology that is all ours.
func (t *trial) component(o model.Operator) nimbus.Component {
	job := t.scenario.Job
	c := nimbus.Component{Name: o.Name, Spout: o.IsSource(), Inputs: inputs(job, o)}
	outlets, fields := ownOutlets(job, o), []string{"fate", "reading", "time", "parts", "body"}
	for _, next := range job.Operators {
		if !slices.Contains(next.Inputs, o.Name) {
			continue
		}
		if key := keyField(next); key != "" && !slices.Contains(fields, key) {
			fields = append(fields, key)
		}
	}
	c.Streams = []nimbus.Stream{{Name: tickStream, Fields: []string{"tick", "time"}}}
	for _, out := range outlets {
		c.Streams = append(c.Streams, nimbus.Stream{Name: out.Stream, Fields: fields})
	}
	if o.IsSource() {
		c.Object = t.spout(o, operatorSettings{Outlets: outlets})
		return c
	}
	settings := t.boltSettings(o)
	settings.Outlets = outlets
	c.Object = t.measuredBolt(o, nimbus.New("fogstorm.operator.Operator", jsonText(settings)))
	return c
}

// ownOutlets returns an operator's streams in a topology that is all ours, in the order of their readers.
func ownOutlets(job model.Job, o model.Operator) []outlet {
	outlets := withOutlet(nil, nimbus.DefaultStream, 1)
	for _, next := range job.Operators {
		if stream := streamOf(o.Name, next); stream != nimbus.DefaultStream {
			outlets = withOutlet(outlets, stream, next.Taken(o.Name))
		}
	}
	return outlets
}

// streamOf names the stream on which an operator gets an input's tuples. It has one to itself unless it takes them all.
func streamOf(input string, o model.Operator) string {
	if o.Taken(input) == 1 {
		return nimbus.DefaultStream
	}
	return "to " + o.Name
}

// keyField names the field in which tuples bring an operator its key, as the Java class Outlet writes it.
func keyField(o model.Operator) string {
	if len(o.Key) == 0 {
		return ""
	}
	return "key:" + jsonText(o.Key)
}

// inputs returns the streams that an operator reads. Under a plan, the plug-in reweights their groupings.
func inputs(job model.Job, o model.Operator) (inputs []nimbus.Input) {
	grouping := nimbus.Shuffle()
	if len(o.Key) > 0 {
		grouping = nimbus.Fields(keyField(o))
	}
	for _, input := range o.Inputs {
		inputs = append(inputs, nimbus.Input{Component: input, Stream: streamOf(input, o), Grouping: grouping})
		if len(job.Ticks()[o.Name]) > 0 {
			inputs = append(inputs, nimbus.Input{Component: input, Stream: tickStream, Grouping: nimbus.All()})
		}
	}
	return inputs
}
