package fogstorm.plan;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.storm.task.GeneralTopologyContext;

/**
 * Gives the device of each of a topology's tasks. The validator records it in the topology's
 * settings, so that the scheduler and the groupings agree on it for as long as the topology runs.
 */
final class Layout {
    static final String SETTING = "fogstorm.plan.devices";

    private final Map<String, List<String>> devices;

    Layout(Map<String, List<String>> devices) {
        this.devices = devices;
    }

    @SuppressWarnings("unchecked")
    static Layout of(Map<String, Object> topologyConf) {
        return new Layout((Map<String, List<String>>) topologyConf.getOrDefault(SETTING, Map.of()));
    }

    /**
     * Deals out an operator's instances: one to each device with a share, and the rest one by one to the device
     * with the largest share for each of its instances. The planner counts them by the same rule.
     * After those comes an idle one on each other device that the shares or the standbys name.
     */
    static List<String> deal(SortedMap<String, Double> planned, List<String> standby, int instances) {
        SortedMap<String, Double> shares = new TreeMap<>(planned);
        shares.values().removeIf(share -> share == 0);
        SortedMap<String, Integer> counts = new TreeMap<>();
        shares.keySet().forEach(device -> counts.put(device, 1));
        for (int n = shares.size(); n < instances; n++) {
            String busiest = shares.firstKey();
            for (String device : shares.keySet()) {
                if (shares.get(device) / counts.get(device) > shares.get(busiest) / counts.get(busiest)) {
                    busiest = device;
                }
            }
            counts.merge(busiest, 1, Integer::sum);
        }
        return counted(planned, standby, counts);
    }

    /** Lists as many instances as the counts say, and at least one, on each device with a share, and then on each standby. */
    static List<String> counted(SortedMap<String, Double> planned, List<String> standby, Map<String, Integer> counts) {
        List<String> devices = new ArrayList<>();
        planned.forEach((device, share) -> {
            if (share > 0) {
                devices.addAll(Collections.nCopies(Math.max(1, counts.getOrDefault(device, 1)), device));
            }
        });
        TreeSet<String> idle = new TreeSet<>(standby);
        idle.addAll(planned.keySet());
        devices.forEach(idle::remove);
        idle.forEach(device -> devices.addAll(Collections.nCopies(Math.max(1, counts.getOrDefault(device, 1)), device)));
        return devices;
    }

    /** Returns each operator's devices, in the order of its task ids. A single device stands for all of its tasks. */
    Map<String, List<String>> devices() {
        return devices;
    }

    /** Reports whether the workers watch each other. */
    boolean isWatched() {
        return devices.containsKey(Watch.NAME);
    }

    /** Returns the device of an operator's task, counted from 0. */
    String device(String operator, int task) {
        List<String> ofTasks = devices.get(operator);
        return ofTasks.get(ofTasks.size() == 1 ? 0 : task);
    }

    /** Returns the device of the task with that id, wherever it runs now. It is null for one of Storm's own that the layout leaves out. */
    String device(GeneralTopologyContext context, int task) {
        String operator = context.getComponentId(task);
        return devices.containsKey(operator) ? device(operator, task - Collections.min(context.getComponentTasks(operator))) : null;
    }

    /** Returns the devices that run a worker, by name. */
    List<String> workers() {
        TreeSet<String> used = new TreeSet<>();
        devices.values().forEach(used::addAll);
        return List.copyOf(used);
    }
}
