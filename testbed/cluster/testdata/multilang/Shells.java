import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** A job in Python. Its main reads its name from conf/name, and each bolt its milliseconds of work from a file. */
public final class Shells {
    private Shells() {
    }

    public static void main(String[] args) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("count", new Spout());
        builder.setBolt("acking", new Bolt("acking", "conf/acking")).shuffleGrouping("count");
        builder.setBolt("careless", new Bolt("careless", "/etc/shells/careless")).shuffleGrouping("acking");
        builder.setBolt("sink", new Bolt("acking", "conf/sink")).shuffleGrouping("careless");
        StormSubmitter.submitTopology(Files.readString(Path.of("conf/name")).strip(), new Config(), builder.createTopology());
    }

    static final class Spout extends ShellSpout implements IRichSpout {
        private static final long serialVersionUID = 1;

        Spout() {
            super("python3", "shells.py", "spout");
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    static final class Bolt extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1;
        private final String file;

        Bolt(String manner, String file) {
            super("python3", "shells.py", manner);
            this.file = file;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
            try {
                setEnv(Map.of("WORK_MS", Files.readString(Path.of(file))));
            } catch (IOException e) {
                throw new IllegalStateException(e);
            }
            super.prepare(conf, context, out);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }
}
