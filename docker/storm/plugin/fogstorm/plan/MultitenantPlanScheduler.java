package fogstorm.plan;

import java.util.Map;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.multitenant.MultitenantScheduler;

/**
 * The {@link PlanScheduler} for a cluster that had the MultitenantScheduler. Nimbus reports each owner's isolated nodes
 * only if its scheduler is of that class. It is Java 8; see {@link Support}.
 */
public final class MultitenantPlanScheduler extends MultitenantScheduler {
    private final PlanScheduler plans = new PlanScheduler();

    @Override
    public void prepare(Map<String, Object> conf, StormMetricsRegistry metrics) {
        PlanScheduler.restoreSchedulerName(MultitenantScheduler.class, conf);
        super.prepare(conf, metrics);
    }

    @Override
    public void schedule(Topologies topologies, Cluster cluster) {
        plans.schedule(topologies, cluster, super::schedule);
    }
}
