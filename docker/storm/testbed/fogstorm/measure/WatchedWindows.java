package fogstorm.measure;

import java.lang.reflect.Field;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.CheckpointTupleForwarder;
import org.apache.storm.topology.IStatefulWindowedBolt;
import org.apache.storm.topology.IWindowedBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.StatefulBoltExecutor;
import org.apache.storm.topology.WindowedBoltExecutor;
import org.apache.storm.windowing.TimestampExtractor;
import org.apache.storm.windowing.TupleWindow;

/** Stands between Storm's executor of windows and the user's bolt. No other place shows when a window closes, and what is in it. */
final class WatchedWindows implements IWindowedBolt {
    private static final long serialVersionUID = 1;

    /** Executes a window that has closed. */
    interface Watcher {
        void closed(IWindowedBolt bolt, TupleWindow window);
    }

    private final IWindowedBolt bolt;
    private final transient Watcher watcher;

    private WatchedWindows(IWindowedBolt bolt, Watcher watcher) {
        this.bolt = bolt;
        this.watcher = watcher;
    }

    /** Puts a watcher into a bolt as Storm has wrapped it. It returns the user's windowed bolt, or null if it is none. */
    static IWindowedBolt watch(Object wrapped, Watcher watcher) {
        try {
            if (wrapped instanceof StatefulBoltExecutor || wrapped instanceof CheckpointTupleForwarder) {
                Class<?> type = wrapped instanceof StatefulBoltExecutor ? StatefulBoltExecutor.class : CheckpointTupleForwarder.class;
                return watch(inner(type).get(wrapped), watcher);
            } else if (wrapped instanceof WindowedBoltExecutor) {
                Field field = inner(WindowedBoltExecutor.class);
                IWindowedBolt bolt = (IWindowedBolt) field.get(wrapped);
                field.set(wrapped, new WatchedWindows(bolt, watcher));
                return bolt;
            }
            return null;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("the windows of this release of Storm cannot be measured", e);
        }
    }

    private static Field inner(Class<?> wrapper) throws NoSuchFieldException {
        Field field = wrapper.getDeclaredField("bolt");
        field.setAccessible(true);
        return field;
    }

    /** Reports whether Storm keeps a bolt's windows in its state. It then acks each tuple at once, and cannot say which are new. */
    static boolean isPersistent(IWindowedBolt bolt) {
        return bolt instanceof IStatefulWindowedBolt<?> stateful && stateful.isPersistent();
    }

    @Override
    public void execute(TupleWindow window) {
        watcher.closed(bolt, window);
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        bolt.prepare(conf, context, collector);
    }

    @Override
    public void cleanup() {
        bolt.cleanup();
    }

    @Override
    public TimestampExtractor getTimestampExtractor() {
        return bolt.getTimestampExtractor();
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        bolt.declareOutputFields(declarer);
    }

    @Override
    public Map<String, Object> getComponentConfiguration() {
        return bolt.getComponentConfiguration();
    }
}
