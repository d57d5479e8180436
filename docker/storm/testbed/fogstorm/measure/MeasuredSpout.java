package fogstorm.measure;

import fogstorm.task.Settings;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;

/** Measures any spout. Each tuple that it emits is a reading, and a {@link ReadingStart} says when that was due. */
public final class MeasuredSpout implements ISpout {
    private static final long serialVersionUID = 1;

    private final transient ByteBuffer component;
    private final transient Settings settings;
    /** Null unless the spout is paced. */
    private transient SpoutSchedule schedule;
    private transient ISpout spout;
    private transient TopologyContext context;
    private transient Meter meter;
    private transient Probe probe;
    private transient ReadingStart start;
    /** The reading that was emitted last. */
    private transient volatile Trace reading;

    /** Takes the same arguments as a MeasuredBolt. */
    public MeasuredSpout(ByteBuffer component, String json) {
        this.component = component;
        this.settings = Settings.ofMeasuring(json);
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector storm) {
        this.context = context;
        Wrapped.guard(context.getThisTaskId(), () -> {
            spout = (ISpout) Wrapped.open(component);
            start = new ReadingStart(settings, context, spout);
            probe = new Probe(conf, context, spout);
            meter = new Meter(context.getThisTaskId(), new Pace(conf), probe);
            schedule = settings.map("rates").isEmpty() ? null : SpoutSchedule.of(settings.map("rates"), context);
            // Some of a collector's methods go straight to its delegate, so ours must be that.
            spout.open(Subprocess.watching(conf), context, new SpoutOutputCollector(new SpoutOutputCollector(storm) {
                @Override
                public List<Integer> emit(String stream, List<Object> values, Object id) {
                    return send(stream, values, id, traced -> storm.emit(stream, traced, id));
                }

                @Override
                public void emitDirect(int target, String stream, List<Object> values, Object id) {
                    send(stream, values, id, traced -> {
                        storm.emitDirect(target, stream, traced, id);
                        return List.of(target);
                    });
                }
            }));
        });
        meter.ready();
    }

    private List<Integer> send(String stream, List<Object> values, Object id, Meter.Emit emit) {
        SlowThread.catchUp(); // The spout's work so far comes before the reading.
        reading = schedule == null ? start.reading(meter, stream, values) : meter.newReading(awaitTurn(stream));
        probe.noteTypes(reading, stream, values);
        return meter.emitAlone(reading, 0, values, probe.notingAnchors(() -> id == null ? 0 : 1, emit));
    }

    /** Returns when a paced spout's tuple is due, once it is. If bolts read some of its streams, only those count towards the rate. */
    private long awaitTurn(String stream) {
        Set<String> read = context.getThisTargets().keySet();
        if (!read.contains(stream) && !read.stream().allMatch(Wrapped::isSystemStream)) {
            return SlowThread.now();
        }
        probe.pause();
        long due = schedule.awaitTurn();
        probe.resume();
        return due;
    }

    @Override
    public void nextTuple() {
        if (schedule == null) {
            call();
        } else {
            schedule.callIfDue(this::call);
        }
    }

    private void call() {
        Trace before = reading;
        SlowThread.beginCall();
        probe.begin();
        Wrapped.guard(context.getThisTaskId(), spout::nextTuple);
        probe.end(reading == before ? null : reading, null);
    }

    @Override
    public void ack(Object id) {
        Wrapped.guard(context.getThisTaskId(), () -> spout.ack(id));
    }

    @Override
    public void fail(Object id) {
        Wrapped.guard(context.getThisTaskId(), () -> spout.fail(id));
    }

    @Override
    public void activate() {
        Wrapped.guard(context.getThisTaskId(), spout::activate);
    }

    @Override
    public void deactivate() {
        spout.deactivate();
    }

    @Override
    public void close() {
        spout.close();
    }
}
