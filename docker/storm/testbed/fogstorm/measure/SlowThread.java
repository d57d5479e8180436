package fogstorm.measure;

import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Keeps a thread in step with slow motion. The host's cores do not slow down, so a millisecond of CPU time passes in a
 * fraction of one of the scenario's. The thread therefore pays for its CPU time afterwards: it takes one of the device's
 * {@link Cores} for as long, and sleeps until that would be done.
 *
 * <p>A short sleep would cost more than it pays for. So a thread may keep a small lead over the clock, which
 * counts in the times that it records, and which its tuples take with them. At full speed it has none.
 */
public final class SlowThread {
    /** A thread takes a core for about so many nanoseconds before the next has its turn. */
    public static final long SLICE = 1_000_000;
    /** The greatest lead. As much of a sleep that was too long is made up for; any more is taken for a pause under the cap. */
    private static final long MOST_LEAD = 500_000;

    /** No more of the overhead is kept than a cap's period could hold. */
    private static final long MOST_OVERHEAD = 10_000_000;

    /** The CPU time that all threads have taken to pay, and that no stand-in has yet left out of its work. */
    private static final AtomicLong OVERHEAD = new AtomicLong();
    private static final ThreadLocal<SlowThread> CURRENT = ThreadLocal.withInitial(SlowThread::new);

    private final Schedstat statistics = new Schedstat(Path.of("/proc/thread-self"));
    // These three are the counters up to which the thread has paid.
    private long running = ThreadClock.running();
    private long waited = statistics.read().waited();
    private long turns = statistics.turns();
    /** When the work that it has paid for is done. */
    private long done;
    /** How far that was ahead of the clock when it paid; below zero, how far it had overslept. */
    private long lead;
    /** As in {@link Pace}, while the thread handles a tuple, and otherwise 0. */
    private double stretch;
    /** What the tuple lacks of its CPU time multiplied by the stretch. */
    private long unstretched;
    /** The work that a stand-in has left out since the thread last paid, and pays for all the same. */
    private long leftOut;
    /** Whether the thread is a spout's, whose CPU time since {@link #beginCall} is all work and no polling. */
    private boolean inCall;

    private SlowThread() {
    }

    static SlowThread current() {
        return CURRENT.get();
    }

    /** Returns the time for the calling thread, which must have paid since it last waited for work. */
    static long now() {
        return Clock.SLOWDOWN == 1 ? Clock.now() : Clock.now() + current().lead;
    }

    /**
     * Returns how much a stand-in may leave out of the next nanoseconds of its work.
     * So much CPU time has gone into paying, and the device's use comes to what it would be at full speed.
     */
    public static long leaveOut(long nanos) {
        long taken = Math.min(nanos, OVERHEAD.getAndUpdate(overhead -> Math.max(0, overhead - nanos)));
        current().leftOut += taken;
        return taken;
    }

    /** Begins a call of a spout, which may only poll. Whatever the spout has done since it last emitted is not paid for. */
    static void beginCall() {
        if (Clock.SLOWDOWN > 1) {
            current().takeUsed();
            current().inCall = true;
        }
    }

    /** Pays for what the calling thread has done so far, and returns its lead. */
    public static long catchUp() {
        if (Clock.SLOWDOWN == 1) {
            return 0;
        }
        SlowThread thread = current();
        if (thread.stretch == 0) {
            thread.payForWaking(Clock.now(), 1);
        } else {
            thread.payInTuple(false);
        }
        return thread.lead;
    }

    /**
     * Pays for a tuple that has been read from a link, and left with a lead. It pays twice, as
     * nothing can be hooked into the threads that wrote the tuple to the link, which take about as long.
     */
    void receive(long sendersLead) {
        payForWaking(Clock.now() + sendersLead, 2);
    }

    void beginTuple(long arrived, double by) {
        payForWaking(arrived, 1);
        stretch = by;
        unstretched = 0;
    }

    /** Returns when the device's core would have done as much for the tuple as the host's has. */
    void finishStep() {
        payInTuple(true);
    }

    void endTuple() {
        stretch = 0;
    }

    /** Between tuples a thread may poll, and only its last waking lies on the way of the tuple that has come at that time. */
    private void payForWaking(long came, int times) {
        long wakings = Math.max(1, statistics.read().turns() - turns);
        long used = takeUsed() / (inCall ? 1 : wakings);
        done = Math.max(done, Math.max(came, Clock.now() - MOST_LEAD) - used / Clock.SLOWDOWN);
        takeCore(used * times);
        sleep();
    }

    private void payInTuple(boolean stretched) {
        long used = takeUsed();
        // A wait for the host's core is not the device's, and so it counts towards the payment. Time spent blocked does not.
        long heldBack = statistics.read().waited() - waited;
        long began = Clock.now() - (used + heldBack) / Clock.SLOWDOWN + lead;
        done = began;
        takeCore(used + leftOut);
        unstretched += (long) ((used + leftOut) * stretch) - (done - began);
        leftOut = 0;
        if (stretched && unstretched > 0) {
            done += unstretched;
            unstretched = 0;
        }
        sleep();
    }

    /** Returns the CPU time since it was last taken. */
    private long takeUsed() {
        long before = running;
        running = ThreadClock.running();
        return running - before;
    }

    private void takeCore(long nanos) {
        long slices = Math.max(1, Math.round((double) nanos / SLICE));
        for (int slice = 0; slice < slices; slice++) {
            if (slice > 0) {
                Pace.block(done - Clock.now());
                statistics.read();
            }
            done = Cores.ofDevice().take(done, nanos / slices);
        }
    }

    /** Ends a payment. It sleeps until the work is done, unless that is soon. */
    private void sleep() {
        lead = done - Clock.now();
        if (lead >= MOST_LEAD) {
            Pace.block(lead);
            statistics.read();
            lead = done - Clock.now();
        }
        long paused = Math.max(0, -lead - MOST_LEAD);
        done += paused;
        lead += paused;
        unstretched -= paused;
        waited = statistics.waited();
        turns = statistics.turns();
        OVERHEAD.accumulateAndGet(takeUsed(), (overhead, more) -> Math.min(overhead + more, MOST_OVERHEAD));
    }
}
