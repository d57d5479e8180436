package fogstorm.plan;

import java.util.List;
import java.util.Random;
import org.apache.storm.generated.GlobalStreamId;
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

    private transient Instances instances;
    private transient double[] credit;
    private transient Random random;

    @Override
    public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
        instances = new Instances(context, targets, true);
    }

    @Override
    public synchronized List<Integer> chooseTasks(int sender, List<Object> values) {
        if (random == null) {
            random = new Random(0x9E3779B97F4A7C15L * (31L * sender + instances.operator.hashCode()));
        }
        if (instances.follow(sender)) {
            credit = new double[instances.tasks.size()];
        }
        double owed = 0;
        for (int i = 0; i < credit.length; i++) {
            credit[i] += instances.shares[i];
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
        return List.of(instances.tasks.get(chosen));
    }
}
