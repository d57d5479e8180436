package fogstorm.wake;

import java.util.Map;
import org.apache.storm.policy.IWaitStrategy;
import org.slf4j.LoggerFactory;

/** Lets an idle bolt or acker sleep until a tuple is queued for it, where Storm would poll. It needs {@link WakingTransport}. */
public final class SleepUntilWoken implements IWaitStrategy {
    /** An executor also looks for new credentials, and for tuples that overflowed its queue. */
    private static final long LONGEST_SLEEP_MILLIS = 100;
    /** As in the last stage of Storm's own strategy. */
    private static final long POLL_MILLIS = 1;

    private boolean started;
    /** Null if this executor has to poll. */
    private Arrivals arrivals;

    @Override
    public void prepare(Map<String, Object> conf, WaitSituation situation) {
    }

    @Override
    public int idle(int idleCount) throws InterruptedException {
        if (!started) {
            started = true;
            arrivals = WakingTransport.arrivalsOf(Thread.currentThread());
            if (arrivals == null) {
                LoggerFactory.getLogger(SleepUntilWoken.class).warn("Nothing can wake {}, so it polls", Thread.currentThread().getName());
            }
        }
        if (arrivals == null) {
            Thread.sleep(POLL_MILLIS);
        } else {
            arrivals.await(LONGEST_SLEEP_MILLIS);
        }
        return idleCount + 1;
    }
}
