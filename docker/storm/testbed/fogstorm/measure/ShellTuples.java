package fogstorm.measure;

import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import org.apache.storm.multilang.BoltMsg;
import org.apache.storm.multilang.ShellMsg;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;

/**
 * Finds out which tuple a multilang bolt's subprocess is working on. The thread that reads its messages, and emits and acks
 * for it, then begins and ends each tuple as an executor does in a bolt of Java.
 *
 * <p>A subprocess takes tuples in order, and starts on one when it has it and is done with the one before. It is done when it answers
 * a heartbeat that follows the tuple. That costs a message, so once it has shown that its ack comes last, the ack is taken instead.
 */
final class ShellTuples {
    /** A tuple that the executor has handed to the ShellBolt. */
    private static final class Handed {
        private final Tuple tuple;
        private final long at = Clock.now();
        private String id;
        /** The heartbeats that were written before it. */
        private long heartbeats;
        /** Whether one was written right after it. */
        private boolean asked;
        /** When it was acked or failed, if nothing has been emitted since; otherwise 0. */
        private long acked;

        Handed(Tuple tuple) {
            this.tuple = tuple;
        }
    }

    /** After so many tuples in a row whose ack came last, no more heartbeats are added. A warm-up has more. */
    private static final int TRUSTED_AFTER = 20;
    /** An ack came last if the answer to the heartbeat followed within so many nanoseconds of the host's. */
    private static final long SOON = 1_000_000;
    private static final ThreadLocal<ShellTuples> UNCLAIMED = new ThreadLocal<>();

    private final Map<String, Object> conf;
    private final MeasuredBolt measured;
    private final Runnable startMeasuring;
    private final Queue<Handed> unwritten = new ConcurrentLinkedQueue<>();
    private final Queue<Handed> written = new ConcurrentLinkedQueue<>();
    /** Null at the host's speed. Otherwise it keeps the subprocess from working ahead while the last tuple's time is waited out. */
    private final Semaphore turn;
    private volatile int ackedLast;
    /** The writing thread's count. */
    private long heartbeats;

    // The rest is the reading thread's.
    private Pace betweenTuples;
    private Handed current;
    private long answers;
    private long freeSince;

    /** The reading thread runs startMeasuring before all else. */
    ShellTuples(Map<String, Object> conf, MeasuredBolt measured, Runnable startMeasuring) {
        this.conf = conf;
        this.measured = measured;
        this.startMeasuring = startMeasuring;
        turn = Pace.slows(conf) ? new Semaphore(1) : null;
    }

    /** Makes the next subprocess that the calling thread starts this bolt's. */
    void offer() {
        UNCLAIMED.set(this);
    }

    /** Returns those of the bolt that the calling thread is preparing, or null. */
    static ShellTuples claim() {
        ShellTuples tuples = UNCLAIMED.get();
        UNCLAIMED.remove();
        return tuples;
    }

    /** The executor calls this just before the ShellBolt executes the tuple. */
    void hand(Tuple tuple) {
        try {
            if (turn != null) {
                turn.acquire();
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e); // The worker is stopping.
        }
        unwritten.add(new Handed(tuple));
    }

    /** Takes a message that is about to be written, and reports whether a heartbeat is to follow it. */
    boolean writing(BoltMsg message) {
        if (ShellBolt.HEARTBEAT_STREAM_ID.equals(message.getStream())) {
            heartbeats++;
            return false;
        }
        Handed next = unwritten.remove();
        next.id = message.getId();
        next.heartbeats = heartbeats;
        next.asked = ackedLast < TRUSTED_AFTER || TupleUtils.isTick(next.tuple);
        written.add(next);
        return next.asked;
    }

    /** Follows the ShellBolt's handling of the last message. */
    void beforeReading() {
        if (betweenTuples == null) {
            startMeasuring.run();
            betweenTuples = new Pace(conf);
        }
        if (current != null && current.acked != 0 && !current.asked) {
            end();
        }
    }

    /** Takes a message before the ShellBolt handles it. The charge puts the subprocess's CPU time so far on the calling thread. */
    void read(ShellMsg message, Runnable charge) {
        String command = String.valueOf(message.getCommand());
        if (command.equals("sync")) {
            answers++;
            while (!written.isEmpty() && written.peek().heartbeats < answers) {
                pass(charge);
            }
            return;
        }
        boolean settles = command.equals("ack") || command.equals("fail");
        List<String> ids = settles ? List.of(String.valueOf(message.getId())) : message.getAnchors();
        boolean anchored = ids != null && !ids.isEmpty();
        Handed about = anchored ? lastAmong(ids) : null;
        while (about != null && written.peek() != about) {
            pass(charge);
        }
        Handed first = written.peek();
        if (first != null && (about != null || !anchored || TupleUtils.isTick(first.tuple))) {
            begin();
        }
        if (current != null) {
            charge.run();
            if (settles && about == current) {
                current.acked = Clock.now();
            } else if (command.equals("emit")) {
                current.acked = 0;
            }
        } else if (turn != null) { // It has worked on a tuple that it holds.
            betweenTuples.start(Clock.now());
            charge.run();
            betweenTuples.end();
        }
    }

    /** Returns the last written of the tuples with these ids, or null if the subprocess was done with all of them. */
    private Handed lastAmong(List<String> ids) {
        Handed last = null;
        int left = ids.size();
        for (Handed handed : written) {
            if (ids.contains(handed.id)) {
                last = handed;
                if (--left == 0) {
                    break;
                }
            }
        }
        return last;
    }

    /** Ends the first tuple, since the subprocess has gone on to what follows it. */
    private void pass(Runnable charge) {
        begin();
        if (!current.asked) { // Its ack was counted on, and now none is again.
            ackedLast = Integer.MIN_VALUE;
        } else if (ackedLast >= 0 && ackedLast < TRUSTED_AFTER && !TupleUtils.isTick(current.tuple)) {
            boolean soon = current.acked != 0 && (Clock.now() - current.acked) * Clock.SLOWDOWN < SOON;
            ackedLast = soon ? ackedLast + 1 : 0;
        }
        charge.run();
        end();
    }

    private void begin() {
        if (current == null) {
            current = written.element();
            measured.begin(current.tuple);
            measured.backdate(Math.max(current.at, freeSince));
        }
    }

    private void end() {
        measured.end(written.remove().tuple);
        current = null;
        freeSince = SlowThread.now();
        if (turn != null) {
            turn.release();
        }
    }
}
