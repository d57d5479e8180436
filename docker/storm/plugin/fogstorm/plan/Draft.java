package fogstorm.plan;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/** A topology's assignment while one round changes it. An executor's home is the device on which the plan has it. */
final class Draft {
    final Supervisors supervisors;
    final Cluster cluster;

    private final String topologyId;
    private final Health health;
    private final Map<ExecutorDetails, String> homes;
    private final SortedMap<String, List<ExecutorDetails>> planned = new TreeMap<>();
    private final Map<ExecutorDetails, WorkerSlot> slots = new HashMap<>();
    /** The workers as the round found them. */
    private final Map<WorkerSlot, Set<ExecutorDetails>> before;

    Draft(TopologyDetails topology, Cluster cluster, Supervisors supervisors, Health health) {
        this.cluster = cluster;
        this.supervisors = supervisors;
        this.health = health;
        topologyId = topology.getId();
        homes = Homes.of(topology);
        homes.forEach((executor, device) -> planned.computeIfAbsent(device, key -> new ArrayList<>()).add(executor));
        SchedulerAssignment running = cluster.getAssignmentById(topologyId);
        if (running != null) {
            slots.putAll(running.getExecutorToSlot());
        }
        before = workers();
    }

    /** Returns the slots of the executors that have one. */
    Map<ExecutorDetails, WorkerSlot> slots() {
        return Collections.unmodifiableMap(slots);
    }

    /** Returns the devices of the plan, by name. */
    Set<String> homes() {
        return planned.keySet();
    }

    String home(ExecutorDetails executor) {
        return homes.get(executor);
    }

    List<ExecutorDetails> plannedOn(String device) {
        return planned.get(device);
    }

    /** Returns the device of an executor that has a slot. One whose supervisor this Nimbus never saw is taken to be at home. */
    String device(ExecutorDetails executor) {
        SupervisorDetails supervisor = health.lastSeen(slots.get(executor).getNodeId());
        return supervisor == null || supervisors.is(supervisor, home(executor)) ? home(executor) : Supervisors.device(supervisor);
    }

    boolean isHome(ExecutorDetails executor) {
        return slots.containsKey(executor) && device(executor).equals(home(executor));
    }

    /** Reports whether a device runs all that the plan has on it. */
    boolean isInPlace(String device) {
        return plannedOn(device).stream().allMatch(this::isHome);
    }

    /** Returns the executors on a supervisor, by task. */
    List<ExecutorDetails> on(SupervisorDetails supervisor) {
        return slots.keySet().stream().filter(executor -> slots.get(executor).getNodeId().equals(supervisor.getId()))
            .sorted(Comparator.comparingInt(ExecutorDetails::getStartTask)).collect(Collectors.toList());
    }

    /**
     * Returns a supervisor's unused slots, the stale ones last. It passes over Storm's blacklist, which would keep a
     * restarted device idle for half an hour.
     */
    List<WorkerSlot> freeSlots(SupervisorDetails supervisor) {
        return supervisor.getAllPorts().stream().sorted().map(port -> new WorkerSlot(supervisor.getId(), port))
            .filter(slot -> !slots.containsValue(slot) && (before.containsKey(slot) || !cluster.isSlotOccupied(slot)))
            .sorted(Comparator.comparing(health::isStale)).collect(Collectors.toList());
    }

    /**
     * Returns the slot that an executor would get on a supervisor. At home it joins the plan's one worker. Elsewhere it joins one
     * that starts in this round, or takes a free slot. Only then does it join a running worker, which Storm restarts for that.
     */
    Optional<WorkerSlot> slotOn(SupervisorDetails supervisor, ExecutorDetails executor) {
        boolean home = supervisors.is(supervisor, home(executor));
        List<ExecutorDetails> there = on(supervisor);
        return there.stream().filter(other -> home ? isHome(other) : !isRunning(slots.get(other))).map(slots::get).findFirst()
            .or(() -> freeSlots(supervisor).stream().findFirst())
            .or(() -> there.stream().min(Comparator.comparing(this::isHome)).map(slots::get));
    }

    /** Reports whether a slot has a worker that this round has left as it was. */
    boolean isRunning(WorkerSlot slot) {
        return before.containsKey(slot) && before.get(slot).equals(workers().get(slot));
    }

    void put(ExecutorDetails executor, WorkerSlot slot) {
        slots.put(executor, slot);
    }

    /** Takes all executors from a slot. */
    void stop(WorkerSlot slot) {
        slots.values().removeIf(slot::equals);
    }

    /** Gives the cluster the workers that have changed. */
    void commit() {
        Map<WorkerSlot, Set<ExecutorDetails>> after = workers();
        cluster.freeSlots(before.keySet().stream().filter(slot -> !before.get(slot).equals(after.get(slot))).collect(Collectors.toList()));
        after.forEach((slot, executors) -> {
            if (!executors.equals(before.get(slot))) {
                cluster.assign(slot, topologyId, executors);
            }
        });
    }

    private Map<WorkerSlot, Set<ExecutorDetails>> workers() {
        return slots.keySet().stream().collect(Collectors.groupingBy(slots::get, Collectors.toSet()));
    }
}
