package fogstorm.plan;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import org.apache.storm.task.WorkerTopologyContext;

/** The tasks of an operator that a grouping chooses from, and their shares in the worker's view. */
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

    private final View view;

    Instances(WorkerTopologyContext context, List<Integer> targets) {
        tasks = targets.stream().sorted().collect(Collectors.toList());
        operator = context.getComponentId(tasks.get(0));
        devices = Layout.of(context.getConf()).devices().get(operator);
        view = View.of(context.getConf());
    }

    /** Reports whether the view has changed. A plan that gives no instance a share is passed over. */
    boolean follow() {
        View.State now = view.state();
        if (state == now) {
            return false;
        }
        state = now;
        double[] next = split(device -> now.plan.shares(operator).getOrDefault(device, 0.0));
        if (next != null) {
            planned = next;
            shares = split(device -> now.share(operator, device));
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
