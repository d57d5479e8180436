package fogstorm.measure;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Path;

/** Tells how the thread that made it has spent its time, in nanoseconds. Slow motion does not divide these times. */
public final class ThreadClock {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    /** The CPU time, and the time held back, of a {@link Subprocess} that works for the thread. */
    private static final ThreadLocal<long[]> CHARGED = ThreadLocal.withInitial(() -> new long[2]);

    private final Schedstat statistics = new Schedstat(Path.of("/proc/thread-self"));

    /** Returns the calling thread's CPU time. In slow motion, libfaketime has divided what the JVM reads. */
    public static long running() {
        return THREADS.getCurrentThreadCpuTime() * Clock.SLOWDOWN + CHARGED.get()[0];
    }

    /** Counts time that was spent on the calling thread's behalf as its own. */
    static void charge(long running, long heldBack) {
        CHARGED.get()[0] += running;
        CHARGED.get()[1] += heldBack;
    }

    /** Returns the time for which it could have run, but had no core or no quota; 0 if the kernel does not say. */
    long heldBack() {
        return statistics.read().waited() + CHARGED.get()[1];
    }
}
