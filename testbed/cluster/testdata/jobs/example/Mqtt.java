package example;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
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

/** Reads Unix times in ms from the broker that its argument names, without acking. */
public final class Mqtt {
    private Mqtt() {
    }

    public static void main(String[] args) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("mqtt", new Subscriber(args[0]));
        builder.setBolt("think", new Think()).shuffleGrouping("mqtt");
        builder.setBolt("store", new Store()).globalGrouping("think");
        Config conf = new Config();
        conf.setNumAckers(0);
        StormSubmitter.submitTopology("mqtt", conf, builder.createTopology());
    }

    static final class Subscriber extends BaseRichSpout {
        private static final long serialVersionUID = 1;
        private final String broker;
        private transient Queue<Long> times;
        private transient SpoutOutputCollector out;

        Subscriber(String broker) {
            this.broker = broker;
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
            this.out = out;
            times = new ConcurrentLinkedQueue<>();
            try {
                subscribe(new MqttClient(broker, "spout", new MemoryPersistence()));
            } catch (MqttException e) {
                throw new IllegalStateException(e);
            }
        }

        private void subscribe(MqttClient client) throws MqttException {
            client.connect();
            client.subscribe("t", 0, (topic, message) -> times.add(Long.valueOf(new String(message.getPayload(), StandardCharsets.UTF_8))));
        }

        @Override
        public void nextTuple() {
            Long time = times.poll();
            if (time != null) {
                out.emit(new Values(time));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("sent"));
        }
    }

    /** Spends 3 ms of CPU time on each tuple. */
    static final class Think extends BaseBasicBolt {
        private static final long serialVersionUID = 1;

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            ThreadMXBean threads = ManagementFactory.getThreadMXBean();
            for (long end = threads.getCurrentThreadCpuTime() + 3_000_000; threads.getCurrentThreadCpuTime() < end;) {
                Thread.onSpinWait();
            }
            out.emit(tuple.getValues());
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("sent"));
        }
    }

    /** Needs a database that no test has, so it runs only when replaced. */
    static final class Store extends BaseBasicBolt {
        private static final long serialVersionUID = 1;

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            throw new IllegalStateException("there is no database");
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
        }
    }
}
