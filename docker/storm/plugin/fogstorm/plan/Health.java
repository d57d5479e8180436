package fogstorm.plan;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.utils.Time;

/**
 * Remembers how each supervisor has served one topology, so that work does not flap. A supervisor is steady once it has been up
 * without a failure for its probation. That grows with each failure after the first.
 * A Nimbus that restarts begins anew, which delays a return by one probation, and no move.
 */
final class Health {
    /** This is as long as Storm keeps a supervisor on its blacklist. One that is up for twice as long has its failures forgotten. */
    private static final long LONGEST_PROBATION_SECS = 1800;
    /** The factor by which the probation grows when a supervisor itself goes away. */
    private static final int GROWTH_IF_GONE = 2;
    /** The factor when only its worker dies. Moving work back is the one test of that, and a failed test stops the work for minutes. */
    private static final int GROWTH_IF_UP = 8;

    private static final class Service {
        SupervisorDetails supervisor;
        boolean up;
        long upSinceSecs;
        /** Zero until it fails. */
        long probationSecs;
        /** The ports that any topology had in use when it last failed. */
        Set<Integer> stalePorts = Set.of();
    }

    private final long firstProbationSecs;
    /** By the supervisor's id. */
    private final Map<String, Service> services = new HashMap<>();
    private Map<ExecutorDetails, WorkerSlot> lastSlots = Map.of();
    /** The slots that any topology used when the last round ended. */
    private List<WorkerSlot> lastUsed = List.of();

    Health(long firstProbationSecs) {
        this.firstProbationSecs = firstProbationSecs;
    }

    /** Takes the assignment with which a round begins, and returns the slots that have lost an executor since the last. */
    Set<WorkerSlot> observe(Supervisors supervisors, Map<ExecutorDetails, WorkerSlot> slots) {
        Map<String, SupervisorDetails> up = supervisors.all.stream()
            .collect(Collectors.toMap(SupervisorDetails::getId, supervisor -> supervisor));
        up.forEach((id, supervisor) -> services.computeIfAbsent(id, key -> new Service()).supervisor = supervisor);
        services.forEach((id, service) -> {
            if (!service.up && up.containsKey(id)) {
                service.upSinceSecs = nowSecs();
            }
            service.up = up.containsKey(id);
        });
        Set<WorkerSlot> lost = lastSlots.keySet().stream().filter(executor -> !slots.containsKey(executor)).map(lastSlots::get)
            .collect(Collectors.toSet());
        // Nimbus hides the port of a dead worker for one round. A rebalance or an eviction frees it, and is no failure.
        lost.stream().filter(slot -> !up.containsKey(slot.getNodeId()) || !up.get(slot.getNodeId()).getAllPorts().contains(slot.getPort()))
            .map(WorkerSlot::getNodeId).distinct().filter(services::containsKey).forEach(this::fail);
        return lost;
    }

    /** Takes the assignment with which a round ends. */
    void remember(Map<ExecutorDetails, WorkerSlot> slots, Collection<WorkerSlot> used) {
        lastSlots = Map.copyOf(slots);
        lastUsed = List.copyOf(used);
    }

    /** Returns a supervisor as it was last listed, or null. Its workers may outlive it. */
    SupervisorDetails lastSeen(String id) {
        return services.containsKey(id) ? services.get(id).supervisor : null;
    }

    /** Reports whether work that runs elsewhere may be stopped, to return to this supervisor. */
    boolean isSteady(SupervisorDetails supervisor) {
        Service service = services.get(supervisor.getId());
        return nowSecs() - service.upSinceSecs >= Math.max(firstProbationSecs, service.probationSecs);
    }

    /** Reports whether a supervisor has failed, and is not yet steady again. */
    boolean isOnProbation(SupervisorDetails supervisor) {
        return services.get(supervisor.getId()).probationSecs > 0 && !isSteady(supervisor);
    }

    /**
     * Reports whether a slot may hold a worker that Nimbus does not know of. A supervisor that restarts launches its
     * old workers, and may lose track of one that it stops again at once. A new worker could not bind that port.
     */
    boolean isStale(WorkerSlot slot) {
        return services.get(slot.getNodeId()).stalePorts.contains(slot.getPort());
    }

    private void fail(String id) {
        Service service = services.get(id);
        service.stalePorts = lastUsed.stream().filter(slot -> slot.getNodeId().equals(id)).map(WorkerSlot::getPort)
            .collect(Collectors.toSet());
        boolean forgotten = nowSecs() - service.upSinceSecs > 2 * LONGEST_PROBATION_SECS;
        long grown = forgotten ? 0 : service.probationSecs * (service.up ? GROWTH_IF_UP : GROWTH_IF_GONE);
        service.probationSecs = Math.max(firstProbationSecs, Math.min(grown, LONGEST_PROBATION_SECS));
        service.upSinceSecs = nowSecs();
    }

    private static long nowSecs() {
        return TimeUnit.NANOSECONDS.toSeconds(Time.nanoTime());
    }
}
