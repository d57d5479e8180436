package fogstorm.measure;

import java.util.List;
import java.util.Map;
import org.apache.storm.task.TopologyContext;

/**
 * Holds a spout that would run flat out to a rate. Each of its tuples is due a fixed time after the one before, however late
 * that one was, so a job that falls behind shows a growing latency. Only a time in which the spout had no data moves the schedule.
 */
final class SpoutSchedule {
    /** Storm sleeps for 1 ms after a call without a tuple, and handles acks in between. Only the rest of a wait is spent here. */
    private static final long LONGEST_WAIT = 1_500_000;
    /** A call may only skip a line of a file. A spout has no data once so many calls, over so many nanoseconds, gave no tuple. */
    private static final int SKIPPING_CALLS = 3;
    private static final long SKIPPING_NANOS = 1_000_000;
    /** After so many nanoseconds without data, a spout's file has ended. */
    private static final long ENDED_AFTER = 1_000_000_000;

    /** Tells the driver that a spout's data has ended. It is never thrown, as the trial may have all that it needs by then. */
    static final class OutOfData extends Exception {
        private static final long serialVersionUID = 1;

        OutOfData(String message) {
            super(message);
        }
    }

    private final int task;
    /** The nanoseconds from one tuple to the next. It is infinite on a device where no data arises. */
    private final double gap;
    /** The share of a gap by which this instance follows the first on its device. */
    private final double phase;
    /** When the first tuple was due, plus the times without data. */
    private long origin;
    private volatile long tuples;
    /** Whether the spout has had no data since drySince. */
    private volatile boolean dry;
    private long drySince;
    private boolean reported;

    SpoutSchedule(int task, double gap, double phase) {
        this.task = task;
        this.gap = gap;
        this.phase = phase;
    }

    /** Takes the tuples a second on each host. The spout's instances on this one emit equal parts of them. */
    static SpoutSchedule of(Map<?, ?> rates, TopologyContext context) {
        int task = context.getThisTaskId();
        List<Integer> here = context.getComponentTasks(context.getThisComponentId()).stream()
            .filter(context.getThisWorkerTasks()::contains).sorted().toList();
        double rate = rates.get(System.getProperty("fogstorm.host")) instanceof Number given ? given.doubleValue() : 0;
        return new SpoutSchedule(task, 1e9 * here.size() / rate, (double) here.indexOf(task) / here.size());
    }

    /** Calls the spout if its next tuple is due, or is about to be. */
    void callIfDue(Runnable nextTuple) {
        long before = tuples;
        long left = before == 0 ? 0 : nextDue() - Clock.now();
        if (left > LONGEST_WAIT || Double.isInfinite(gap)) {
            return;
        }
        Pace.block(left);
        long began = Clock.now();
        int calls = 0;
        do {
            nextTuple.run();
            calls++;
        } while (tuples == before && before > 0 && !dry && (calls < SKIPPING_CALLS || Clock.now() - began < SKIPPING_NANOS));
        noteIfDry(before, began);
    }

    /** Waits until the next tuple is due, and returns that time. Any thread may call it, and a call of the spout may emit many tuples. */
    long awaitTurn() {
        long due = takeTurn();
        Pace.block(due - Clock.now());
        return due;
    }

    private synchronized long takeTurn() {
        if (tuples == 0) {
            origin = Clock.now() + (long) (phase * gap);
        } else if (dry) {
            origin += Clock.now() - drySince;
        }
        dry = false;
        long due = nextDue();
        tuples++;
        return due;
    }

    private synchronized long nextDue() {
        return origin + (long) (tuples * gap);
    }

    /** Takes the count of tuples before some calls, and when those began. A spout may take its time over its first tuple. */
    private synchronized void noteIfDry(long before, long began) {
        if (tuples != before || tuples == 0) {
            return;
        }
        if (!dry) {
            dry = true;
            drySince = began;
        } else if (!reported && Clock.now() - drySince > ENDED_AFTER) {
            reported = true;
            Wrapped.report(task, new OutOfData(tuples + " tuples, which last " + Math.round(tuples * gap / 1e9) + " s at its rate"));
        }
    }
}
