package fogstorm.measure;

import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes an executor as slow as a core of its device: a tuple takes at least its CPU time multiplied
 * by the device's stretch. Time spent paused under the CPU cap counts towards that. Time spent
 * blocked, as on a database, does not, and a slow core makes it no longer.
 */
public final class Pace {
    /** The topology's setting that maps hosts to their stretch. */
    private static final String STRETCH = "fogstorm.stretch";

    private final double stretch;
    private final ThreadClock clock;
    private long runningAtStart;
    private long heldBackAtStart;
    /** The time that delay has added to this tuple. */
    private long added;

    /** Paces the calling executor, for this worker's device. */
    public Pace(Map<String, Object> conf) {
        stretch = ((Number) ((Map<?, ?>) conf.get(STRETCH)).get(System.getProperty("fogstorm.host"))).doubleValue();
        clock = stretch > 1 ? new ThreadClock() : null;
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

    /** Begins a tuple. */
    void start() {
        if (stretch > 1) {
            added = 0;
            heldBackAtStart = clock.heldBack();
            runningAtStart = ThreadClock.running();
        }
    }

    /** Returns when the slow core would have done as much for this tuple as the host's has. */
    void delay() {
        if (stretch > 1) {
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
}
