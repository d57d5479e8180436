package fogstorm.plan;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/** Gives a topology one worker on each device of its layout. */
final class Workers {
    private Workers() {
    }

    /**
     * Assigns the workers that lack a slot, and throws if one is left without. A topology starts with
     * all of its workers or none. Once it runs, each comes back as soon as its own device does.
     */
    static void assign(TopologyDetails topology, Cluster cluster) {
        SortedMap<String, List<ExecutorDetails>> waiting = executors(topology);
        Collection<ExecutorDetails> unassigned = cluster.getUnassignedExecutors(topology);
        waiting.values().removeIf(executors -> executors.stream().noneMatch(unassigned::contains));
        SchedulerAssignment running = cluster.getAssignmentById(topology.getId());
        if (running != null) {
            // A worker's executors do not all time out in the same round, but they restart together.
            cluster.freeSlots(waiting.values().stream().flatMap(List::stream)
                .map(running.getExecutorToSlot()::get).filter(Objects::nonNull).distinct().collect(Collectors.toList()));
        }

        Supervisors supervisors = Supervisors.of(cluster.getSupervisors().values());
        Map<WorkerSlot, List<ExecutorDetails>> slots = new HashMap<>();
        List<String> left = new ArrayList<>();
        waiting.forEach((device, executors) -> freeSlot(cluster, supervisors, device, slots.keySet())
            .ifPresentOrElse(slot -> slots.put(slot, executors), () -> left.add(device)));
        if (left.isEmpty() || running != null) {
            slots.forEach((slot, executors) -> cluster.assign(slot, topology.getId(), executors));
        }
        supervisors.require(left);
        if (!left.isEmpty()) {
            throw new IllegalArgumentException("there is no free slot on " + String.join(", ", left) + "; add a port to supervisor.slots.ports");
        }
    }

    /**
     * Returns each device's executors. Those that Storm added, such as ackers, go round the workers.
     * Under failover they keep to the spouts' workers: a silent acker would fail tuples that never went near it.
     */
    private static SortedMap<String, List<ExecutorDetails>> executors(TopologyDetails topology) {
        Layout layout = Layout.of(topology.getConf());
        List<String> ofSpouts = topology.getTopology().get_spouts().keySet().stream()
            .flatMap(spout -> layout.devices().getOrDefault(spout, List.of()).stream()).distinct().sorted().collect(Collectors.toList());
        List<String> workers = layout.isWatched() && !ofSpouts.isEmpty() ? ofSpouts : layout.workers();
        SortedMap<String, List<ExecutorDetails>> byDevice = new TreeMap<>();
        int turn = 0;
        for (Map.Entry<String, Set<ExecutorDetails>> component : new TreeMap<>(topology.getComponentToExecutors()).entrySet()) {
            List<ExecutorDetails> executors = component.getValue().stream().sorted(Comparator.comparingInt(ExecutorDetails::getStartTask)).collect(Collectors.toList());
            for (ExecutorDetails executor : executors) {
                String device = layout.devices().containsKey(component.getKey())
                    ? device(layout, component.getKey(), executor, executors.get(0).getStartTask())
                    : workers.get(turn++ % workers.size());
                byDevice.computeIfAbsent(device, d -> new ArrayList<>()).add(executor);
            }
        }
        return byDevice;
    }

    private static String device(Layout layout, String operator, ExecutorDetails executor, int firstTask) {
        String device = layout.device(operator, executor.getStartTask() - firstTask);
        if (!device.equals(layout.device(operator, executor.getEndTask() - firstTask))) {
            throw new IllegalArgumentException("an executor of " + operator + " has tasks of several devices; rebalance it to "
                + layout.devices().get(operator).size() + " executors");
        }
        return device;
    }

    /** Passes over Storm's blacklist, which would keep a restarted device idle for half an hour though no other can stand in. */
    private static Optional<WorkerSlot> freeSlot(Cluster cluster, Supervisors supervisors, String device, Set<WorkerSlot> taken) {
        return supervisors.named(device).stream()
            .flatMap(supervisor -> supervisor.getAllPorts().stream().sorted().map(port -> new WorkerSlot(supervisor.getId(), port)))
            .filter(slot -> !cluster.isSlotOccupied(slot) && !taken.contains(slot))
            .findFirst();
    }
}
