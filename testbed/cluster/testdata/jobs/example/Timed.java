package example;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import org.apache.storm.windowing.TupleWindow;

/** A job that lives by its clocks: a spout that sleeps, a bolt that sleeps, and a timed window. Its results say what each saw. */
public final class Timed {
    private Timed() {
    }

    public static void main(String[] args) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("clock", new Source());
        builder.setBolt("call", new Call()).shuffleGrouping("clock");
        builder.setBolt("window", new Window().withTumblingWindow(BaseWindowedBolt.Duration.of(500))).shuffleGrouping("call");
        StormSubmitter.submitTopology("timed", new Config(), builder.createTopology());
    }

    /** Emits the time of day every 20 ms. */
    static final class Source extends BaseRichSpout {
        private static final long serialVersionUID = 1;
        private transient SpoutOutputCollector out;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
            this.out = out;
        }

        @Override
        public void nextTuple() {
            Utils.sleep(20);
            out.emit(new Values(System.currentTimeMillis()));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("sent"));
        }
    }

    /** Takes 5 ms, as a call to a database would. */
    static final class Call extends BaseBasicBolt {
        private static final long serialVersionUID = 1;

        @Override
        public void execute(Tuple tuple, BasicOutputCollector out) {
            Utils.sleep(5);
            out.emit(new Values(System.currentTimeMillis() - ((Number) tuple.getValue(0)).longValue()));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("age"));
        }
    }

    /** Emits the number of tuples in each half second, and the least age that one of them had on the bolt's clock. */
    static final class Window extends BaseWindowedBolt {
        private static final long serialVersionUID = 1;
        private transient OutputCollector out;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
            this.out = out;
        }

        @Override
        public void execute(TupleWindow window) {
            out.emit(new Values(window.get().size(), window.get().stream().mapToLong(tuple -> tuple.getLong(0)).min().orElse(0)));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("count", "age"));
        }
    }
}
