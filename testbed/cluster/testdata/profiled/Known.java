import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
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
import org.apache.storm.utils.Utils;

/** A job whose needs are known, for the test of profiling. */
public final class Known {
    private Known() {
    }

    public static void main(String[] args) throws Exception {
        TopologyBuilder job = new TopologyBuilder();
        job.setSpout("meters", new Meters());
        job.setBolt("sift", new Sift()).shuffleGrouping("meters");
        job.setBolt("lookup", new Lookup()).shuffleGrouping("sift", "usual");
        job.setBolt("alarm", new Alarm()).shuffleGrouping("sift", "odd");
        job.setBolt("count", new Keep(500, 8 << 20), 2).fieldsGrouping("lookup", new Fields("site"));
        job.setSpout("log", new Log(), 2);
        job.setBolt("audit", new Audit()).shuffleGrouping("log");
        StormSubmitter.submitTopology("known", new Config(), job.createTopology());
    }

    static void burn(long micros) {
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + micros * 1000;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end) {
            Thread.onSpinWait();
        }
    }

    /** A session with the MQTT broker. */
    static final class Broker {
        private final Socket socket;

        Broker() {
            try {
                socket = new Socket("broker", 1883);
                socket.setTcpNoDelay(true);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            ask(new byte[] {0x10, 12, 0, 4, 'M', 'Q', 'T', 'T', 4, 2, 0, 0, 0, 0}, 4);
        }

        void ping() {
            ask(new byte[] {(byte) 0xc0, 0}, 2);
        }

        private void ask(byte[] request, int answerBytes) {
            try {
                socket.getOutputStream().write(request);
                if (socket.getInputStream().readNBytes(answerBytes).length < answerBytes) {
                    throw new IOException("the broker hung up");
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    /** Emits 100 numbers a second, at 1 ms each. */
    static final class Meters extends BaseRichSpout {
        private static final long serialVersionUID = 1;
        private transient SpoutOutputCollector out;
        private long due;
        private long count;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            out = collector;
            due = System.nanoTime();
        }

        @Override
        public void nextTuple() {
            if (System.nanoTime() >= due) {
                due += 10_000_000;
                burn(1000);
                out.emit(List.of(count), count++);
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n"));
        }
    }

    /** Runs flat out, as on a file. */
    static final class Log extends BaseRichSpout {
        private static final long serialVersionUID = 1;
        private transient SpoutOutputCollector out;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            out = collector;
        }

        @Override
        public void nextTuple() {
            out.emit(List.of("pump", 0.5));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("machine", "load"));
        }
    }

    /** A sink with a setting and a sum. */
    static final class Audit extends BaseBasicBolt {
        private static final long serialVersionUID = 1;
        private transient Map<String, Object> settings;
        private double sum;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            settings = conf;
        }

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            sum += tuple.getDouble(1);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
        }
    }

    /** Takes 1 ms. Of ten tuples, three are usual, one is odd and six are dropped. */
    static final class Sift extends BaseBasicBolt {
        private static final long serialVersionUID = 1;

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            burn(1000);
            long digit = tuple.getLong(0) % 10;
            if (digit < 4) {
                out.emit(digit == 3 ? "odd" : "usual", List.of(digit));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declareStream("usual", new Fields("digit"));
            declarer.declareStream("odd", new Fields("digit"));
        }
    }

    /** A sink that waits for two round trips, which another thread makes. */
    static final class Alarm extends BaseBasicBolt {
        private static final long serialVersionUID = 1;
        private transient Broker broker;
        private transient Executor thread;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            broker = new Broker();
            thread = Executors.newSingleThreadExecutor();
        }

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            CompletableFuture.runAsync(broker::ping, thread).thenRunAsync(broker::ping, thread).join();
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
        }
    }

    /**
     * Takes 2 ms, waits for 5 ms and one round trip, and emits four tuples of about
     * 1000 bytes: three for the north and one for the south.
     */
    static final class Lookup extends BaseBasicBolt {
        private static final long serialVersionUID = 1;
        private transient Broker broker;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            broker = new Broker();
        }

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            burn(2000);
            Utils.sleep(5);
            broker.ping();
            for (String site : List.of("north", "north", "north", "south: 1")) {
                out.emit(List.of(site, new byte[1000]));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("site", "record"));
        }
    }

    /** A sink, each instance of which holds some memory. */
    static final class Keep extends BaseBasicBolt {
        private static final long serialVersionUID = 1;
        private final int micros;
        private final int bytes;
        private transient byte[] held;

        Keep(int micros, int bytes) {
            this.micros = micros;
            this.bytes = bytes;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            held = new byte[bytes];
        }

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            burn(micros);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
        }
    }
}
