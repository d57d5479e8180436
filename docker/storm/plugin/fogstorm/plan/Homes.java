package fogstorm.plan;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.TopologyDetails;

/** Finds the device on which a topology's layout has each executor. */
final class Homes {
    private Homes() {
    }

    /**
     * Returns each executor's device, by component and task. Those that it leaves out, such as ackers, go round the workers.
     * Under failover they keep to the spouts' workers: a silent acker would fail tuples that never went near it.
     */
    static Map<ExecutorDetails, String> of(TopologyDetails topology) {
        Layout layout = Layout.of(topology.getConf());
        List<String> ofSpouts = topology.getTopology().get_spouts().keySet().stream()
            .flatMap(spout -> layout.devices().getOrDefault(spout, List.of()).stream()).distinct().sorted().collect(Collectors.toList());
        List<String> workers = layout.isWatched() && !ofSpouts.isEmpty() ? ofSpouts : layout.workers();
        Map<ExecutorDetails, String> homes = new LinkedHashMap<>();
        int turn = 0;
        for (Map.Entry<String, Set<ExecutorDetails>> component : new TreeMap<>(topology.getComponentToExecutors()).entrySet()) {
            List<ExecutorDetails> executors = component.getValue().stream()
                .sorted(Comparator.comparingInt(ExecutorDetails::getStartTask)).collect(Collectors.toList());
            for (ExecutorDetails executor : executors) {
                String device = layout.devices().containsKey(component.getKey())
                    ? device(layout, component.getKey(), executor, executors.get(0).getStartTask())
                    : workers.get(turn++ % workers.size());
                homes.put(executor, device);
            }
        }
        return homes;
    }

    private static String device(Layout layout, String operator, ExecutorDetails executor, int firstTask) {
        String device = layout.device(operator, executor.getStartTask() - firstTask);
        if (!device.equals(layout.device(operator, executor.getEndTask() - firstTask))) {
            throw new IllegalArgumentException("an executor of " + operator + " has tasks of several devices; rebalance it to "
                + layout.devices().get(operator).size() + " executors");
        }
        return device;
    }
}
