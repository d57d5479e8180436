import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.InvalidTopologyException;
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
import org.apache.storm.utils.Utils;

/** The job numbers, pass, count, with one instance of each. It is Java 8, for every Storm that is tried. */
public final class Chain {
    /** Takes the folder for its notes, its settings as JSON, and the names to submit it under. */
    public static void main(String[] args) throws Exception {
        for (int i = 2; i < args.length; i++) {
            Config conf = new Config();
            conf.putAll(Utils.parseJson(args[1]));
            conf.put("notes", Files.createDirectories(Paths.get(args[0], args[i])).toString());
            TopologyBuilder builder = new TopologyBuilder();
            builder.setSpout("numbers", new Numbers());
            builder.setBolt("pass", new Pass()).shuffleGrouping("numbers");
            builder.setBolt("count", new Count()).shuffleGrouping("pass");
            try {
                StormSubmitter.submitTopology(args[i], conf, builder.createTopology());
                System.out.println(args[i] + " is submitted");
            } catch (RuntimeException e) { // in which the submitter wraps what Nimbus throws
                if (!(e.getCause() instanceof InvalidTopologyException)) {
                    throw e;
                }
                System.out.println(args[i] + " is invalid: " + ((InvalidTopologyException) e.getCause()).get_msg());
            }
        }
    }

    private static void note(Object folder, String file, long number) {
        try {
            Files.write(Paths.get((String) folder, file), String.valueOf(number).getBytes(StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Emits about 100 numbers a second, up to the setting "tuples" if there is one. The file "acked" counts its acks. */
    private static final class Numbers extends BaseRichSpout {
        private static final long serialVersionUID = 1;
        private transient SpoutOutputCollector collector;
        private transient Map<String, Object> conf;
        private long emitted;
        private long acked;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.conf = conf;
            this.collector = collector;
        }

        @Override
        public void nextTuple() {
            Utils.sleep(10);
            if (emitted < ((Number) conf.getOrDefault("tuples", Long.MAX_VALUE)).longValue()) {
                collector.emit(new Values(emitted), emitted++);
            }
        }

        @Override
        public void ack(Object id) {
            note(conf.get("notes"), "acked", ++acked);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("number"));
        }
    }

    private static final class Pass extends BaseBasicBolt {
        private static final long serialVersionUID = 1;

        @Override
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            collector.emit(tuple.getValues());
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("number"));
        }
    }

    /** Keeps in the file "total" how many tuples this instance has seen. */
    private static final class Count extends BaseBasicBolt {
        private static final long serialVersionUID = 1;
        private transient Object folder;
        private long total;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            folder = conf.get("notes");
        }

        @Override
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            note(folder, "total", ++total);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
        }
    }
}
