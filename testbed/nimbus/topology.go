package nimbus

import (
	"context"

	"github.com/apache/thrift/lib/go/thrift"
)

// An Object is a Java object for a worker to construct. The class must have a
// public constructor that takes exactly these arguments.
type Object struct {
	Class string
	Args  []Arg
}

// An Arg is an argument of an Object's constructor.
type Arg value

// Integer is a java.lang.Integer.
func Integer(n int) Arg { return Arg(record(fields{1: integer(n)})) }

// Long is a java.lang.Long.
func Long(n int64) Arg { return Arg(record(fields{2: {kind: thrift.I64, number: n}})) }

// String is a java.lang.String.
func String(s string) Arg { return Arg(record(fields{3: text(s)})) }

// Double is a java.lang.Double.
func Double(x float64) Arg { return Arg(record(fields{6: {kind: thrift.DOUBLE, real: x}})) }

// Wrapped is a java.nio.ByteBuffer that holds the object as a ComponentObject.
func Wrapped(o Object) Arg {
	encoded, _ := thrift.NewTSerializer().WriteString(context.Background(), new(o.component())) // writing to memory cannot fail
	return Arg(record(fields{5: text(encoded)}))
}

func (o Object) value() value {
	args := list(thrift.STRUCT)
	for _, arg := range o.Args {
		args.items = append(args.items, value(arg))
	}
	return record(fields{1: text(o.Class), 2: args})
}

func (o Object) component() value { return record(fields{3: o.value()}) }

// A Component is a bolt or, without inputs, a spout. It has one stream.
type Component struct {
	Name      string
	Object    Object
	Instances int
	Inputs    []string
	Grouping  *Object  // for all inputs; nil is Storm's shuffle
	Fields    []string // of the tuples that it emits
	Conf      string   // its own settings, as JSON
}

const stream = "default"

func topology(components []Component) value {
	spouts, bolts := table(thrift.STRING), table(thrift.STRING)
	for _, c := range components {
		spec := record(fields{1: c.Object.component(), 2: c.common()})
		if len(c.Inputs) == 0 {
			spouts.items = append(spouts.items, text(c.Name), spec)
		} else {
			bolts.items = append(bolts.items, text(c.Name), spec)
		}
	}
	return record(fields{1: spouts, 2: bolts, 3: table(thrift.STRING)})
}

func (c Component) common() value {
	grouping := record(fields{2: record(nil)})
	if c.Grouping != nil {
		grouping = record(fields{6: c.Grouping.value()})
	}
	inputs, names := table(thrift.STRUCT), list(thrift.STRING)
	for _, input := range c.Inputs {
		inputs.items = append(inputs.items, record(fields{1: text(input), 2: text(stream)}), grouping)
	}
	for _, name := range c.Fields {
		names.items = append(names.items, text(name))
	}
	streams := table(thrift.STRING, text(stream), record(fields{1: names, 2: {kind: thrift.BOOL}}))
	return record(fields{1: inputs, 2: streams, 3: integer(c.Instances), 4: text(c.Conf)})
}
