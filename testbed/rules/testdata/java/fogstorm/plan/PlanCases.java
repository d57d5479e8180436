package fogstorm.plan;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Opens the plug-in's rules to the runner of the cases. */
public final class PlanCases {
    private PlanCases() {
    }

    /** Returns the shares of a sender's tuples, or for null of all, while some devices are silent. Each taker has an instance. */
    public static Map<String, Double> sharesAfter(String planJson, String operator, String sender, Set<String> silent) {
        Plan plan = Plan.parse(planJson);
        Map<String, List<String>> devices = new HashMap<>();
        plan.failover().operators.forEach(o -> devices.put(o.name, Layout.deal(plan.shares(o.name), o.targets, 1)));
        devices.putIfAbsent(operator, List.copyOf(plan.shares(operator).keySet()));
        View.State state = new View.State(plan, silent, plan.failover().moves(plan, new Layout(devices), silent));
        Map<String, Double> shares = new TreeMap<>();
        devices.get(operator).forEach(device -> shares.put(device, state.share(operator, sender, device)));
        shares.values().removeIf(share -> share == 0);
        return shares;
    }

    /** Counts the instances on each device that has a share. */
    public static Map<String, Integer> instances(SortedMap<String, Double> shares, int parallelism) {
        Map<String, Integer> counts = new TreeMap<>();
        Layout.deal(shares, List.of(), parallelism).stream().filter(device -> shares.get(device) > 0)
            .forEach(device -> counts.merge(device, 1, Integer::sum));
        return counts;
    }
}
