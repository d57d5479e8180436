package fogstorm.measure;

import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes an executor as slow as a core of its device: a tuple takes at least its CPU time multiplied
 * by the device's stretch. Time spent paused under the CPU cap counts towards that. Time spent
 * blocked, as on a database, does not, and a slow core makes it no longer. In slow motion a {@link SlowThread} does this.
 */
public final class Pace {
    /** The topology's setting that maps hosts to their stretch. */
    private static final String STRETCH = "fogstorm.stretch";
    /** The one that maps them to the number of their {@link Cores}. */
    private static final String CORES = "fogstorm.cores";
    /** By so many nanoseconds a worker's time of day may differ from the fleet's. */
    private static final long MOST_LAG = 5_000_000;

    private final double stretch;
    private final ThreadClock clock;
    /** Null at full speed. */
    private final SlowThread slow;
    private long runningAtStart;
    private long heldBackAtStart;
    /** The time that delay has added to this tuple. */
    private long added;

    /** Paces the calling executor, for this worker's device. */
    public Pace(Map<String, Object> conf) {
        this(ofHost(conf, STRETCH).doubleValue());
        if (slow != null) {
            checkClocks();
            Cores.resize(ofHost(conf, CORES).intValue());
        }
    }

    private Pace(double stretch) {
        this.stretch = stretch;
        slow = Clock.SLOWDOWN > 1 ? SlowThread.current() : null;
        clock = stretch > 1 ? new ThreadClock() : null;
    }

    /** Returns the same pace for another thread of the task. */
    Pace ofCallingThread() {
        return new Pace(stretch);
    }

    /** Reports whether work on this worker's device takes longer than on the host. */
    static boolean slows(Map<String, Object> conf) {
        return Clock.SLOWDOWN > 1 || ofHost(conf, STRETCH).doubleValue() > 1;
    }

    private static Number ofHost(Map<String, Object> conf, String setting) {
        return (Number) ((Map<?, ?>) conf.get(setting)).get(System.getProperty("fogstorm.host"));
    }

    /** Throws unless libfaketime has slowed the JVM's time of day and its CPU clock. The kernel's own count lies between two readings. */
    private static void checkClocks() {
        long before = ThreadClock.running();
        long counted = new Schedstat(Path.of("/proc/thread-self")).read().ran();
        boolean cpuClockAgrees = before - Clock.SLOWDOWN <= counted && counted <= ThreadClock.running() + Clock.SLOWDOWN;
        if (!cpuClockAgrees || Math.abs(Clock.timeOfDayLag()) > MOST_LAG) {
            throw new IllegalStateException("slow motion cannot set this worker's clocks; it needs libfaketime 0.9.10 or later, "
                + "and a kernel with CONFIG_SCHED_INFO; run with --slowdown 1, on more cores if need be");
        }
    }

    /** Blocks the calling executor, as a call to a database would. */
    public static void block(long nanos) {
        long deadline = System.nanoTime() + nanos;
        for (long left = nanos; left > 0; left = deadline - System.nanoTime()) {
            LockSupport.parkNanos(left);
            if (Thread.currentThread().isInterrupted()) { // the worker is stopping
                throw new IllegalStateException(new InterruptedException());
            }
        }
    }

    /** Begins a tuple that arrived at that time. */
    void start(long arrived) {
        if (slow != null) {
            slow.beginTuple(arrived, stretch);
        } else if (stretch > 1) {
            added = 0;
            heldBackAtStart = clock.heldBack();
            runningAtStart = ThreadClock.running();
        }
    }

    /** Returns when the slow core would have done as much for this tuple as the host's has. */
    void delay() {
        if (slow != null) {
            slow.finishStep();
        } else if (stretch > 1) {
            long used = ThreadClock.running() - runningAtStart;
            long began = System.nanoTime();
            long heldBack = clock.heldBack() - heldBackAtStart;
            block((long) (used * (stretch - 1)) - heldBack - added);
            // Sleeping, and waiting for a core after it, are not the tuple's own.
            heldBackAtStart = clock.heldBack() - heldBack;
            added += System.nanoTime() - began;
            runningAtStart = ThreadClock.running() - used;
        }
    }

    /** Ends a tuple, after a last delay. */
    void end() {
        delay();
        if (slow != null) {
            slow.endTuple();
        }
    }
}
