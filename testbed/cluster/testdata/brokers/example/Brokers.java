package example;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.eclipse.paho.client.mqttv3.MqttClient;
import org.eclipse.paho.client.mqttv3.MqttException;
import org.eclipse.paho.client.mqttv3.persist.MemoryPersistence;

/** Reads temperatures from Kafka and from MQTT. Nothing in it is meant for fogstorm. */
public final class Brokers {
    private Brokers() {
    }

    public static void main(String[] args) throws Exception {
        KafkaSpoutConfig<String, String> heat = KafkaSpoutConfig.builder("kafka:9092", "heat")
            .setProp("group.id", "job")
            .setRecordTranslator(record -> new Values(Double.valueOf(record.value().split(";")[1])), new Fields("temperature"))
            .build();
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("records", new KafkaSpout<>(heat));
        builder.setSpout("messages", new Subscriber());
        builder.setBolt("store", new Store()).shuffleGrouping("records").shuffleGrouping("messages");
        StormSubmitter.submitTopology("brokers", new Config(), builder.createTopology());
    }

    /** Emits each message with the time at which it came, which is not that of its reading. */
    static final class Subscriber extends BaseRichSpout {
        private static final long serialVersionUID = 1;
        private transient Queue<Values> messages;
        private transient SpoutOutputCollector out;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
            this.out = out;
            messages = new ConcurrentLinkedQueue<>();
            try {
                subscribe(new MqttClient("tcp://mqtt:1883", "spout", new MemoryPersistence()));
            } catch (MqttException e) {
                throw new IllegalStateException(e);
            }
        }

        private void subscribe(MqttClient client) throws MqttException {
            client.connect();
            client.subscribe("plant/+/heat", 0, (topic, message) ->
                messages.add(new Values(System.currentTimeMillis(), new String(message.getPayload(), StandardCharsets.UTF_8))));
        }

        @Override
        public void nextTuple() {
            Values message = messages.poll();
            if (message != null) {
                out.emit(message);
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("received", "json"));
        }
    }

    static final class Store extends BaseBasicBolt {
        private static final long serialVersionUID = 1;

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
        }
    }
}
