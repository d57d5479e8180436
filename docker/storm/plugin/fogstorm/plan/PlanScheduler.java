package fogstorm.plan;

import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.DefaultScheduler;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/**
 * Puts one instance of each operator on every host that the topology's plan lists for it, in one
 * worker a host. A topology without a plan goes to Storm's stock scheduler.
 */
public class PlanScheduler implements IScheduler {
    /** Starts the scheduling status of a topology that cannot be placed. */
    protected static final String REFUSED = "Refused: ";

    @Override
    public void prepare(Map<String, Object> conf, StormMetricsRegistry metrics) {
    }

    @Override
    public Map<String, Map<String, Double>> config() {
        return Map.of();
    }

    @Override
    public final void schedule(Topologies topologies, Cluster cluster) {
        for (TopologyDetails topology : cluster.needsSchedulingTopologies()) {
            try {
                place(topology, cluster);
            } catch (IOException | RuntimeException e) {
                // An exception that left this method would end Nimbus.
                cluster.setStatus(topology, REFUSED + (e instanceof IllegalArgumentException ? e.getMessage() : e));
            }
        }
    }

    /** Places one topology that needs scheduling. */
    protected void place(TopologyDetails topology, Cluster cluster) throws IOException {
        if (topology.getConf().get(PlanFile.SETTING) == null) {
            handOver(new DefaultScheduler(), topology, cluster);
        } else if (!cluster.getUnassignedExecutors(topology).isEmpty()) {
            pin(Plan.parse(Files.readString(PlanFile.path(topology.getConf()))), topology, cluster);
        }
    }

    /** Lets another scheduler place this topology, and no other. */
    protected static void handOver(IScheduler scheduler, TopologyDetails topology, Cluster cluster) {
        // Storm's schedulers take whatever the cluster says needs scheduling.
        Cluster view = new Cluster(cluster) {
            @Override
            public boolean needsScheduling(TopologyDetails other) {
                return other.getId().equals(topology.getId()) && super.needsScheduling(other);
            }

            @Override
            public boolean needsSchedulingRas(TopologyDetails other) {
                return other.getId().equals(topology.getId()) && super.needsSchedulingRas(other);
            }
        };
        scheduler.schedule(view.getTopologies(), view);
        cluster.updateFrom(view);
    }

    /** Assigns the executors that have no slot: all of them, or none if the plan cannot be met. */
    private static void pin(Plan plan, TopologyDetails topology, Cluster cluster) {
        Map<String, List<ExecutorDetails>> byHost = new HashMap<>();
        topology.getComponentToExecutors().forEach((operator, executors) -> {
            Set<String> hosts = plan.shares(operator).keySet();
            if (hosts.size() != executors.size()) {
                throw new IllegalArgumentException("the plan puts " + operator + " on " + hosts.size()
                    + " hosts, but it has " + executors.size() + " executors");
            }
            Iterator<String> host = hosts.iterator();
            executors.stream().sorted(Comparator.comparingInt(ExecutorDetails::getStartTask))
                .forEach(executor -> byHost.computeIfAbsent(host.next(), h -> new ArrayList<>()).add(executor));
        });

        Map<WorkerSlot, List<ExecutorDetails>> bySlot = new HashMap<>();
        byHost.forEach((host, executors) -> {
            executors.retainAll(cluster.getUnassignedExecutors(topology));
            if (!executors.isEmpty()) {
                bySlot.put(freeSlot(cluster, host), executors);
            }
        });
        bySlot.forEach((slot, executors) -> cluster.assign(slot, topology.getId(), executors));
        cluster.setStatus(topology, "Placed as planned");
    }

    private static WorkerSlot freeSlot(Cluster cluster, String host) {
        return cluster.getSupervisorsByHost(host).stream()
            .flatMap(supervisor -> cluster.getAvailableSlots(supervisor).stream())
            .findFirst()
            .orElseThrow(() -> new IllegalArgumentException("no supervisor on " + host + " has a free slot"));
    }
}
