package fogstorm.operator;

import fogstorm.measure.Pace;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;

/** An operator that has the work, wait, memory and selectivity of the real one. Tuples are (key, body). */
public final class StandIn implements IBolt {
    private static final long serialVersionUID = 1;

    private final long workNanos;
    private final long waitNanos;
    private final long memoryBytes;
    private final double selectivity;
    private final long seed;
    private transient OutputCollector collector;
    private transient List<ByteBuffer> memory;

    /** The seed must differ between operators, so that they drop tuples independently. */
    public StandIn(Long workNanos, Long waitNanos, Long memoryBytes, Double selectivity, Long seed) {
        this.workNanos = workNanos;
        this.waitNanos = waitNanos;
        this.memoryBytes = memoryBytes;
        this.selectivity = selectivity;
        this.seed = seed;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        memory = Load.allocate(memoryBytes, conf, context);
    }

    @Override
    public void execute(Tuple tuple) {
        Pace.block(waitNanos);
        Load.workUntil(Load.cpuTime() + workNanos);
        // The fate of a tuple depends on its key alone, and so not on the instance that gets it.
        SplittableRandom fate = new SplittableRandom(tuple.getLong(0) ^ seed);
        for (long copies = (long) (selectivity + fate.nextDouble()); copies > 0; copies--) {
            collector.emit(List.of(fate.nextLong(), tuple.getValue(1)));
        }
    }

    @Override
    public void cleanup() {
        memory = null;
    }
}
