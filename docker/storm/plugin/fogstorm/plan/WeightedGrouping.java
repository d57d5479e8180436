package fogstorm.plan;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;

/**
 * Sends each instance of an operator its planned share of a sender's tuples.
 *
 * <p>Every tuple earns each instance its share as credit, and costs the chosen one 1, so counts stay
 * within a few tuples of the plan. The choice among those in credit is drawn from a fixed seed:
 * strict turns would make parallel branches send each reading to the same device in lockstep.
 */
public final class WeightedGrouping implements CustomStreamGrouping {
    private static final long serialVersionUID = 1;

    private transient WorkerTopologyContext context;
    private transient List<Integer> targets;
    private transient String operator;
    private transient PlanFile file;
    private transient Plan plan;
    private transient double[] shares;
    private transient double[] credit;
    private transient Random random;

    @Override
    public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
        this.context = context;
        this.targets = targets;
        operator = context.getComponentId(targets.get(0));
        file = PlanFile.of(context.getConf());
    }

    @Override
    public synchronized List<Integer> chooseTasks(int sender, List<Object> values) {
        if (random == null) {
            random = new Random(0x9E3779B97F4A7C15L * (31L * sender + operator.hashCode()));
        }
        if (plan != file.plan()) {
            adopt(file.plan());
        }
        double owed = 0;
        for (int i = 0; i < credit.length; i++) {
            credit[i] += shares[i];
            owed += Math.max(credit[i], 0);
        }
        double draw = random.nextDouble() * owed;
        int chosen = 0;
        for (int i = 0; i < credit.length && draw >= 0; i++) {
            if (credit[i] > 0) {
                chosen = i;
                draw -= credit[i];
            }
        }
        credit[chosen]--;
        return List.of(targets.get(chosen));
    }

    /** Takes each target's share from the host that Storm runs it on. */
    private void adopt(Plan next) {
        Map<Integer, NodeInfo> nodes = context.getTaskToNodePort().get();
        Map<String, String> hosts = context.getNodeToHost().get();
        double[] weights = targets.stream()
            .mapToDouble(task -> next.shares(operator).getOrDefault(hosts.get(nodes.get(task).get_node()), 0.0))
            .toArray();
        double total = Arrays.stream(weights).sum();
        if (total > 0) {
            shares = Arrays.stream(weights).map(weight -> weight / total).toArray();
            credit = new double[shares.length];
        } else if (shares == null) {
            throw new IllegalStateException("the plan gives no instance of " + operator + " a share");
        }
        plan = next;
    }
}
