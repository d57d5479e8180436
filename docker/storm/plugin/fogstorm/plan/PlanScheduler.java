package fogstorm.plan;

import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.storm.DaemonConfig;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.DefaultScheduler;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Places the topologies that {@link PlanValidator} fitted to a plan, and leaves all others to the
 * scheduler that the cluster had before. It catches whatever is thrown in a round, as that would end Nimbus.
 * It is Java 8; see {@link Support}.
 */
public class PlanScheduler implements IScheduler {
    /** Starts the scheduling status of a topology that cannot be placed. */
    protected static final String REFUSED = "Refused: ";

    private static final Logger LOG = LoggerFactory.getLogger(PlanScheduler.class);

    /** The last refusal of each topology, by id, so that it is logged once and not in every round. */
    private final Map<String, String> refusals = new HashMap<>();
    /** The workers of each topology with a plan, by its id. */
    private final Map<String, Workers> workers = new HashMap<>();
    private IScheduler others;

    @Override
    public void prepare(Map<String, Object> conf, StormMetricsRegistry metrics) {
        others = other(conf);
        others.prepare(conf, metrics);
    }

    /** Releases of Storm before 2.2 call this in place of the other. */
    public void prepare(Map<String, Object> conf) throws ReflectiveOperationException {
        others = other(conf);
        IScheduler.class.getMethod("prepare", Map.class).invoke(others, conf);
    }

    private static IScheduler other(Map<String, Object> conf) {
        IScheduler other = Delegates.named(conf, "fogstorm.others.scheduler", IScheduler.class, DefaultScheduler.class);
        restoreSchedulerName(other.getClass(), conf);
        return other;
    }

    /**
     * Puts the earlier scheduler's name back in Nimbus's settings, now that ours is made. Nimbus goes by that name at each
     * submission: under the Resource Aware Scheduler it counts ackers and event loggers by memory, and sets no limit on workers.
     */
    static void restoreSchedulerName(Class<?> scheduler, Map<String, Object> nimbusConf) {
        nimbusConf.put(DaemonConfig.STORM_SCHEDULER, scheduler.getName());
    }

    @Override
    @SuppressWarnings("unchecked") // the interface has a raw Map
    public Map<String, Map<String, Double>> config() {
        return others.config();
    }

    @Override
    public void cleanup() {
        others.cleanup();
    }

    @Override
    public final void schedule(Topologies topologies, Cluster cluster) {
        schedule(topologies, cluster, others::schedule);
    }

    /** Runs a round, in which the given scheduler gets the topologies without a plan. */
    final void schedule(Topologies topologies, Cluster cluster, BiConsumer<Topologies, Cluster> earlier) {
        if (!Support.isOn()) {
            earlier.accept(topologies, cluster);
            return;
        }
        try {
            Supervisors.lastSeen = Supervisors.of(cluster.getSupervisors().values());
            refusals.keySet().retainAll(topologies.getAllIds());
            workers.keySet().retainAll(topologies.getAllIds());
            Map<String, TopologyDetails> rest = new HashMap<>();
            for (TopologyDetails topology : topologies) {
                if (!claims(topology)) {
                    rest.put(topology.getId(), topology);
                } else if (cluster.needsScheduling(topology) || hasPlan(topology)) {
                    placeOrRefuse(topology, cluster);
                }
            }
            if (rest.size() == topologies.getAllIds().size()) {
                earlier.accept(topologies, cluster);
            } else {
                handOver(earlier, new Topologies(rest), cluster);
            }
        } catch (Throwable e) {
            LOG.error("Scheduling the topologies without a plan failed; trying again in the next round", e);
        }
        try {
            Heaps.apply(topologies, cluster);
        } catch (Throwable e) {
            LOG.error("Setting the workers' heaps failed", e);
        }
    }

    /** Reports whether a topology is for {@link #place}, and not for the cluster's other scheduler. */
    protected boolean claims(TopologyDetails topology) {
        return hasPlan(topology);
    }

    private static boolean hasPlan(TopologyDetails topology) {
        return topology.getConf().get(Layout.SETTING) != null;
    }

    /** Places a topology that needs scheduling, and one with a plan in every round. What it throws becomes the topology's status. */
    protected void place(TopologyDetails topology, Cluster cluster) {
        String status = workers.computeIfAbsent(topology.getId(), id -> new Workers(topology, cluster.getConf())).assign(topology, cluster);
        if (!status.equals(cluster.getStatus(topology.getId()))) { // Storm logs each one that is set
            cluster.setStatus(topology, status);
        }
    }

    /** Lets another scheduler place these topologies, and no others. */
    protected static void handOver(IScheduler scheduler, Topologies topologies, Cluster cluster) {
        handOver(scheduler::schedule, topologies, cluster);
    }

    private static void handOver(BiConsumer<Topologies, Cluster> scheduler, Topologies topologies, Cluster cluster) {
        // Storm's schedulers take whatever the cluster says needs scheduling.
        Cluster view = new Cluster(cluster) {
            @Override
            public boolean needsScheduling(TopologyDetails topology) {
                return topologies.getById(topology.getId()) != null && super.needsScheduling(topology);
            }

            @Override
            public boolean needsSchedulingRas(TopologyDetails topology) {
                return topologies.getById(topology.getId()) != null && super.needsSchedulingRas(topology);
            }
        };
        scheduler.accept(topologies, view);
        cluster.updateFrom(view);
    }

    /** Returns the message for an exception. The plug-in's own refusals are IllegalArgumentExceptions, and need no class name. */
    static String cause(Throwable e) {
        return e instanceof IllegalArgumentException ? e.getMessage() : e.toString();
    }

    private void placeOrRefuse(TopologyDetails topology, Cluster cluster) {
        try {
            place(topology, cluster);
            refusals.remove(topology.getId());
        } catch (Throwable e) {
            String status = REFUSED + cause(e);
            cluster.setStatus(topology, status);
            if (!status.equals(refusals.put(topology.getId(), status))) {
                LOG.error("{}: {}", topology.getName(), status, e instanceof IllegalArgumentException ? null : e);
            }
        }
    }
}
