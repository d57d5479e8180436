package fogstorm.plan;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import org.apache.storm.task.WorkerTopologyContext;

/** The tasks of an operator that a grouping chooses from, and their shares of the sender's tuples in the worker's view. */
final class Instances {
    final String operator;
    final List<Integer> tasks;
    /** The device of each task. */
    final List<String> devices;
    /** The share of each task under the plan in force. They sum to 1. */
    double[] planned;
    /** The share of each task after the shares of silent devices have moved. */
    double[] shares;
    View.State state;

    private final WorkerTopologyContext context;
    private final boolean routed;
    private final View view;

    /** Unless they are routed, every sender follows the operator's shares, whatever its route. */
    Instances(WorkerTopologyContext context, List<Integer> targets, boolean routed) {
        this.routed = routed;
        this.context = context;
        tasks = targets.stream().sorted().collect(Collectors.toList());
        operator = context.getComponentId(tasks.get(0));
        devices = Layout.of(context.getConf()).devices().get(operator);
        view = View.of(context.getConf());
    }

    /**
     * Reports whether the view has changed. A plan that gives no instance a share is passed over. A grouping serves one executor,
     * whose tasks are on one device, so any of them may be given as the sender.
     */
    boolean follow(int senderTask) {
        View.State now = view.state();
        if (state == now) {
            return false;
        }
        state = now;
        String sender = routed ? Layout.of(context.getConf()).device(context, senderTask) : null;
        Map<String, Double> row = now.plan.route(operator, sender);
        double[] next = split(device -> row.getOrDefault(device, 0.0));
        if (next != null) {
            planned = next;
            shares = split(device -> now.share(operator, sender, device));
        } else if (planned == null) {
            throw new IllegalStateException("the plan gives no instance of " + operator + " a share");
        }
        return true;
    }

    /** Splits each device's share evenly over its tasks. Returns null if none has any. */
    private double[] split(ToDoubleFunction<String> share) {
        double[] weights = devices.stream().mapToDouble(device -> share.applyAsDouble(device) / Collections.frequency(devices, device))
            .toArray();
        double total = Arrays.stream(weights).sum();
        return total > 0 ? Arrays.stream(weights).map(weight -> weight / total).toArray() : null;
    }
}
