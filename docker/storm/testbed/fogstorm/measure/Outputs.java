package fogstorm.measure;

import fogstorm.measure.HeldTuples.Held;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.storm.topology.IWindowedBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;
import org.apache.storm.windowing.TimestampExtractor;
import org.apache.storm.windowing.TupleWindow;

/** Gives a span to each piece of work in which a user's bolt passes on tuples that it has held: a window, a tick or a late emit or ack. */
final class Outputs {
    private final Thread executor = Thread.currentThread();
    private final Meter meter;
    private final HeldTuples held;
    /** Gives the open span a result. It is null unless the bolt is a sink. */
    private final Consumer<Tuple> results;
    /** Whether acks say nothing of the bolt's own work, as Storm's checkpoints decide when they come. */
    private final boolean ignoreAcks;
    /** For the thread of Storm's that closes timed windows. */
    private final ThreadLocal<Probe> timerProbe;
    /** Whether the calling thread's open span is an output that some held tuple has joined. */
    private final ThreadLocal<Boolean> joined = ThreadLocal.withInitial(() -> false);
    /** The tuple that came last. A sink delivers it in place of the output, which is not seen. */
    private volatile Tuple last;
    private boolean inTick;
    private boolean inTuple;

    Outputs(Meter meter, HeldTuples held, Consumer<Tuple> results, boolean ignoreAcks, Supplier<Probe> newProbe) {
        this.meter = meter;
        this.held = held;
        this.results = results;
        this.ignoreAcks = ignoreAcks;
        timerProbe = ThreadLocal.withInitial(newProbe);
    }

    /** Precedes the execution of a tuple, or of one of Storm's own, in its open span. */
    void begin(Tuple tuple, boolean own) {
        inTick = TupleUtils.isTick(tuple);
        inTuple = !own;
        if (inTuple) {
            last = tuple;
            held.begin(tuple);
        }
    }

    /** Follows the execution, and reports whether the bolt has finished with the tuple in the tuple's own span. */
    boolean end() {
        if (inTick && results != null && held.gathers()) {
            join(held.gathered());
        }
        boolean isHeld = inTuple && held.end();
        return !finish() && inTuple && !isHeld;
    }

    /** Emits a tuple within the output that it belongs to. It returns null, without emitting, if it belongs to none. */
    List<Integer> emit(Collection<Tuple> anchors, Supplier<List<Integer>> emit) {
        boolean executing = Thread.currentThread() == executor && meter.isOpen();
        if (executing && inTick && !held.holdsAny(anchors)) {
            held.emitsOnTicks();
        }
        List<Held> members = held.behind(anchors, executing);
        if (members.isEmpty() && (!held.gathers() || executing && !inTick)) {
            return null;
        }
        boolean alone = open();
        join(members);
        List<Integer> tasks = emit.get();
        close(alone);
        return tasks;
    }

    /** Takes an ack. A sink that acks a tuple late has given its result now. */
    void acked(Tuple tuple) {
        Held waiting = ignoreAcks ? null : held.acked(tuple);
        if (waiting != null && results != null && !held.isWindowed()) {
            boolean alone = open();
            join(List.of(waiting));
            close(alone);
        } else if (waiting != null) {
            held.settle(waiting);
        }
    }

    void failed(Tuple tuple) {
        held.failed(tuple);
    }

    /** Executes a window as the output of the tuples that are new in it. */
    void closed(IWindowedBolt bolt, TupleWindow window) {
        boolean alone = open();
        TimestampExtractor times = bolt.getTimestampExtractor();
        Long end = window.getEndTimestamp();
        join(!WatchedWindows.isPersistent(bolt) ? held.among(window.getNew())
            : held.matching(tuple -> times == null || end == null || times.extractTimestamp(tuple) <= end));
        if (alone) {
            timerProbe.get().begin();
        }
        bolt.execute(window);
        if (alone) {
            timerProbe.get().end(meter.reading(), null);
        }
        close(alone);
    }

    /** Makes the calling thread's open span an output, and reports whether the thread had none. */
    private boolean open() {
        boolean alone = !meter.isOpen();
        if (!alone && meter.isMarked(Wire.TICK)) {
            return false;
        } else if (alone) {
            SlowThread.catchUp(); // The thread's work so far comes before the output.
        } else {
            held.announce();
            meter.end();
        }
        meter.start(meter.newReading(SlowThread.now()));
        meter.mark(Wire.TICK);
        return alone;
    }

    private void join(List<Held> members) {
        if (!members.isEmpty() || !joined.get()) {
            held.join(members, inTick && Thread.currentThread() == executor);
        }
        joined.set(true);
    }

    private void close(boolean alone) {
        if (alone) {
            finish();
            meter.end();
        }
    }

    /** Gives a sink's result for the open span if that is an output, and reports whether it is one. */
    private boolean finish() {
        boolean isOutput = joined.get();
        joined.set(false);
        if (isOutput && results != null && last != null) {
            results.accept(last);
        }
        return isOutput;
    }
}
