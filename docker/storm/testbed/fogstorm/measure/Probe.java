package fogstorm.measure;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.LongSupplier;
import net.minidev.json.JSONValue;
import org.apache.storm.generated.Grouping;
import org.apache.storm.serialization.KryoValuesSerializer;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/**
 * Notes what a task's own code uses, if the topology is being profiled. The time that Storm takes to
 * emit and acknowledge is left out. The Go package profile has the notes' fields.
 */
public final class Probe {
    private static final String PROFILING = "fogstorm.profile";
    private static final long SIZE_EVERY_NANOS = 2_000_000_000L;

    private final Thread executor = Thread.currentThread();
    private final TopologyContext context;
    private final Object code;
    /** Null unless profiling. */
    private final KryoValuesSerializer serializer;
    private final ThreadClock clock;
    private boolean inCall;
    /** The call's CPU time and its time not held back, in ns. Resuming subtracts the clocks, and pausing adds them. */
    private long running;
    private long notHeldBack;
    private long lastSized = System.nanoTime();
    /** Null for a spout, and until a bolt's first call. */
    private StateWatch state;

    /** Call it on the executor that runs the code, which is a spout or a bolt. */
    public Probe(Map<String, Object> conf, TopologyContext context, Object code) {
        this.context = context;
        this.code = code;
        serializer = isProfiling(conf) ? new KryoValuesSerializer(conf) : null;
        clock = serializer == null ? null : new ThreadClock();
    }

    static boolean isProfiling(Map<String, Object> conf) {
        return conf.containsKey(PROFILING);
    }

    /** Begins a call of the code. */
    void begin() {
        inCall = serializer != null;
        if (inCall && state == null && code instanceof IBolt) {
            state = new StateWatch(code);
        }
        running = 0;
        notHeldBack = 0;
        resume();
    }

    /** Says that the call began so many nanoseconds earlier. */
    void backdate(long nanos) {
        notHeldBack += nanos;
    }

    void resume() {
        if (inCall && Thread.currentThread() == executor) {
            notHeldBack += clock.heldBack() - System.nanoTime();
            running -= ThreadClock.running();
        }
    }

    void pause() {
        if (inCall && Thread.currentThread() == executor) {
            running += ThreadClock.running();
            notHeldBack += System.nanoTime() - clock.heldBack();
        }
    }

    /** Ends a call, which counts if it has a reading. The tuple is null for a spout's call, and for a tick. */
    void end(Trace reading, Tuple tuple) {
        pause();
        if (state != null) {
            state.called();
        }
        if (inCall && reading != null) {
            note(reading, tuple == null ? Map.of("cpu_ns", running)
                : Map.of("cpu_ns", running, "blocked_ns", notHeldBack - running, "from", tuple.getSourceComponent(), "key", key(tuple)));
            if (System.nanoTime() - lastSized > SIZE_EVERY_NANOS) {
                note(reading, Map.of("memory", RetainedSize.of(code)));
                if (state != null) {
                    note(reading, Map.of("state", state.findings()));
                }
                lastSized = System.nanoTime();
            }
        }
        inCall = false;
    }

    /** Ends a call for a tuple of Trident's that brings no data. Its time counts, but the tuple does not. */
    void endSignal(Trace reading) {
        pause();
        if (inCall) {
            note(reading, Map.of("cpu_ns", running, "blocked_ns", notHeldBack - running));
        }
        inCall = false;
    }

    /** Notes the size of an emitted tuple. Any thread may call it. */
    void emitted(Trace reading, List<Object> values) {
        if (serializer != null) {
            synchronized (serializer) {
                note(reading, Map.of("emitted_bytes", serializer.serialize(values).length));
            }
        }
    }

    /** Notes for how many nanoseconds in all some tuples were held until an output. Any thread may call it. */
    void held(Trace output, int tuples, long nanos, boolean onTick) {
        if (serializer != null && tuples > 0) {
            note(output, Map.of("held", Map.of("tuples", tuples, "ns", nanos, "on_tick", onTick)));
        }
    }

    /** Notes the Java class of each of the values that a spout emits. Any thread may call it. */
    void noteTypes(Trace reading, String stream, List<Object> values) {
        if (serializer == null) {
            return;
        }
        pause();
        Fields fields = context.getThisOutputFields(stream);
        Map<String, Object> classes = new HashMap<>();
        for (int i = 0; i < Math.min(fields.size(), values.size()); i++) {
            if (values.get(i) != null) {
                classes.put(fields.get(i), values.get(i).getClass().getTypeName());
            }
        }
        note(reading, Map.of("classes", classes));
        resume();
    }

    /** Returns an emit that also notes how many tuple trees its tuple is in. */
    Meter.Emit notingAnchors(LongSupplier trees, Meter.Emit emit) {
        return serializer == null ? emit : traced -> {
            List<Integer> tasks = emit.apply(traced);
            if (!tasks.isEmpty()) {
                note(((Traced) traced).trace(), Map.of("anchors", trees.getAsLong()));
            }
            return tasks;
        };
    }

    /** Returns the tuple's key as a plan names it. */
    private String key(Tuple tuple) {
        Grouping grouping = context.getThisSources().get(tuple.getSourceGlobalStreamId());
        StringJoiner key = new StringJoiner("|");
        if (grouping.is_set_fields()) {
            grouping.get_fields().forEach(field -> key.add(String.valueOf(tuple.getValueByField(field))));
        }
        return key.toString();
    }

    private void note(Trace reading, Map<String, Object> fields) {
        SpanLog.WORKER.addNote(Wire.PROFILE, Wire.spanId(context.getThisTaskId(), 0), reading,
            JSONValue.toJSONString(fields).getBytes(StandardCharsets.UTF_8));
    }
}
