package fogstorm.plan;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.storm.Config;
import org.apache.storm.daemon.Acker;
import org.apache.storm.generated.Bolt;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.utils.Utils;

/**
 * Says which of a topology's executors must be able to connect to each other. Storm's own transport connects a worker to all
 * tasks of each successor, and to all ackers. Under routes or ackers, ours connects only to those that it sends to.
 */
final class Talk {
    private final Plan plan;
    private final TopologyDetails topology;
    private final Function<ExecutorDetails, String> homes;
    private final boolean sparse;
    /** For the home of some ackers, the executors that can be in the tuple trees that those track. */
    private final Map<String, Set<ExecutorDetails>> trees = new HashMap<>();

    Talk(Plan plan, TopologyDetails topology, Function<ExecutorDetails, String> homes) {
        this.plan = plan;
        this.topology = topology;
        this.homes = homes;
        sparse = String.valueOf(topology.getConf().get(Config.STORM_MESSAGING_TRANSPORT)).startsWith("fogstorm.");
    }

    boolean between(ExecutorDetails a, ExecutorDetails b) {
        return needs(a, b) || needs(b, a);
    }

    private boolean needs(ExecutorDetails a, ExecutorDetails b) {
        if (sparse && !plan.ackers().isEmpty() && component(a).equals(Acker.ACKER_COMPONENT_ID)) {
            return trees.computeIfAbsent(homes.apply(a), this::tracked).contains(b);
        }
        return Utils.isSystemId(component(a)) || sends(a, b);
    }

    private boolean sends(ExecutorDetails from, ExecutorDetails to) {
        Bolt bolt = topology.getTopology().get_bolts().get(component(to));
        return bolt != null && bolt.get_common().get_inputs().entrySet().stream()
            .filter(input -> input.getKey().get_componentId().equals(component(from))).map(Map.Entry::getValue)
            .anyMatch(grouping -> !sparse || !plan.hasRoute(component(to)) || grouping.is_set_all() || grouping.is_set_direct()
                || plan.receivers(component(to), homes.apply(from)).contains(homes.apply(to)));
    }

    /** Follows the routes from the spouts on a device, and from those without ackers of their own, such as that of checkpoints. */
    private Set<ExecutorDetails> tracked(String device) {
        Set<ExecutorDetails> found = new HashSet<>();
        for (ExecutorDetails executor : topology.getExecutors()) {
            String home = homes.apply(executor);
            if (topology.getTopology().get_spouts().containsKey(component(executor))
                && (home.equals(device) || !plan.ackers().contains(home) || Routing.isSystem(component(executor)))) {
                follow(executor, found);
            }
        }
        return found;
    }

    private void follow(ExecutorDetails from, Set<ExecutorDetails> found) {
        if (found.add(from)) {
            topology.getExecutors().stream().filter(to -> sends(from, to)).forEach(to -> follow(to, found));
        }
    }

    private String component(ExecutorDetails executor) {
        return topology.getComponentFromExecutor(executor);
    }
}
