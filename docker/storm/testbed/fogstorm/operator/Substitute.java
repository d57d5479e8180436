package fogstorm.operator;

import fogstorm.measure.Pace;
import fogstorm.measure.ThreadClock;
import fogstorm.task.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Utils;

/** Stands in for a bolt of a user's topology. A field that it emits has the input's value of that name, or else the input's first. */
public final class Substitute implements IBolt {
    private static final long serialVersionUID = 1;

    private final transient Settings settings;
    private transient OutputCollector collector;
    private transient Memory memory;
    private transient RoundTrips trips;
    private transient List<Outlet> outlets;
    private transient Types types;
    private transient SplittableRandom fate;

    /** Takes the Go type operatorSettings as JSON. */
    public Substitute(String json) {
        settings = Settings.ofOperator(json);
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        trips = new RoundTrips(settings, context.getThisTaskId());
        memory = Load.allocate(settings.whole("memory"), conf, context);
        outlets = Outlet.all(settings, context);
        types = new Types(settings);
        fate = new SplittableRandom(settings.whole("seed") + context.getThisTaskIndex());
    }

    @Override
    public void execute(Tuple tuple) {
        String stream = tuple.getSourceStreamId();
        if (stream.startsWith("$")) { // a checkpoint, which must pass every bolt
            collector.emit(stream, tuple, tuple.getValues());
        } else if (!Utils.isSystemId(stream)) {
            handle(tuple);
        }
        collector.ack(tuple);
    }

    private void handle(Tuple tuple) {
        Pace.block(settings.whole("wait_ns"));
        long goal = ThreadClock.running() + settings.whole("work_ns");
        trips.make(0); // In a user's topology, the warm-up pays in full.
        Load.workUntil(goal);
        for (long left = (long) (settings.number("selectivity", 0) + fate.nextDouble()); left > 0; left--) {
            long emitted = fate.nextLong();
            for (Outlet outlet : outlets) {
                if (outlet.copies(emitted) > 0) {
                    List<Object> values = new ArrayList<>();
                    for (String field : outlet.fields) {
                        Object first = tuple.size() > 0 ? tuple.getValue(0) : 0;
                        values.add(types.convert(field, tuple.contains(field) ? tuple.getValueByField(field) : first));
                    }
                    collector.emit(outlet.stream, settings.flag("anchors") ? List.of(tuple) : null, values);
                }
            }
        }
    }

    @Override
    public void cleanup() {
        if (memory != null) {
            memory.close();
            trips.close();
        }
    }
}
