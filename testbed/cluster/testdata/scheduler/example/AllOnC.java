package example;

import java.util.Map;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;

/** Puts everything on the device c. */
public final class AllOnC implements IScheduler {
    @Override
    public void prepare(Map<String, Object> conf, StormMetricsRegistry metrics) {
    }

    @Override
    public void schedule(Topologies topologies, Cluster cluster) {
        for (TopologyDetails topology : cluster.needsSchedulingTopologies()) {
            for (SupervisorDetails supervisor : cluster.getSupervisors().values()) {
                if (((Map<?, ?>) supervisor.getSchedulerMeta()).get("fogstorm.device").equals("c")) {
                    cluster.assign(cluster.getAvailableSlots(supervisor).get(0), topology.getId(), cluster.getUnassignedExecutors(topology));
                }
            }
        }
    }

    @Override
    public Map<String, Map<String, Double>> config() {
        return Map.of();
    }
}
