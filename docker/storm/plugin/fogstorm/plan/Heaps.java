package fogstorm.plan;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/**
 * Gives each worker of a planned topology the heap that fits its device, as the %HEAP-MEM% of worker.childopts.
 * Storm's own figure, 128 MiB an executor, takes no account of the device's memory.
 */
final class Heaps {
    /** The topology setting in which the validator leaves each device's heap, in MiB. */
    static final String SETTING = "fogstorm.plan.heaps";

    /**
     * The device of each supervisor that was seen, by id. A worker would be restarted if its heap changed while its
     * supervisor was away.
     */
    private static final Map<String, String> DEVICES = new HashMap<>();

    /** The slots that had their device's heap in the last round. */
    private static Set<WorkerSlot> holders = Set.of();

    private Heaps() {
    }

    /** Call it last in every round, as Nimbus works out a worker's resources anew each time. */
    static void apply(Topologies topologies, Cluster cluster) {
        Set<WorkerSlot> sized = new HashSet<>();
        topologies.forEach(topology -> sized.addAll(apply(topology, cluster)));
        holders = sized;
    }

    /** Returns the slots that got a heap. A topology's second worker on a device, as after another has died, keeps Storm's figure. */
    private static Collection<WorkerSlot> apply(TopologyDetails topology, Cluster cluster) {
        Map<?, ?> heaps = Json.object(topology.getConf().get(SETTING), SETTING);
        SchedulerAssignment assignment = cluster.getAssignmentById(topology.getId());
        if (assignment == null) {
            return Set.of();
        }
        for (Object device : heaps.keySet()) {
            Supervisors.lastSeen.named(device.toString()).forEach(supervisor -> DEVICES.put(supervisor.getId(), device.toString()));
        }
        Map<String, WorkerSlot> first = new HashMap<>();
        assignment.getSlots().stream()
            .filter(slot -> heaps.get(DEVICES.getOrDefault(slot.getNodeId(), "")) instanceof Number)
            .sorted(Comparator.<WorkerSlot, Boolean>comparing(slot -> !holders.contains(slot)).thenComparingInt(WorkerSlot::getPort))
            .forEach(slot -> first.putIfAbsent(DEVICES.get(slot.getNodeId()), slot));
        first.forEach((device, slot) -> assignment.getScheduledResources().get(slot)
            .set_mem_on_heap(((Number) heaps.get(device)).doubleValue()));
        return first.values();
    }
}
