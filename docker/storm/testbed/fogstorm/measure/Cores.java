package fogstorm.measure;

import java.util.Arrays;

/**
 * A device's cores in slow motion, which its threads take in turns. On the host they would seldom
 * meet, since each sleeps for most of the time that it stands for. All times are the scenario's.
 */
final class Cores {
    private static volatile Cores ofDevice = new Cores(1);

    /** When each core is next free. */
    private final long[] free;
    private long lastTaken = Clock.now();

    private Cores(int count) {
        free = new long[count];
    }

    static Cores ofDevice() {
        return ofDevice;
    }

    /** Gives the device that many cores. */
    static synchronized void resize(int count) {
        if (count != ofDevice.free.length) {
            ofDevice = new Cores(count);
        }
    }

    /** Takes the core that is free first, at a time or as soon after it as may be, and returns when it is given back. */
    synchronized long take(long from, long nanos) {
        long pause = GarbageCollectors.JVM.takeCpuTime() / free.length;
        if (pause > 0) { // A collection stops every thread. It began when a core was last taken, or later.
            Arrays.setAll(free, core -> Math.max(free[core], lastTaken) + pause);
        }
        lastTaken = from;
        int first = 0;
        for (int core = 1; core < free.length; core++) {
            first = free[core] < free[first] ? core : first;
        }
        free[first] = Math.max(from, free[first]) + nanos;
        return free[first];
    }
}
