package fogstorm.wake;

import java.lang.reflect.Field;
import java.util.List;
import org.apache.storm.metrics2.StormMetricRegistry;
import org.apache.storm.utils.JCQueue;
import org.apache.storm.utils.JCQueueMetrics;

/**
 * Lets an executor wait for its receive queue. The queue tells its metrics of every arrival, whether that comes
 * from another worker, a local executor, a bolt's own thread or a timer, so this class joins them.
 */
final class Arrivals extends JCQueueMetrics {
    private final JCQueue queue;
    private volatile boolean waiting;

    private Arrivals(JCQueue queue) {
        super("", "", "", 0, 0, new StormMetricRegistry(), null, null); // a registry that nothing reads
        close(); // which stops the timers of its rates
        this.queue = queue;
    }

    /** Joins the queue's metrics. No other thread may be using the queue yet. */
    @SuppressWarnings("unchecked")
    static Arrivals at(JCQueue queue) throws ReflectiveOperationException {
        Field metrics = JCQueue.class.getDeclaredField("jcqMetrics");
        metrics.setAccessible(true);
        Arrivals arrivals = new Arrivals(queue);
        ((List<JCQueueMetrics>) metrics.get(queue)).add(arrivals);
        return arrivals;
    }

    /** Returns when the queue holds a tuple, or the time is up. It uses a monitor, since unparking could cut short a bolt's own pause. */
    synchronized void await(long millis) throws InterruptedException {
        waiting = true;
        if (queue.size() == 0) {
            wait(millis);
        }
        waiting = false;
    }

    @Override
    public void notifyArrivals(long count) {
        if (waiting) {
            synchronized (this) {
                waiting = false;
                notify();
            }
        }
    }

    @Override
    public void notifyInsertFailure() {
    }

    @Override
    public void notifyDroppedMsg() {
    }
}
