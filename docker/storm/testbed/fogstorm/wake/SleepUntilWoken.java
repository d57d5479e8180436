package fogstorm.wake;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.policy.IWaitStrategy;

/** Lets an idle executor sleep until a tuple is queued for it, where Storm would poll. */
public final class SleepUntilWoken implements IWaitStrategy {
    /** Storm's own housekeeping tuples wake nobody, so look for them now and then. */
    private static final long LONGEST_SLEEP_NANOS = 100_000_000;
    private static final Map<Integer, Thread> EXECUTORS = new ConcurrentHashMap<>();

    /** Notes that the calling thread runs the task. */
    public static void register(int task) {
        EXECUTORS.put(task, Thread.currentThread());
    }

    /** Wakes the task if it runs in this worker. Call it after queueing a tuple for it. */
    public static void wake(int task) {
        LockSupport.unpark(EXECUTORS.get(task));
    }

    @Override
    public void prepare(Map<String, Object> conf, WaitSituation situation) {
    }

    @Override
    public int idle(int idleCount) {
        LockSupport.parkNanos(LONGEST_SLEEP_NANOS);
        return idleCount + 1;
    }
}
