package fogstorm.plan;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;

/**
 * Gives each worker of a planned topology the heap that fits its device, as the %HEAP-MEM% of worker.childopts.
 * Storm's own figure, 128 MiB an executor, takes no account of the device's memory.
 */
final class Heaps {
    /** The topology setting in which the validator leaves each device's heap, in MiB. */
    static final String SETTING = "fogstorm.plan.heaps";

    /** The device of each supervisor that was seen, by id. A worker would be restarted if its heap changed while its supervisor was away. */
    private static final Map<String, String> DEVICES = new HashMap<>();

    private Heaps() {
    }

    /** Call it last in every round, as Nimbus works out a worker's resources anew each time. */
    static void apply(Topologies topologies, Cluster cluster) {
        topologies.forEach(topology -> apply(topology, cluster));
    }

    private static void apply(TopologyDetails topology, Cluster cluster) {
        Map<?, ?> heaps = Json.object(topology.getConf().get(SETTING), SETTING);
        SchedulerAssignment assignment = cluster.getAssignmentById(topology.getId());
        if (assignment == null) {
            return;
        }
        for (Object device : heaps.keySet()) {
            Supervisors.lastSeen.named(device.toString()).forEach(supervisor -> DEVICES.put(supervisor.getId(), device.toString()));
        }
        assignment.getScheduledResources().forEach((slot, resources) -> {
            Object heap = heaps.get(DEVICES.getOrDefault(slot.getNodeId(), ""));
            if (heap instanceof Number) {
                resources.set_mem_on_heap(((Number) heap).doubleValue());
            }
        });
    }
}
