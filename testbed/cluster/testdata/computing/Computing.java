import java.util.List;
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

/** A job that acks: the spout "numbers", and a chain of bolts that only compute. The arguments are its rate, and each bolt's {@link Work}. */
public final class Computing {
    private Computing() {
    }

    public static void main(String[] args) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        String last = "numbers";
        builder.setSpout(last, new Numbers(1_000_000_000 / Integer.parseInt(args[0])));
        for (String name : List.of(args).subList(1, args.length)) {
            builder.setBolt(name, new Compute(new Work(name))).shuffleGrouping(last);
            last = name;
        }
        StormSubmitter.submitTopology("computing", new Config(), builder.createTopology());
    }

    private static final class Numbers extends BaseRichSpout {
        private static final long serialVersionUID = 1;

        private final long gapNanos;
        private transient SpoutOutputCollector collector;
        private long due;
        private long count;

        Numbers(long gapNanos) {
            this.gapNanos = gapNanos;
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.collector = collector;
            due = System.nanoTime();
        }

        @Override
        public void nextTuple() {
            if (System.nanoTime() >= due) {
                due += gapNanos;
                count++;
                collector.emit(new Values(count, 0.0), count);
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n", "result"));
        }
    }

    private static final class Compute extends BaseBasicBolt {
        private static final long serialVersionUID = 1;

        private final Work work;

        Compute(Work work) {
            this.work = work;
        }

        @Override
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            long n = tuple.getLong(0);
            collector.emit(new Values(n, work.run(n)));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n", "result"));
        }
    }
}
