package fogstorm.plan;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.storm.Config;
import org.apache.storm.task.GeneralTopologyContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One worker's view of its topology: the plan in force, the devices that do not answer, and the shares moved from those. */
public final class View {
    private static final Logger LOG = LoggerFactory.getLogger(View.class);
    /** The view of each topology with failover, by its id, since one JVM may run the workers of several. */
    private static final Map<Object, View> SHARED = new ConcurrentHashMap<>();

    /** The view at one time. Its moves are as {@link Failover#moves} returns them. */
    static final class State {
        final Plan plan;
        private final Set<String> silent;
        private final Map<String, Map<String, Map<String, Double>>> moves;

        State(Plan plan, Set<String> silent, Map<String, Map<String, Map<String, Double>>> moves) {
            this.plan = plan;
            this.silent = silent;
            this.moves = moves;
        }

        /** Returns the part of a device's share of an operator that each target gets; none if the device answers. */
        Map<String, Double> targets(String operator, String device) {
            return moves.getOrDefault(operator, Map.of()).getOrDefault(device, Map.of());
        }

        /** Returns a device's share of a sender's tuples for an operator after the moves; of all its tuples if the sender is null. */
        double share(String operator, String sender, String device) {
            double share = 0;
            for (Map.Entry<String, Double> planned : plan.route(operator, sender).entrySet()) {
                Map<String, Double> targets = targets(operator, planned.getKey());
                double part = planned.getKey().equals(device)
                    ? 1 - targets.values().stream().mapToDouble(Double::doubleValue).sum() : targets.getOrDefault(device, 0.0);
                share += part < Failover.EPSILON ? 0 : part * planned.getValue();
            }
            return share;
        }
    }

    private final PlanFile file;
    private final Layout layout;
    /** What each of the worker's watch tasks finds. It has several once it has taken over a dead device's. */
    private final Map<Integer, Set<String>> findings = new HashMap<>();
    private volatile State state;

    private View(Map<String, Object> topologyConf) {
        file = PlanFile.of(topologyConf);
        layout = Layout.of(topologyConf);
        state = new State(file.plan(), Set.of(), Map.of());
    }

    /** Returns the calling worker's view of its topology. */
    public static View of(Map<String, Object> topologyConf) {
        return Layout.of(topologyConf).isWatched()
            ? SHARED.computeIfAbsent(topologyConf.get(Config.STORM_ID), id -> new View(topologyConf)) : new View(topologyConf);
    }

    /** Reports whether the topology's workers watch each other. If not, no device is ever silent. */
    public boolean isWatched() {
        return layout.isWatched();
    }

    /** Returns the device on which the plan laid out a task, or null if it left that to Storm. */
    public String device(GeneralTopologyContext context, int task) {
        return layout.device(context, task);
    }

    /** Reports whether a task runs on a device that does not answer. */
    public boolean isSilent(GeneralTopologyContext context, int task) {
        Set<String> silent = state.silent;
        String device = silent.isEmpty() ? null : layout.device(context, task);
        return device != null && silent.contains(device);
    }

    /**
     * Returns the tasks of a bolt that a task of one of its inputs can send to, in order. Those are all of them, unless the bolt
     * has a route. The answer changes with the plan in force, but not when a device falls silent.
     */
    public List<Integer> receivers(GeneralTopologyContext context, int sender, String bolt) {
        Set<String> reached = reached(file.plan(), bolt, layout.device(context, sender));
        return context.getComponentTasks(bolt).stream().filter(task -> reached == null || reached.contains(layout.device(context, task)))
            .sorted().collect(Collectors.toList());
    }

    /** Returns the tasks of an input that have the given task among their {@link #receivers}, in order. There may be none. */
    public List<Integer> senders(GeneralTopologyContext context, int receiver, String input) {
        Plan plan = file.plan();
        String device = layout.device(context, receiver);
        return context.getComponentTasks(input).stream().filter(task -> {
            Set<String> reached = reached(plan, context.getComponentId(receiver), layout.device(context, task));
            return reached == null || reached.contains(device);
        }).sorted().collect(Collectors.toList());
    }

    /**
     * Reports whether a task's tuples now go to a task of a successor. Under routes, an idle task sends none, and a standby or a taker
     * gets none until a share has moved to it. Without routes, every task counts as sending to every other.
     */
    public boolean sendsNow(GeneralTopologyContext context, int sender, int receiver) {
        State now = state();
        String from = layout.device(context, sender);
        if (from == null || !now.plan.hasRoutes()) {
            return true;
        }
        String bolt = context.getComponentId(receiver);
        String to = layout.device(context, receiver);
        boolean listed = now.plan.keys(bolt).values().stream().map(String::valueOf).distinct()
            .anyMatch(device -> device.equals(to) || now.targets(bolt, device).containsKey(to));
        return now.share(context.getComponentId(sender), null, from) > 0 && (listed || now.share(bolt, from, to) > 0);
    }

    /**
     * Returns the devices of a bolt that a sender's tuples can reach, or null for all. Beside those of its row, they are the devices of
     * listed keys, the standbys, and those that may take over from another device than the sender's own, unless they are apart from it.
     */
    private Set<String> reached(Plan plan, String bolt, String sender) {
        if (sender == null || !plan.hasRoute(bolt)) {
            return null;
        }
        Set<String> planned = plan.receivers(bolt, sender);
        Set<String> devices = new HashSet<>(planned);
        Failover.Movable movable = plan.failover() == null ? null : plan.failover().operator(bolt);
        if (movable != null) {
            planned.stream().filter(device -> !device.equals(sender)).forEach(device -> devices.addAll(movable.targets(device)));
        }
        devices.addAll(plan.standby(bolt));
        return plan.failover() == null ? devices : Set.copyOf(plan.failover().reach(sender, List.copyOf(devices)));
    }

    /** Returns the share of an operator that this worker would now send to a device. */
    public double share(String operator, String device) {
        return state().share(operator, null, device);
    }

    /** Returns the same object until something changes. */
    State state() {
        State now = state;
        return now.plan == file.plan() ? now : update(null);
    }

    /** Takes the devices that a watch task finds silent now. */
    synchronized void setSilent(int task, Set<String> silent) {
        findings.put(task, silent);
        update(findings.values().stream().flatMap(Set::stream).collect(Collectors.toSet()));
    }

    /** Ends the view with its worker. */
    void close() {
        SHARED.values().remove(this);
    }

    /** Works out the state anew. It takes the devices that are silent, or null if those are the same as before. */
    private synchronized State update(Set<String> news) {
        Plan plan = file.plan();
        Set<String> silent = news == null ? state.silent : news;
        if (plan != state.plan || !silent.equals(state.silent)) {
            State before = state;
            state = new State(plan, silent, plan.failover() == null ? Map.of() : plan.failover().moves(plan, layout, silent));
            log(before, state);
        }
        return state;
    }

    private static void log(State before, State now) {
        now.silent.stream().filter(device -> !before.silent.contains(device)).forEach(device -> LOG.warn("{} is silent", device));
        before.silent.stream().filter(device -> !now.silent.contains(device))
            .forEach(device -> LOG.info("{} is back, and gets its shares again", device));
        now.moves.forEach((operator, devices) -> devices.forEach((device, targets) -> {
            if (!targets.equals(before.moves.getOrDefault(operator, Map.of()).get(device))) {
                LOG.warn("The share of {} on {} goes in these parts to {}; {} of the operator's tuples find no room",
                    operator, device, targets, String.format(Locale.ROOT, "%.1f%%", 100 * now.share(operator, null, device)));
            }
        }));
    }
}
