package fogstorm.plan;

import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.storm.daemon.Acker;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/**
 * Finds a slot for each executor that has none. Only two things rule a supervisor out: the plan does not allow the operator there,
 * or it is blocked from the executor's peers. A lack of capacity does not, since Storm's own scheduler would move the
 * executor all the same.
 */
final class Reassigner {
    /** How well a device holds an executor, the best first. */
    private enum Fit { FITS, FITS_BUT_FOR_A_SECOND_WORKER, UNKNOWN, OVERLOADED }

    /** A slot that an executor could get. */
    private static final class Offer {
        /** In order of importance: that the work surely runs, that it fits, that no running worker restarts, and latency. */
        static final Comparator<Offer> BEST_FIRST = Comparator.<Offer, Boolean>comparing(offer -> offer.mayLackPlugin && !offer.home)
            .thenComparing(offer -> offer.onProbation)
            .thenComparing(offer -> !offer.home)
            .thenComparing(offer -> !offer.joinsItsSpout)
            .thenComparing(offer -> offer.fit)
            .thenComparingDouble(offer -> offer.excess)
            .thenComparing(offer -> offer.restarts)
            .thenComparingInt(offer -> offer.rank)
            .thenComparing(offer -> offer.addsWorker)
            .thenComparingInt(offer -> -offer.freeSlots);

        WorkerSlot slot;
        /** The supervisor has failed of late. */
        boolean onProbation;
        boolean home;
        boolean joinsItsSpout;
        boolean mayLackPlugin;
        Fit fit;
        /** The part of the executor's need that does not fit on the device. */
        double excess;
        boolean restarts;
        /** The device's position among the operator's targets. */
        int rank;
        boolean addsWorker;
        int freeSlots;
    }

    private final Plan plan;
    private final Failover table;
    private final TopologyDetails topology;
    private final Draft draft;
    private final Health health;
    private final Talk talk;

    Reassigner(Plan plan, TopologyDetails topology, Draft draft, Health health) {
        this.plan = plan;
        this.topology = topology;
        this.draft = draft;
        this.health = health;
        table = plan.reassign();
        talk = new Talk(plan, topology, draft::home);
    }

    /** Places the operators in the plan's order, and after them Storm's own executors, which then need no workers of their own. */
    void placeTheRest() {
        List<ExecutorDetails> rest = topology.getExecutors().stream().filter(executor -> !draft.slots().containsKey(executor))
            .sorted(Comparator.<ExecutorDetails, Boolean>comparing(executor -> Routing.isSystem(component(executor)))
                .thenComparingInt(executor -> table.operators.indexOf(table.operator(component(executor))))
                .thenComparingInt(ExecutorDetails::getStartTask))
            .collect(Collectors.toList());
        for (ExecutorDetails executor : rest) {
            draft.supervisors.all.stream().filter(supervisor -> mayRun(supervisor, executor))
                .flatMap(supervisor -> draft.slotOn(supervisor, executor).map(slot -> offer(supervisor, slot, executor)).stream())
                .min(Offer.BEST_FIRST).ifPresent(offer -> draft.put(executor, offer.slot));
        }
    }

    /**
     * Reports whether these executors, on that device, could connect to all that they talk with. A worker does nothing until it has.
     * Two executors that are both at home are as the plan wants them.
     */
    boolean reach(String device, List<ExecutorDetails> executors) {
        List<ExecutorDetails> blocked = draft.slots().keySet().stream()
            .filter(other -> table.areApart(device, draft.device(other)) && !executors.contains(other)).collect(Collectors.toList());
        return executors.stream().noneMatch(executor -> blocked.stream().anyMatch(other ->
            talk.between(executor, other) && !(draft.isHome(other) && device.equals(draft.home(executor)))));
    }

    private boolean mayRun(SupervisorDetails supervisor, ExecutorDetails executor) {
        if (draft.supervisors.is(supervisor, draft.home(executor))) {
            return reach(draft.home(executor), List.of(executor));
        }
        String device = Supervisors.device(supervisor);
        Failover.Movable operator = table.operator(component(executor));
        boolean allowed = operator == null || operator.targets.contains(device) || operator.anywhere && !table.free.containsKey(device);
        return allowed && reach(device, List.of(executor));
    }

    private Offer offer(SupervisorDetails supervisor, WorkerSlot slot, ExecutorDetails executor) {
        String device = Supervisors.device(supervisor);
        Failover.Movable operator = table.operator(component(executor));
        Offer offer = new Offer();
        offer.slot = slot;
        offer.home = draft.supervisors.is(supervisor, draft.home(executor));
        offer.onProbation = health.isOnProbation(supervisor) || !offer.home && draft.cluster.isBlackListed(supervisor.getId());
        offer.mayLackPlugin = !Supervisors.isNamed(supervisor) && !draft.homes().contains(device) && workersNeedPlugin();
        offer.joinsItsSpout = joinsItsSpout(executor, slot);
        offer.restarts = draft.isRunning(slot);
        offer.rank = operator == null ? 0 : operator.rank(draft.home(executor), device);
        offer.addsWorker = !draft.slots().containsValue(slot);
        offer.freeSlots = draft.freeSlots(supervisor).size();
        offer.fit = Fit.UNKNOWN;
        if (table.free.containsKey(device)) {
            setFit(offer, supervisor, executor);
        }
        return offer;
    }

    /** Sets how the executor fits, beside the others that have moved to the supervisor. The free capacity allows for one worker. */
    private void setFit(Offer offer, SupervisorDetails supervisor, ExecutorDetails executor) {
        Resources left = table.free.get(Supervisors.device(supervisor));
        Set<WorkerSlot> workers = new HashSet<>(Set.of(offer.slot));
        for (ExecutorDetails other : draft.on(supervisor)) {
            workers.add(draft.slots().get(other));
            if (!draft.isHome(other)) {
                left = left.less(need(other), 1);
            }
        }
        double fits = left.fits(need(executor));
        if (fits < 1 - Failover.EPSILON) {
            offer.fit = Fit.OVERLOADED;
            offer.excess = 1 - fits;
        } else if (offer.addsWorker && left.less(need(executor), 1).fits(table.worker) < workers.size() - 1) {
            offer.fit = Fit.FITS_BUT_FOR_A_SECOND_WORKER;
        } else {
            offer.fit = Fit.FITS;
        }
    }

    /** Returns an executor's even part of its device's share of the operator's need. */
    private Resources need(ExecutorDetails executor) {
        String component = component(executor);
        String home = draft.home(executor);
        if (table.operator(component) == null) {
            return Resources.NONE;
        }
        long instances = draft.plannedOn(home).stream().filter(other -> component(other).equals(component)).count();
        return table.operator(component).need.times(plan.shares(component).getOrDefault(home, 0.0) / instances);
    }

    /** Reports whether an executor is an acker that the plan has beside a spout, and such a spout is now in that slot. */
    private boolean joinsItsSpout(ExecutorDetails executor, WorkerSlot slot) {
        return component(executor).equals(Acker.ACKER_COMPONENT_ID) && !plan.ackers().isEmpty()
            && draft.plannedOn(draft.home(executor)).stream().anyMatch(other ->
                topology.getTopology().get_spouts().containsKey(component(other)) && slot.equals(draft.slots().get(other)));
    }

    /** Reports whether the topology has our groupings or our watch, or a setting that names a class of ours. */
    private boolean workersNeedPlugin() {
        Layout layout = Layout.of(topology.getConf());
        return layout.isWatched() || layout.devices().values().stream().anyMatch(devices -> devices.size() > 1)
            || topology.getConf().values().stream().anyMatch(value -> value instanceof String && ((String) value).startsWith("fogstorm."));
    }

    private String component(ExecutorDetails executor) {
        return topology.getComponentFromExecutor(executor);
    }
}
