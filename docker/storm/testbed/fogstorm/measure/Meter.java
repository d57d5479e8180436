package fogstorm.measure;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;

/**
 * Records a span for each tuple that one task handles: when it was sent, arrived, started and ended,
 * and how many tuples it caused. From those, fogstorm rebuilds every reading's tree. Each
 * thread may have one span open.
 */
public final class Meter {
    /** The stream that carries the ends of timed windows. */
    public static final String TICKS = "fogstorm-ticks";

    /** Emits a tuple's values, and returns the tasks that get them. */
    public interface Emit extends Function<List<Object>, List<Integer>> {
    }

    /** One thread's span. */
    private static final class Span {
        private Pace pace;
        private long id;
        /** The trace of its tuple, or null while the thread has no span open. */
        private Trace input;
        private long started;
        private int children;
        private int flags;
    }

    private final ThreadLocal<Span> open = ThreadLocal.withInitial(Span::new);
    private final Thread executor = Thread.currentThread();
    private final int task;
    private final Pace pace;
    private final Probe probe;
    private final AtomicLong spans = new AtomicLong();
    private final AtomicLong lastMicros = new AtomicLong();

    /** Call it on the task's executor. */
    public Meter(int task, Pace pace, Probe probe) {
        this.task = task;
        this.pace = pace;
        this.probe = probe;
    }

    /** Reports the task as ready for tuples. */
    public void ready() {
        SpanLog.WORKER.add(Wire.spanId(task, 0), Trace.NONE, 0, 0, 0, Wire.READY);
    }

    /** Returns the trace of a reading that arises in this task now. */
    Trace newReading(long due) {
        long micros = lastMicros.updateAndGet(last -> Math.max(last + 1, Clock.now() / 1000));
        return Trace.ofReading(Wire.ownReadingId(task, micros), due);
    }

    /** Returns the trace of a reading that arises in this task now, and was due with a tuple's. */
    Trace newReading(Trace anchor) {
        Trace own = newReading(anchor.due());
        return new Trace(own.reading(), own.due(), anchor.origin(), 0, own.sent(), own.arrived());
    }

    /** Reports whether a tuple's reading arose in this task. */
    boolean isOwn(Trace tuple) {
        return Wire.aroseIn(tuple.reading(), task);
    }

    /** Opens the span of a tuple. */
    public void start(Trace tuple) {
        Span span = open.get();
        if (span.pace == null) {
            span.pace = Thread.currentThread() == executor ? pace : pace.ofCallingThread();
        }
        span.id = Wire.spanId(task, spans.incrementAndGet());
        span.input = tuple;
        span.children = 0;
        span.flags = 0;
        span.pace.start(tuple.arrived());
        span.started = SlowThread.now();
    }

    /** Moves the open span's start to an earlier time, but not before its tuple arrived. */
    void backdate(long time) {
        Span span = open.get();
        span.started = Math.min(span.started, Math.max(time, span.input.arrived()));
    }

    /** Reports whether the calling thread is within a span. */
    boolean isOpen() {
        return reading() != null;
    }

    /** Returns the trace of the open span's tuple. */
    Trace reading() {
        return open.get().input;
    }

    /** Returns the open span's id. */
    long span() {
        return open.get().id;
    }

    /** Sets one of the flags of {@link Wire} on the open span. */
    public void mark(int flag) {
        open.get().flags |= flag;
    }

    boolean isMarked(int flag) {
        return (open.get().flags & flag) != 0;
    }

    /** Notes that the open span's reading was checked, and what was found. */
    public void markChecked(int findings) {
        mark(Wire.checkedFlags(findings));
    }

    /** Notes that a bolt failed a tuple, if that is the open span's. Any thread may call it. */
    void markFailed(Trace tuple) {
        if (isOpen() && tuple == reading()) {
            mark(Wire.FAILED);
        }
    }

    /** Records that the tree of a spout's tuple is complete. */
    public void acked(Trace reading) {
        SpanLog.WORKER.addNote(Wire.ACKED, Wire.spanId(task, 0), reading, new byte[0]);
    }

    /** Records a result, for the run's folder. */
    void keep(byte[] result) {
        SpanLog.WORKER.addNote(Wire.OUTPUT, Wire.spanId(task, 0), isOpen() ? reading() : newReading(0), result);
    }

    /** Sends values from the open span. */
    public List<Integer> emit(List<Object> values, Emit emit) {
        Span span = open.get();
        span.pace.delay();
        List<Integer> tasks = send(span.id, span.input, values, emit);
        span.children += tasks.size();
        return tasks;
    }

    /** Is like emit, for a tuple of Trident's that brings no data, and that a profile therefore does not count. */
    List<Integer> signal(List<Object> values, Emit emit) {
        Span span = open.get();
        span.pace.delay();
        probe.pause();
        List<Integer> tasks = emit.apply(new Traced(values, onward(span.id, span.input)));
        probe.resume();
        span.children += tasks.size();
        return tasks;
    }

    /** Sends values that start a new reading, in a span of their own. Any thread may call it. */
    List<Integer> emitAlone(Trace reading, int flags, List<Object> values, Emit emit) {
        SlowThread.catchUp();
        long span = Wire.spanId(task, spans.incrementAndGet());
        List<Integer> tasks = send(span, reading, values, emit);
        if (!tasks.isEmpty()) {
            SpanLog.WORKER.add(span, reading, reading.arrived(), SlowThread.now(), tasks.size(),
                flags | Wire.originFlags(reading.origin()));
        }
        return tasks;
    }

    private List<Integer> send(long span, Trace from, List<Object> values, Emit emit) {
        probe.pause();
        List<Integer> tasks = emit.apply(new Traced(values, onward(span, from)));
        if (!tasks.isEmpty()) {
            probe.emitted(from, values);
        }
        probe.resume();
        return tasks;
    }

    /** Returns the trace for one more child of the open span, such as a result that leaves Storm for another device. */
    Trace traceDelivery() {
        Span span = open.get();
        span.pace.delay();
        span.children++;
        return onward(span.id, span.input);
    }

    /** Closes the open span. */
    public void end() {
        Span span = open.get();
        span.pace.end();
        SpanLog.WORKER.add(span.id, span.input, span.started, SlowThread.now(), span.children, span.flags);
        span.input = null;
    }

    private Trace onward(long span, Trace from) {
        long now = SlowThread.now();
        return new Trace(from.reading(), from.due(), from.origin() == 0 ? task : from.origin(), span, now, now);
    }
}
