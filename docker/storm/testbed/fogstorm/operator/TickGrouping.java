package fogstorm.operator;

import fogstorm.plan.View;
import java.util.List;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;

/** Sends a tick to each task of an operator with a route that its sender can send tuples to. */
public final class TickGrouping implements CustomStreamGrouping {
    private static final long serialVersionUID = 1;

    private transient WorkerTopologyContext context;
    private transient View view;
    private transient String operator;

    @Override
    public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
        this.context = context;
        view = View.of(context.getConf());
        operator = context.getComponentId(targets.get(0));
    }

    @Override
    public List<Integer> chooseTasks(int sender, List<Object> values) {
        return view.receivers(context, sender, operator);
    }
}
