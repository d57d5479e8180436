package fogstorm.measure;

import java.util.ArrayList;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.storm.tuple.Tuple;

/**
 * Knows which tuples a bolt still holds after it has executed them, and which of its later outputs they go into.
 * An output is a reading of its own. The driver lets each held tuple's reading wait for the outputs that it has joined.
 *
 * <p>A bolt holds a tuple until a window has it, until it acks the tuple, or, if it gathers tuples that it has acked, until it
 * next emits. Any thread may call the methods.
 */
final class HeldTuples {
    /** One tuple, from the start of its span until the bolt lets it go. */
    static final class Held {
        private final long reading;
        private final long span;
        private final long since = Clock.now();
        /** Null once the bolt has acked the tuple, or if it never will. */
        private Tuple tuple;
        /** The last output that it has joined, or 0. */
        private long output;
        private boolean emitted;
        /** Its span says that it is held, so the driver waits for its release. */
        private boolean announced;
        /** It has come round a loop from one of this task's own outputs, which must not wait for the next, and that for the next. */
        private boolean cameBack;

        private Held(Tuple tuple, long reading, long span) {
            this.tuple = tuple;
            this.reading = reading;
            this.span = span;
        }
    }

    private final Meter meter;
    private final Probe probe;
    private final boolean windowed;
    private final Map<Tuple, Held> unacked = new IdentityHashMap<>();
    /** Those that have joined no output yet, the oldest first. */
    private final Set<Held> waiting = new LinkedHashSet<>();
    /** The tuple that is being executed, or null. */
    private Held current;
    // A bolt that never acks looks like one that has yet to, and a filter like one that gathers. So both must have been seen.
    private boolean acksLate;
    private boolean gathers;

    HeldTuples(Meter meter, Probe probe, boolean windowed, boolean gathers) {
        this.meter = meter;
        this.probe = probe;
        this.windowed = windowed;
        this.gathers = gathers && !windowed;
    }

    /** Takes the tuple of the span that has just been opened. A window may close over it at any moment from now on. */
    synchronized void begin(Tuple tuple) {
        current = new Held(tuple, meter.reading().reading(), meter.span());
        current.cameBack = meter.isOwn(meter.reading());
        if (windowed && !current.cameBack) {
            announce();
            unacked.put(tuple, current);
            waiting.add(current);
        }
    }

    /** Has the open span say that its tuple is held, before it is known whether it will be. */
    synchronized void announce() {
        meter.mark(Wire.HELD);
        current.announced = true;
    }

    /** Ends the tuple's execution, and reports whether the bolt holds it and has made nothing of it so far. */
    synchronized boolean end() {
        Held held = current;
        boolean inWindow = windowed && !held.cameBack;
        boolean untilAck = !windowed && acksLate && held.tuple != null;
        boolean untilEmit = gathers && !held.emitted && held.output == 0;
        if (held.cameBack && held.announced) {
            release(held, 0);
        } else if (!held.cameBack && (untilAck || untilEmit)) {
            keep(held, untilAck);
        } else if (!inWindow && held.announced) {
            // An output began within its execution, and so ends it.
            int joins = held.output == 0 ? HoldNote.JOINS : 0;
            new HoldNote(1).add(held.reading, held.span, joins | HoldNote.RELEASED).send(meter.reading());
        }
        current = null;
        return inWindow || waiting.contains(held);
    }

    private void keep(Held held, boolean untilAck) {
        if (!held.announced) {
            announce();
        }
        if (untilAck) {
            unacked.put(held.tuple, held);
        } else {
            held.tuple = null;
        }
        if (!held.emitted && held.output == 0) {
            waiting.add(held);
        }
    }

    /** Notes that the bolt has emitted on a tick, and so keeps what it learns from tuples for later. */
    synchronized void emitsOnTicks() {
        gathers = !windowed;
    }

    synchronized boolean holdsAny(Collection<Tuple> anchors) {
        return anchors != null && anchors.stream().anyMatch(unacked::containsKey);
    }

    boolean isWindowed() {
        return windowed;
    }

    synchronized boolean gathers() {
        return gathers;
    }

    /**
     * Returns the held tuples that an emitted one stems from. If it stems only from the tuple that the
     * calling thread is executing, there are none. A window's tuples have joined its output already.
     */
    synchronized List<Held> behind(Collection<Tuple> anchors, boolean executing) {
        List<Held> found = new ArrayList<>();
        if (windowed) {
            return found;
        }
        for (Tuple anchor : anchors == null ? List.<Tuple>of() : anchors) {
            Held held = !executing && current != null && anchor == current.tuple ? current : unacked.get(anchor);
            if (held != null) {
                found.add(held);
            }
        }
        boolean unanchored = anchors == null || anchors.isEmpty();
        if (found.isEmpty() && (gathers || executing && unanchored)) {
            found.addAll(waiting);
        }
        if (executing && current != null) {
            current.emitted = true;
            if (!current.cameBack && (!found.isEmpty() || current.output != 0)) {
                found.add(current);
            }
        }
        return found;
    }

    /** Returns the tuples that a sink has gathered. One that it has yet to ack waits for that. */
    synchronized List<Held> gathered() {
        return waiting.stream().filter(held -> held.tuple == null).toList();
    }

    /** Returns those of some tuples that are held. */
    synchronized List<Held> among(List<Tuple> tuples) {
        return tuples.stream().map(unacked::get).filter(held -> held != null).toList();
    }

    /** Returns the held tuples that match. */
    synchronized List<Held> matching(Predicate<Tuple> match) {
        return waiting.stream().filter(held -> match.test(held.tuple)).toList();
    }

    /** Lets tuples join the output whose span is open on the calling thread. Those that wait for no ack are then let go. */
    synchronized void join(List<Held> members, boolean onTick) {
        Trace output = meter.reading();
        HoldNote note = new HoldNote(members.size());
        long heldFor = 0;
        int first = 0;
        for (Held held : members) {
            if (waiting.remove(held)) {
                heldFor += output.due() - held.since;
                first++;
            }
            if (windowed) {
                unacked.remove(held.tuple);
            }
            if (held.output != output.reading()) {
                boolean last = windowed || held.tuple == null && held != current;
                note.add(held.reading, held.span, last ? HoldNote.JOINS | HoldNote.RELEASED : HoldNote.JOINS);
                held.output = output.reading();
            }
        }
        note.send(output);
        probe.held(output, first, heldFor, onTick);
    }

    /**
     * Takes an ack. It returns the tuple if that was held and has joined no output, and otherwise null.
     * The caller must then let it join one, or settle it.
     */
    synchronized Held acked(Tuple tuple) {
        if (!windowed && current != null && tuple == current.tuple) {
            current.tuple = null;
            return null;
        }
        Held held = unacked.remove(tuple);
        acksLate |= Traced.of(tuple) != null;
        if (held == null) {
            return null;
        }
        held.tuple = null;
        if (waiting.contains(held)) {
            return held;
        }
        release(held, 0);
        return null;
    }

    /** Lets an acked tuple go without an output, unless the bolt may yet emit what it has gathered of it. */
    synchronized void settle(Held held) {
        if (!gathers && waiting.remove(held)) {
            release(held, 0);
        }
    }

    /** Takes a failure, which loses the tuple's reading. */
    synchronized void failed(Tuple tuple) {
        Held held = unacked.remove(tuple);
        if (held != null) {
            waiting.remove(held);
            release(held, HoldNote.FAILED);
        } else if (current != null && tuple == current.tuple) {
            current.tuple = null;
            current.emitted = true;
            new HoldNote(1).add(current.reading, current.span, HoldNote.FAILED).send(Trace.NONE);
        }
    }

    private static void release(Held held, int how) {
        new HoldNote(1).add(held.reading, held.span, HoldNote.RELEASED | how).send(Trace.NONE);
    }
}
