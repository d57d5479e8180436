package fogstorm.wake;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.task.WorkerTopologyContext;

/** Checks which workers the transport waits for. */
public final class Connections {
    private Connections() {
    }

    /** Returns whether task 1 is found at a:1, a:2 and b:1, before and after Nimbus has moved it from the first to the last. */
    public static List<List<Boolean>> aroundAMove() {
        AtomicReference<Map<Integer, NodeInfo>> slots = new AtomicReference<>(Map.of(1, new NodeInfo("A", Set.of(1L))));
        WorkerTopologyContext context = new WorkerTopologyContext(null, Map.of(), Map.of(), Map.of(), Map.of(), "id", null, null, 0,
            List.of(), Map.of(), Map.of(), slots, "assignment", new AtomicReference<>(Map.of("A", "a", "B", "b")));
        List<Boolean> before = found(context);
        slots.set(Map.of(1, new NodeInfo("B", Set.of(1L)), 2, new NodeInfo("A", Set.of(1L))));
        return List.of(before, found(context));
    }

    private static List<Boolean> found(WorkerTopologyContext context) {
        Set<Integer> needed = Set.of(1, 3); // Task 3 has no slot.
        return List.of(WakingTransport.runsAny(needed, context, "a", 1), WakingTransport.runsAny(needed, context, "a", 2),
            WakingTransport.runsAny(needed, context, "b", 1));
    }
}
