package fogstorm.plan;

import java.util.Map;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.resource.ResourceAwareScheduler;

/**
 * The {@link PlanScheduler} for a cluster that had the ResourceAwareScheduler. Nimbus reports the resources of topologies,
 * supervisors and owners only if its scheduler is of that class. It is Java 8; see {@link Support}.
 */
public final class ResourceAwarePlanScheduler extends ResourceAwareScheduler {
    private final PlanScheduler plans = new PlanScheduler();

    @Override
    public void prepare(Map<String, Object> conf, StormMetricsRegistry metrics) {
        PlanScheduler.restoreSchedulerName(ResourceAwareScheduler.class, conf);
        super.prepare(conf, metrics);
    }

    @Override
    public void schedule(Topologies topologies, Cluster cluster) {
        plans.schedule(topologies, cluster, super::schedule);
    }
}
