package fogstorm.measure;

import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.topology.MasterBatchCoordinator;
import org.apache.storm.trident.topology.TridentBoltExecutor;
import org.apache.storm.tuple.Tuple;

/**
 * Measures a bolt of a Trident topology. Beside a batch's data it follows the signals that end the batch: the counts that tasks
 * send each other, and the commit. Aggregates and states do their work on those. Only a {@link TridentCoordinator} has results.
 */
public final class TridentBolt implements IBolt {
    private static final long serialVersionUID = 1;

    private final transient ByteBuffer component;
    private transient IBolt bolt;
    private transient Meter meter;
    private transient Probe probe;
    private int task;

    /** Takes the same arguments as a MeasuredBolt. */
    public TridentBolt(ByteBuffer component, String unused) {
        this.component = component;
    }

    private static boolean isSignal(String stream) {
        return stream.startsWith(TridentBoltExecutor.COORD_STREAM_PREFIX) || stream.equals(MasterBatchCoordinator.COMMIT_STREAM_ID);
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector storm) {
        task = context.getThisTaskId();
        Wrapped.guard(task, () -> {
            bolt = (IBolt) Wrapped.open(component);
            probe = new Probe(conf, context, bolt);
            meter = new Meter(task, new Pace(conf), probe);
            bolt.prepare(conf, context, new Collector(storm));
        });
        meter.ready();
    }

    @Override
    public void execute(Tuple tuple) {
        Trace trace = Traced.of(tuple);
        if (trace == null) { // It is a tick, or tells of a batch that is committed already.
            Wrapped.guard(task, () -> bolt.execute(tuple));
            return;
        }
        meter.start(trace);
        probe.begin();
        Wrapped.guard(task, () -> bolt.execute(tuple));
        if (isSignal(tuple.getSourceStreamId())) {
            probe.endSignal(trace);
            meter.mark(Wire.TICK);
        } else {
            probe.end(trace, tuple);
        }
        meter.end();
    }

    @Override
    public void cleanup() {
        bolt.cleanup();
    }

    private final class Collector extends BoltCollector {
        Collector(OutputCollector storm) {
            super(storm);
        }

        @Override
        List<Integer> send(String stream, Collection<Tuple> anchors, List<Object> values, Meter.Emit emit) {
            if (!meter.isOpen()) {
                return emit.apply(values);
            }
            return isSignal(stream) ? meter.signal(values, emit) : meter.emit(values, emit);
        }

        @Override
        public void ack(Tuple input) {
            probe.pause();
            storm.ack(input);
            probe.resume();
        }
    }
}
