package fogstorm.measure;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes an executor as slow as a core of its device: a tuple takes at least its CPU time multiplied
 * by the device's stretch. Time spent paused under the CPU cap counts towards that.
 */
public final class Pace {
    /** The topology's setting that maps hosts to their stretch. */
    private static final String STRETCH = "fogstorm.stretch";
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final ThreadLocal<Pace> OF_EXECUTOR = new ThreadLocal<>();

    private final double stretch;
    private long started;
    private long cpuAtStart;

    private Pace(double stretch) {
        this.stretch = stretch;
    }

    /** Returns the pace of the calling executor, on this worker's device. */
    static Pace adopt(Map<String, Object> conf) {
        Object stretch = ((Map<?, ?>) conf.get(STRETCH)).get(System.getProperty("fogstorm.host"));
        OF_EXECUTOR.set(new Pace(((Number) stretch).doubleValue()));
        return OF_EXECUTOR.get();
    }

    /** Blocks the calling executor, as a call to a database would. A slow core makes this no longer. */
    public static void block(long nanos) {
        if (nanos > 0) {
            sleepUntil(System.nanoTime() + nanos);
            OF_EXECUTOR.get().started += nanos;
        }
    }

    /** Begins a tuple. */
    void start() {
        if (stretch > 1) {
            started = System.nanoTime();
            cpuAtStart = THREADS.getCurrentThreadCpuTime();
        }
    }

    /** Returns when the slow core would have done as much for this tuple as the host's has. */
    void keep() {
        if (stretch > 1) {
            long used = THREADS.getCurrentThreadCpuTime() - cpuAtStart;
            sleepUntil(started + (long) (used * stretch));
            cpuAtStart = THREADS.getCurrentThreadCpuTime() - used; // sleeping is not the tuple's work
        }
    }

    private static void sleepUntil(long deadline) {
        // An arriving tuple wakes the executor early.
        for (long left = deadline - System.nanoTime(); left > 0; left = deadline - System.nanoTime()) {
            LockSupport.parkNanos(left);
            if (Thread.currentThread().isInterrupted()) { // the worker is stopping
                throw new IllegalStateException(new InterruptedException());
            }
        }
    }
}
