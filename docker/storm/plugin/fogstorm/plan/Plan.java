package fogstorm.plan;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Says where a topology runs, in the format of a plan file:
 * <code>{"shares": {operator: {device: share}}, "checked": {source: {device: share}},
 * "keys": {operator: {key: device}}, "standby": {operator: [device]}, "splittable": [operator], "failover": {...},
 * "reassign": {...}}</code>.
 */
public final class Plan {
    static final Plan EMPTY = new Plan(Map.of());

    /** By how much shares that were written with few digits may miss a sum of 1. */
    private static final double ROUNDING = 0.015;

    private final Map<String, SortedMap<String, Double>> shares;
    private final Map<String, SortedMap<String, Double>> checked;
    private final Map<?, ?> keys;
    private final Map<String, List<String>> standby = new TreeMap<>();
    private final List<String> splittable;
    private final Failover failover;
    private final Failover reassign;
    private final Map<?, ?> settings;
    private final Map<?, ?> heaps;

    private Plan(Map<?, ?> root) {
        shares = table(root.get("shares"));
        checked = table(root.get("checked"));
        settings = Json.object(root.get("settings"), "\"settings\"");
        heaps = Json.object(root.get("heap_mib"), "\"heap_mib\"");
        keys = Json.object(root.get("keys"), "\"keys\"");
        Json.object(root.get("standby"), "\"standby\"")
            .forEach((operator, devices) -> standby.put(operator.toString(), Json.names(devices, "\"standby\" of " + operator)));
        failover = root.get("failover") == null ? null : new Failover(root.get("failover"), "\"failover\"");
        reassign = new Failover(root.get("reassign"), "\"reassign\"");
        splittable = Json.names(root.get("splittable"), "\"splittable\"");
    }

    static Plan parse(String json) {
        return new Plan(Json.parse(json));
    }

    /** Returns the settings that the topology gets, where it has none of its own. */
    Map<?, ?> settings() {
        return settings;
    }

    /** Returns the heap of a worker on each device, in MiB. */
    Map<?, ?> heaps() {
        return heaps;
    }

    Set<String> operators() {
        return shares.keySet();
    }

    /** Throws unless this is a whole plan for a topology with these components. Storm's own need no place in it. */
    void requireFor(Set<String> components) {
        if (shares.isEmpty()) {
            throw new IllegalArgumentException("it has no \"shares\"");
        }
        Stream<String> movable = Stream.concat(Stream.ofNullable(failover), Stream.of(reassign))
            .flatMap(table -> table.operators.stream()).map(operator -> operator.name);
        List<String> unknown = Stream.concat(Stream.concat(operators().stream(), standby.keySet().stream()), movable)
            .distinct().filter(operator -> !components.contains(operator)).collect(Collectors.toList());
        List<String> unplaced = components.stream().filter(id -> !shares.containsKey(id) && !Routing.isSystem(id))
            .collect(Collectors.toList());
        if (!unknown.isEmpty() || !unplaced.isEmpty()) {
            throw new IllegalArgumentException("it is for another job" + (unknown.isEmpty() ? "" : "; the topology has no " + unknown)
                + (unplaced.isEmpty() ? "" : "; it has no place for " + unplaced));
        }
        shares.forEach((operator, devices) -> {
            double sum = devices.values().stream().mapToDouble(Double::doubleValue).sum();
            if (Math.abs(sum - 1) > ROUNDING) {
                throw new IllegalArgumentException("the shares of " + operator + " sum to " + (float) sum + ", not to 1");
            }
            if (!keys(operator).values().stream().allMatch(device -> devices.containsKey(String.valueOf(device)))) {
                throw new IllegalArgumentException("it lists a key of " + operator + " on a device that has no share of it");
            }
        });
    }

    /** Returns the devices' shares of an operator's tuples. One that is left out has none. */
    public SortedMap<String, Double> shares(String operator) {
        return shares.getOrDefault(operator, new TreeMap<>());
    }

    /** Returns the share of a source's readings that its instance on the device checks. */
    public double checked(String source, String device) {
        SortedMap<String, Double> devices = checked.get(source);
        return devices == null ? 0 : devices.getOrDefault(device, 0.0);
    }

    /** Returns the device of each key that the plan deals out to an operator's instances. */
    Map<?, ?> keys(String operator) {
        return keys.get(operator) instanceof Map ? (Map<?, ?>) keys.get(operator) : Map.of();
    }

    /** Returns the devices that keep an idle instance of an operator. */
    List<String> standby(String operator) {
        return standby.getOrDefault(operator, List.of());
    }

    /** Reports whether the plan says that it is safe to add instances to a spout, or to a bolt that has only one. */
    boolean isSplittable(String operator) {
        return splittable.contains(operator);
    }

    /** Returns where Nimbus may move a dead device's executors. An operator that it leaves out may go anywhere. */
    Failover reassign() {
        return reassign;
    }

    /** Returns null if no share is to move. */
    Failover failover() {
        return failover;
    }

    private static Map<String, SortedMap<String, Double>> table(Object json) {
        Map<String, SortedMap<String, Double>> table = new TreeMap<>();
        if (json == null) {
            return table;
        }
        object(json).forEach((operator, devices) -> {
            SortedMap<String, Double> row = new TreeMap<>();
            object(devices).forEach((device, share) -> {
                double number = share instanceof Number ? ((Number) share).doubleValue() : Double.NaN;
                if (!(number >= 0 && number <= 1 + ROUNDING)) {
                    throw new IllegalArgumentException("the share of " + operator + " on " + device + " is not a number from 0 to 1");
                }
                row.put(device.toString(), number);
            });
            table.put(operator.toString(), row);
        });
        return table;
    }

    private static Map<?, ?> object(Object json) {
        if (json instanceof Map) {
            return (Map<?, ?>) json;
        }
        throw new IllegalArgumentException("it is not of the form {\"shares\": {operator: {device: share}}}");
    }
}
