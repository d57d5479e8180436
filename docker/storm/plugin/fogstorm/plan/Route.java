package fogstorm.plan;

import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Says where an operator's tuples go, by the device of their sender. In a plan it is "local", or {sender: {device: share}}. */
final class Route {
    private final String what;
    private final boolean local;
    private final Map<String, SortedMap<String, Double>> rows = new TreeMap<>();

    Route(String operator, Object json) {
        what = "the route of " + operator;
        local = "local".equals(json);
        if (local) {
            return;
        }
        if (!(json instanceof Map)) {
            throw new IllegalArgumentException(what + " is neither \"local\" nor of the form {sender's device: {device: share}}");
        }
        ((Map<?, ?>) json).forEach((sender, row) -> {
            String from = what + " from " + sender;
            rows.put(sender.toString(), Shares.parse(Json.object(row, from), from));
            Shares.requireWhole(rows.get(sender.toString()), from);
        });
    }

    /** Returns the share of a sender's tuples that each device gets, given the operator's shares. It is the rule of Go's RouteFrom. */
    Map<String, Double> from(String sender, Map<String, Double> shares) {
        if (rows.containsKey(sender)) {
            return rows.get(sender);
        }
        return local && shares.getOrDefault(sender, 0.0) > 0 ? Map.of(sender, 1.0) : shares;
    }

    /** Throws unless the route leads only to the devices with an instance, and from known ones. */
    void requireWithin(Set<String> known, Set<String> withInstance) {
        rows.forEach((sender, row) -> {
            if (!known.contains(sender)) {
                throw new IllegalArgumentException(what + " has a row for " + sender + ", which is none of the plan's devices");
            }
            row.forEach((device, share) -> {
                if (share > 0 && !withInstance.contains(device)) {
                    throw new IllegalArgumentException(what + " leads from " + sender + " to " + device
                        + ", which has no instance of it; give that device a share, or lead it to one of " + withInstance);
                }
            });
        });
    }

    /** Returns the devices that have a row. */
    Set<String> senders() {
        return rows.keySet();
    }
}
