package fogstorm.plan;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * Says which devices may take over each operator, and their free capacity. A plan has one such table for the
 * workers, which move a silent device's shares by {@link #moves}, and one for Nimbus, which moves executors by {@link Reassigner}.
 */
final class Failover {
    /** A share below this is a rounding error. The Go package adapt uses the same figure. */
    static final double EPSILON = 1e-9;

    /** An operator that may move. */
    static final class Movable {
        final String name;
        /** What the whole operator needs. */
        final Resources need;
        /** The devices that may take it over, the best first. */
        final List<String> targets;
        /** For a device, those of the targets that suit its own share, the best first. */
        private final Map<String, List<String>> targetsOf = new HashMap<>();
        /** It cannot be split, so one target gets all of a share or none of it. */
        final boolean whole;
        /** It may also go to a supervisor that the plan does not know. */
        final boolean anywhere;

        private Movable(Map<?, ?> fields) {
            name = String.valueOf(fields.get("name"));
            need = Resources.parse(fields.get("need"), "the need of " + name);
            targets = Json.names(fields.get("takers"), "\"takers\" of " + name);
            String listed = "\"takers_of\" of " + name;
            Json.object(fields.get("takers_of"), listed)
                .forEach((device, own) -> targetsOf.put(device.toString(), Json.names(own, listed)));
            whole = Boolean.TRUE.equals(fields.get("whole"));
            anywhere = Boolean.TRUE.equals(fields.get("anywhere"));
        }

        /** Returns the devices that may take over a device's share, the best first. */
        List<String> targets(String device) {
            return targetsOf.getOrDefault(device, targets);
        }

        /** Returns a target's place in the order for a device's executors. Those that are not listed for the device come last. */
        int rank(String device, String target) {
            List<String> own = targetsOf.getOrDefault(device, List.of());
            return own.contains(target) ? own.indexOf(target) - own.size() - 1 : targets.indexOf(target);
        }
    }

    final List<Movable> operators = new ArrayList<>();
    /** What each device has left under the plan's shares. */
    final Map<String, Resources> free = new HashMap<>();
    /** What a second worker takes of a device's free capacity. */
    final Resources worker;
    /** Pairs of devices that can never reach each other. */
    private final Set<Set<String>> apart = new HashSet<>();

    /** Reads the value of that key of a plan file. */
    Failover(Object json, String key) {
        Map<?, ?> root = Json.object(json, key);
        for (Object entry : Json.list(root.get("operators"), "\"operators\" in " + key)) {
            operators.add(new Movable(Json.object(entry, "an operator in " + key)));
        }
        Json.object(root.get("room"), "\"room\" in " + key)
            .forEach((device, left) -> free.put(device.toString(), Resources.parse(left, "the room of " + device)));
        worker = Resources.parse(root.get("worker"), "\"worker\" in " + key);
        for (Object pair : Json.list(root.get("apart"), "\"apart\" in " + key)) {
            apart.add(Set.copyOf(Json.names(pair, "a pair in \"apart\"")));
        }
    }

    /** Returns null if the table does not have the operator. */
    Movable operator(String name) {
        return operators.stream().filter(operator -> operator.name.equals(name)).findFirst().orElse(null);
    }

    boolean areApart(String a, String b) {
        return !a.equals(b) && apart.contains(Set.of(a, b));
    }

    /** Returns those of the devices that the given one can reach, itself included. */
    List<String> reach(String device, List<String> devices) {
        return devices.stream().filter(other -> !areApart(device, other)).collect(Collectors.toList());
    }

    /**
     * Returns, by operator and silent device, the part of that device's share that each target gets, the best target first. Each operator
     * in turn gives its shares to its targets that answer, each as much as fits there. What fits nowhere stays.
     */
    Map<String, Map<String, Map<String, Double>>> moves(Plan plan, Layout layout, Set<String> silent) {
        Map<String, Map<String, Map<String, Double>>> moves = new TreeMap<>();
        Map<String, Resources> left = new HashMap<>(free);
        for (Movable operator : operators) {
            List<String> running = layout.devices().getOrDefault(operator.name, List.of());
            plan.shares(operator.name).forEach((device, share) -> {
                if (share > 0 && silent.contains(device)) {
                    List<String> targets = operator.targets(device).stream()
                        .filter(target -> running.contains(target) && !silent.contains(target)).collect(Collectors.toList());
                    moves.computeIfAbsent(operator.name, name -> new TreeMap<>()).put(device, give(operator, share, targets, left));
                }
            });
        }
        return moves;
    }

    /** Deals out one share, and takes what it needs from the capacity that is left. */
    private static Map<String, Double> give(Movable operator, double share, List<String> targets, Map<String, Resources> left) {
        Map<String, Double> parts = new LinkedHashMap<>();
        double rest = share;
        for (String target : targets) {
            Resources capacity = left.getOrDefault(target, Resources.NONE);
            double taken = Math.min(rest, capacity.fits(operator.need));
            if (rest - taken < EPSILON) {
                taken = rest;
            }
            if (taken > EPSILON && (taken == rest || !operator.whole)) {
                parts.put(target, taken / share);
                left.put(target, capacity.less(operator.need, taken));
                rest -= taken;
            }
        }
        return parts;
    }
}
