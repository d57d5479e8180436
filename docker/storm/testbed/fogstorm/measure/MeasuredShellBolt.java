package fogstorm.measure;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;

/**
 * Runs a multilang bolt for a {@link MeasuredBolt}. Its executor only hands tuples on, so the
 * thread that reads from the subprocess takes the executor's place in all that measures.
 */
final class MeasuredShellBolt {
    private final IBolt bolt;
    private final ShellTuples tuples;
    private final CompletableFuture<OutputCollector> measuring = new CompletableFuture<>();

    /** The reading thread calls startMeasuring, which returns the collector that measures. */
    MeasuredShellBolt(IBolt bolt, MeasuredBolt measured, Map<String, Object> conf, Supplier<OutputCollector> startMeasuring) {
        this.bolt = bolt;
        tuples = new ShellTuples(conf, measured, () -> measuring.completeAsync(startMeasuring, Runnable::run).join());
    }

    /** Reports whether a bolt hands each of its tuples to a subprocess. */
    static boolean canRun(IBolt bolt) {
        try {
            return bolt.getClass().getMethod("execute", Tuple.class).getDeclaringClass() == ShellBolt.class;
        } catch (NoSuchMethodException e) {
            throw new IllegalStateException(e);
        }
    }

    void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector storm) {
        tuples.offer();
        bolt.prepare(Subprocess.watching(conf), context, new OutputCollector(storm) {
            @Override
            public List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> values) {
                return measuring.getNow(storm).emit(stream, anchors, values);
            }

            @Override
            public void emitDirect(int target, String stream, Collection<Tuple> anchors, List<Object> values) {
                measuring.getNow(storm).emitDirect(target, stream, anchors, values);
            }

            @Override
            public void ack(Tuple input) {
                measuring.getNow(storm).ack(input);
            }

            @Override
            public void fail(Tuple input) {
                measuring.getNow(storm).fail(input);
            }
        });
        measuring.join();
    }

    void execute(Tuple tuple) {
        tuples.hand(tuple);
        bolt.execute(tuple);
    }
}
