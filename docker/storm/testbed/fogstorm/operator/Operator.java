package fogstorm.operator;

import fogstorm.measure.Meter;
import fogstorm.measure.Pace;
import fogstorm.measure.ThreadClock;
import fogstorm.task.Item;
import fogstorm.task.Settings;
import fogstorm.task.Task;
import java.util.List;
import java.util.Map;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;

/** Runs a task as a bolt, with the work, wait and memory that the scenario gives the operator. */
public final class Operator implements IBolt {
    private static final long serialVersionUID = 1;

    private final transient Settings settings;
    private final long workNanos;
    private final long waitNanos;
    private final String keyField;
    /** The size in bytes of the items that it emits. With zero they keep the size of those that it gets. */
    private final int size;
    private final boolean timed;
    /** Whether what it emits is anchored to the tuples that it was made of. */
    private final boolean anchors;
    private transient OutputCollector collector;
    private transient Memory memory;
    private transient RoundTrips trips;
    private transient List<Outlet> outlets;
    private transient Ticks ticks;
    private transient Task task;
    private boolean warming = true;

    /** Takes the Go type operatorSettings as JSON. */
    public Operator(String json) {
        settings = Settings.ofOperator(json);
        workNanos = settings.whole("work_ns");
        waitNanos = settings.whole("wait_ns");
        keyField = settings.text("key_field");
        size = (int) settings.whole("size");
        timed = settings.whole("window_ns") > 0;
        anchors = settings.flag("anchors");
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        trips = new RoundTrips(settings, context.getThisTaskId());
        memory = Load.allocate(settings.whole("memory"), conf, context);
        outlets = Outlet.all(settings, context);
        ticks = Ticks.ofBolt(conf, context);
        task = Task.of(settings);
    }

    @Override
    public void execute(Tuple tuple) {
        if (tuple.getSourceStreamId().equals(Meter.TICKS)) {
            tick(tuple.getSourceTask(), tuple.getLong(0), tuple.getLong(1));
            return;
        }
        long began = ThreadClock.running();
        Item item = Outlet.read(tuple);
        Pace.block(Load.cost(waitNanos, item.time));
        trips.make(item.time);
        long goal = began + Load.cost(workNanos, item.time);
        if (item.time < 0 && !warming) {
            collector.ack(tuple); // a straggler of the warm-up
            return;
        }
        if (timed && 0 <= item.time && item.time < ticks.closedEarly()) {
            // Its window closed without it, and must not close twice. It counts in the oldest that is open.
            item = new Item(item.fate, item.reading, ticks.closed(), item.parts, item.body());
        }
        if (!tuple.getMessageId().getAnchorsToIds().isEmpty()) {
            item.anchor(List.of(tuple));
        }
        String key = keyField.isEmpty() ? "" : tuple.getStringByField(keyField);
        Runnable emit = prepare(taskAt(item.time).take(tuple.getSourceComponent(), key, item));
        Load.workUntil(goal);
        emit.run();
        task.release(item.anchors()).forEach(collector::ack);
    }

    private void tick(int sender, long id, long time) {
        if (ticks.isLast(sender, id, time)) {
            prepare(taskAt(time).close(time)).run();
            if (ticks.awaited) {
                collector.emit(Meter.TICKS, List.of(id, time));
            }
            task.release(List.of()).forEach(collector::ack);
        }
    }

    private Runnable prepare(List<Item> results) {
        return Outlet.prepare(outlets, size == 0 ? results : results.stream().map(item -> item.sized(size)).toList(), this::emit);
    }

    private void emit(String stream, List<Tuple> inputs, List<Object> values) {
        collector.emit(stream, anchors ? inputs : null, values);
    }

    /** Returns the task. A new one starts when the warm-up ends, and the tuples that the old one held then time out. */
    private Task taskAt(long time) {
        if (warming && time >= 0) {
            warming = false;
            task = Task.of(settings);
        }
        return task;
    }

    @Override
    public void cleanup() {
        if (memory != null) {
            memory.close();
            trips.close();
        }
    }
}
