package fogstorm.operator;

import fogstorm.daemon.DrawScheduler;
import fogstorm.measure.Clock;
import fogstorm.measure.SlowThread;
import fogstorm.measure.ThreadClock;
import fogstorm.plan.View;
import java.util.Map;
import org.apache.storm.task.TopologyContext;

/** Really uses the CPU time and the memory that a scenario gives an operator. */
final class Load {
    /** This worker's host, as plans name it. */
    static final String HOST = System.getProperty("fogstorm.host");

    private Load() {
    }

    /**
     * Returns the share of its costs that a tuple with that time pays. The warm-up pays a twentieth, so that many more tuples can run
     * Storm's code.
     */
    static double paid(long time) {
        return time < 0 ? 1.0 / 20 : 1;
    }

    /** Returns how much of a cost a tuple with that time pays. */
    static long cost(long nanos, long time) {
        return (long) (nanos * paid(time));
    }

    /** Computes until the thread's CPU time reaches the goal. In slow motion it pays after each slice, and so spreads the work. */
    static void workUntil(long goal) {
        if (Clock.SLOWDOWN == 1) {
            compute(goal);
            return;
        }
        for (long left = goal - ThreadClock.running(); left > 0; left -= SlowThread.SLICE) {
            long slice = Math.min(left, SlowThread.SLICE);
            compute(ThreadClock.running() + slice - SlowThread.leaveOut(slice));
            if (left > slice) {
                SlowThread.catchUp();
            }
        }
    }

    /** Time spent throttled or preempted does not count towards the goal. */
    private static void compute(long goal) {
        while (ThreadClock.running() < goal) {
            if (Thread.currentThread().isInterrupted()) { // the worker is stopping
                throw new IllegalStateException(new InterruptedException());
            }
        }
    }

    /** Holds this instance's share of an operator's memory, as that share changes, until the result is closed. */
    static Memory allocate(long operatorBytes, Map<String, Object> conf, TopologyContext context) {
        String operator = context.getThisComponentId();
        if (conf.containsKey(DrawScheduler.STOCK)) {
            int instances = context.getComponentTasks(operator).size();
            return new Memory(operatorBytes, () -> 1.0 / instances);
        }
        View view = View.of(conf);
        long here = context.getComponentTasks(operator).stream().filter(context.getThisWorkerTasks()::contains).count();
        return new Memory(operatorBytes, () -> view.share(operator, HOST) / here);
    }
}
