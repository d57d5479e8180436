package fogstorm.operator;

import fogstorm.measure.Meter;
import fogstorm.measure.Wire;
import fogstorm.plan.View;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.storm.task.TopologyContext;

/**
 * Counts the copies of each tick, (id, time). Each follows its sender's tuples, so the last one has all before it.
 * Under failover, it does not wait for a sender that is silent or overdue. Under routes, it waits only for the
 * senders whose tuples now come here. A tick stands for all before it.
 */
final class Ticks {
    /** A sender that owes a tick for this long is passed over. It may answer pings, and yet be cut off from its own senders. */
    private static final long OVERDUE_NANOS = 5_000_000_000L;

    /** Whether a later operator waits for this one's ticks. */
    final boolean awaited;
    private final Supplier<List<Integer>> senders;
    private final boolean failover;
    /** Whether nothing is to be expected of a sender. */
    private final IntPredicate quiet;
    /** The senders that each open tick still lacks, the oldest tick first. */
    private final Map<Long, Set<Integer>> open = new LinkedHashMap<>();
    /** By sender: when a tick first came from another, since its own last one. */
    private final Map<Integer, Long> owingSince = new HashMap<>();
    private long closedId = -1;
    private long closed = Long.MIN_VALUE;
    private long closedEarly = Long.MIN_VALUE;

    private Ticks(TopologyContext context, Supplier<List<Integer>> senders, boolean failover, IntPredicate quiet) {
        this.awaited = context.getThisTargets().containsKey(Meter.TICKS);
        this.senders = senders;
        this.failover = failover;
        this.quiet = quiet;
    }

    /** Returns the counter of a spout, whose senders are its feeds, counted from 0. */
    static Ticks ofSpout(Map<String, Object> conf, TopologyContext context, int feeds) {
        return new Ticks(context, () -> IntStream.range(0, feeds).boxed().toList(), View.of(conf).isWatched(), feed -> false);
    }

    /** Returns the counter of a bolt, whose senders are the tasks of its inputs that can send to it. */
    static Ticks ofBolt(Map<String, Object> conf, TopologyContext context) {
        View view = View.of(conf);
        int self = context.getThisTaskId();
        return new Ticks(context, () -> context.getThisSources().keySet().stream()
            .filter(source -> source.get_streamId().equals(Meter.TICKS))
            .flatMap(source -> view.senders(context, self, source.get_componentId()).stream())
            .toList(), view.isWatched(), task -> view.isSilent(context, task) || !view.sendsNow(context, task, self));
    }

    /** Counts a copy, and reports whether it is the last to wait for. That is so at most once for a tick. */
    boolean isLast(int sender, long tick, long time) {
        owingSince.remove(sender);
        if (Wire.roundOf(tick) == Wire.roundOf(closedId) && tick <= closedId) {
            return false;
        }
        long now = System.nanoTime();
        Set<Integer> lacking = open.computeIfAbsent(tick, id -> new HashSet<>(senders.get()));
        lacking.remove(sender);
        lacking.forEach(other -> owingSince.putIfAbsent(other, now));
        if (!lacking.stream().allMatch(other -> quiet.test(other) || failover && now - owingSince.get(other) > OVERDUE_NANOS)) {
            return false;
        }
        for (Iterator<Long> older = open.keySet().iterator(); older.next() != tick;) {
            older.remove(); // a copy of it was lost, or is no longer waited for
        }
        open.remove(tick);
        closedId = tick;
        closed = time;
        if (!lacking.isEmpty()) {
            closedEarly = time;
        }
        return true;
    }

    /** Returns the time of the newest tick that was complete. */
    long closed() {
        return closed;
    }

    /** Returns the time of the newest tick that went without some sender's copy. */
    long closedEarly() {
        return closedEarly;
    }
}
