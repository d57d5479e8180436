package example;

import java.util.HashMap;
import java.util.Map;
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

/**
 * Counts words, with acking. With the argument "throw", its counter prints the arguments and a setting, and throws;
 * with "idle", it submits nothing; with "confined", its main and its counter check their rights, and the counter its JVM.
 */
public final class Words {
    private Words() {
    }

    public static void main(String[] args) throws Exception {
        String mode = args.length > 0 ? args[0] : "";
        if (mode.equals("idle")) {
            System.out.println("usage: Words NAME");
            return;
        }
        if (mode.equals("confined")) {
            Confined.checkUser();
        }
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("words", new Source());
        builder.setBolt("count", new Count(mode, String.join(" ", args)), 2).fieldsGrouping("words", new Fields("word"));
        builder.setBolt("print", new Print(), 2).shuffleGrouping("count");
        Config conf = new Config();
        conf.setMaxSpoutPending(50); // so it stalls unless its tuples are acked
        if (mode.equals("confined")) {
            OwnJvm.ask(conf);
        }
        StormSubmitter.submitTopology("words", conf, builder.createTopology());
    }

    /** Emits 100 words a second. The nth is the square of n, modulo 199. */
    static final class Source extends BaseRichSpout {
        private static final long serialVersionUID = 1;
        private transient SpoutOutputCollector out;
        private long due;
        private long n;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
            this.out = out;
        }

        @Override
        public void nextTuple() {
            long now = System.nanoTime();
            if (n == 0 || now - due >= 0) {
                due = (n == 0 || now - due > 100_000_000 ? now : due) + 10_000_000;
                out.emit(new Values(n, "w" + n * n % 199), n++);
            }
        }

        @Override
        public void fail(Object id) {
            throw new IllegalStateException("tuple " + id + " failed");
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n", "word"));
        }
    }

    static final class Count extends BaseBasicBolt {
        private static final long serialVersionUID = 1;
        private final HashMap<String, Integer> counts = new HashMap<>();
        private final String mode;
        private final String args;

        Count(String mode, String args) {
            this.mode = mode;
            this.args = args;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            if (mode.equals("confined")) {
                Confined.checkWorker();
                OwnJvm.check();
            } else if (mode.equals("throw")) {
                System.err.println("started with " + args + " and db.password " + conf.get("db.password"));
            }
        }

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            String word = tuple.getStringByField("word");
            if (mode.equals("throw")) {
                throw new ArithmeticException("cannot count that: " + args);
            }
            out.emit(new Values(tuple.getLongByField("n"), word, counts.merge(word, 1, Integer::sum)));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n", "word", "count"));
        }
    }

    static final class Print extends BaseBasicBolt {
        private static final long serialVersionUID = 1;

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            out.emit(tuple.getValues());
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n", "word", "count"));
        }
    }
}
