package scenario

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"fogstorm/planner/model"
	"fogstorm/testbed/scenario/notation"
	"fogstorm/workloads"
)

const (
	addressExample = "kafka://kafka:9092/readings"
	// mostAtOnce is how many messages of one millisecond the Java class ReadingStart can tell apart.
	// It has one more id than that, by which a surplus tuple shows.
	mostAtOnce = 999
)

var (
	topicAddress = regexp.MustCompile(`^(kafka|mqtt)://([^:/]+)(?::(\d{1,5}))?/(.+)$`)
	kafkaTopic   = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
	usualPorts   = map[model.Protocol]uint16{model.Kafka: 9092, model.MQTT: 1883}

	address = codec[model.Topic]{
		schema: textSchema, read: readAddress, write: func(t model.Topic) string { return strconv.Quote(t.Address()) },
	}
	qos = number[int](notation.Counts, "0", "2", "1")
)

// publisherKeys are those under a spout's sensors. The entry stands for the sensors, as if they were a source.
func publisherKeys(e *operatorEntry, t *model.Topic) table {
	shared := []string{"at", "rate", "batch", "keys", "values", "arrivals", "trace"}
	return append(slices.DeleteFunc(sourceKeys(e), func(k row) bool { return !slices.Contains(shared, k.name) }), topicKeys(t)...)
}

func topicKeys(t *model.Topic) table {
	return table{
		define("publish", t, address, "The topic, as kafka://SERVICE/TOPIC or mqtt://SERVICE/TOPIC; a port may follow the service.").
			required(addressExample),
		define("message", &t.Message, anyText, "A text with ${FIELD} for a value and ${now} for the time; by default the reading as JSON."),
		define("key", &t.Key, anyText, "A Kafka record's key, written like message; by default none."),
		define("partitions", &t.Partitions, parallelism, "Of a Kafka topic; by default one for each instance of the spout."),
		define("qos", &t.QoS, qos, "MQTT's quality of service; by default 0."),
	}
}

// sensorsRow is the key under which a jar's spout has its sensors.
func sensorsRow(e *operatorEntry) row {
	text := ""
	if p := e.Publishers; p != nil {
		sensors := &operatorEntry{Operator: model.Operator{At: p.At, Rate: e.Rate, Batch: e.Batch, Feed: e.Feed}}
		text = publisherKeys(sensors, &p.Topic).flow()
	}
	keys := publisherKeys(new(operatorEntry), new(model.Topic))
	return manual("sensors", text, keys.schema(), "Sensors that publish to the topic which a jar's spout reads.")
}

func readAddress(r *reader, n *yaml.Node, key string) (t model.Topic, ok bool) {
	text, ok := r.Scalar(n, key)
	parts := topicAddress.FindStringSubmatch(text)
	if parts == nil {
		if ok {
			r.Fail(n, "%s is not the address of a topic; write it like %s, or mqtt://broker/plant/heat", quote(text), addressExample)
		}
		return t, false
	}
	t = model.Topic{Protocol: model.Protocol(parts[1]), Service: parts[2], Name: parts[4]}
	port, err := strconv.ParseUint(cmp.Or(parts[3], "0"), 10, 16)
	t.Port = uint16(port)
	i := slices.IndexFunc(r.declaredServices, func(s model.Service) bool { return s.Name == t.Service })
	switch {
	case err != nil:
		r.Fail(n, "%s is not a port; write one from 1 to 65535", parts[3])
	case i < 0:
		r.Fail(n, "publish names the unknown service %s; %s", quote(t.Service), didYouMean(t.Service, r.services, "declare it under services"))
	case t.Protocol == model.Kafka && !kafkaTopic.MatchString(t.Name):
		r.Fail(n, "%s is not the name of a Kafka topic; use only letters, digits, dots, hyphens and underscores", quote(t.Name))
	case strings.ContainsAny(t.Name, "+#"):
		r.Fail(n, "only a subscriber can use the wildcard in %s; write a topic that it matches, such as plant/${sensor}", quote(t.Name))
	default:
		t.Port = cmp.Or(t.Port, r.declaredServices[i].Port, usualPorts[t.Protocol])
		return t, true
	}
	return t, false
}

// readPublishers reads the sensors of a spout that runs its own code. Their rate and their feed become the spout's.
func readPublishers(spout *operatorEntry) {
	spout.refuse("the spout's sensors set its %s; move it under sensors", "rate")
	spout.refuse("latency counts from the spout's sensors; remove %s", "since")
	var topic model.Topic
	sensors := &operatorEntry{Operator: model.Operator{Name: spout.Name}, source: true, hasJar: true}
	s, ok := openSection(spout.r, spout.Get("sensors"), "sensors", publisherKeys(sensors, &topic))
	if !ok {
		return
	}
	sensors.section = s
	s.Need("at", "gw")
	s.decode(topicKeys(&topic))
	switch topic.Protocol {
	case model.Kafka:
		s.refuse("%s is for MQTT; remove it", "qos")
	case model.MQTT:
		s.refuse("%s is for Kafka; remove it", "key", "partitions")
	}
	readSensors(sensors)
	spout.Rate, spout.Batch, spout.Feed = sensors.Rate, sensors.Batch, sensors.Feed
	spout.Publishers = &model.Publishers{At: sensors.At, Topic: topic}
	if s.clean() && len(sensors.At) > 0 {
		checkMessages(sensors, topic)
	}
	if s.clean() && len(sensors.At) > 0 {
		spout.Publishers.Size = messageSize(sensors.Operator, topic)
	}
}

// checkMessages faults what keeps the sensors' messages from being made, or from being known again at the spout.
func checkMessages(e *operatorEntry, topic model.Topic) {
	sent, err := fieldsOfSource(e.Operator)
	if err != nil {
		e.fail("trace", "the readings' fields cannot be looked up: %v", err)
		return
	}
	times := []string{workloads.NowField, workloads.NowISOField}
	known := append(slices.Sorted(maps.Keys(sent)), times...)
	check := func(key, text string) []string {
		template, err := workloads.ParseTemplate(text)
		e.r.accept(e.Get(key), err)
		for _, field := range template.Fields {
			if !slices.Contains(known, field) {
				e.fail(key, "the readings have no field %s; %s", quote(field), didYouMean(field, known, "write one of "+quoteAll(known)))
			}
		}
		return template.Fields
	}
	check("publish", topic.Name)
	check("key", topic.Key)
	hasTime := slices.ContainsFunc(check("message", topic.Message), func(field string) bool { return slices.Contains(times, field) })
	switch _, taken := sent[workloads.SentField]; {
	case topic.Message == "" && taken:
		e.fail("", "the readings have a field %s, in which their time would be sent; rename it, or give a message", workloads.SentField)
	case topic.Message != "" && !hasTime && topic.Protocol == model.MQTT:
		e.fail("message", "a reading is known again at the spout by its time, and MQTT carries none; put ${now} or ${now_iso} in the message")
	case e.Batch > 1 && e.Batch*len(e.At) > mostAtOnce:
		e.fail("batch", "the sensors may publish %d readings at once, and only %d can be told apart; lower batch", e.Batch*len(e.At), mostAtOnce)
	}
}

// messageSize returns the mean size of the first messages of sensors that have been checked, with their topic and their key.
func messageSize(source model.Operator, topic model.Topic) model.Bytes {
	devices := transform(slices.Sorted(maps.Keys(source.At)), func(name string) model.Device { return model.Device{Name: name} })
	sensor := workloads.Sensors(model.Fleet{Devices: devices}, model.Job{Operators: []model.Operator{source}}, 1)[0]
	message, _ := workloads.ParseTemplate(topic.Message)
	envelope, _ := workloads.ParseTemplate(topic.Name + topic.Key)
	now, bytes := time.Now(), 0
	for r, err := range sensor.Readings() {
		if err != nil || r.N >= fieldSample {
			break
		}
		bytes += len(message.Message(r.Body, now)) + len(envelope.Fill(r.Body, now))
	}
	return model.Bytes(bytes / fieldSample)
}

// brokerDevice returns the device of the broker that a spout's sensors publish to, or "".
func brokerDevice(e *operatorEntry) string {
	if e.Publishers == nil {
		return ""
	}
	return model.Fleet{Services: e.r.declaredServices}.ServiceAt(e.Publishers.Topic.Service)
}

// checkTopics gives each Kafka topic its partitions, and faults a topic that several spouts' sensors publish to.
func checkTopics(entries []*operatorEntry) {
	readers := map[string]string{}
	for _, e := range entries {
		if e.Publishers == nil || e.Publishers.Topic.Protocol == "" {
			continue
		}
		topic := &e.Publishers.Topic
		if other, taken := readers[topic.Address()]; taken {
			e.fail("sensors", "the sensors of %s publish to this topic too, and each spout would get the other's readings; "+
				"give each a topic of its own", quote(other))
		}
		readers[topic.Address()] = e.Name
		if topic.Protocol == model.Kafka {
			topic.Partitions = cmp.Or(topic.Partitions, max(1, e.Parallelism))
		}
	}
}

// publisherWarnings lists the spouts whose instances do not share their topic evenly, as plans and predictions assume.
func publisherWarnings(s *Scenario) (w warnings) {
	for _, o := range s.Job.Operators {
		if p := o.Publishers; p != nil && o.Parallelism > 1 && p.Topic.Partitions%o.Parallelism != 0 {
			w.add("plans and predictions assume that the %d instances of %s share its readings evenly, "+
				"and its topic has %d partitions; give it a multiple of %[1]d", o.Parallelism, quote(o.Name), p.Topic.Partitions)
		}
	}
	return w
}
