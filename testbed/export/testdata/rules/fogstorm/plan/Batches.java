package fogstorm.plan;

import static fogstorm.plan.Rules.want;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.testing.FixedBatchSpout;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.Utils;

/** A plan may place a Trident topology, and may change nothing else of it. */
final class Batches {
    private static final String SPOUT = "'$mastercoord-bg0': {'a': 1}, '$spoutcoord-spout-in': {'a': 1}, 'spout-in': {'a': 1}";

    private Batches() {
    }

    static void check() throws Exception {
        want("whole", outcome("'b-0': {'x': 1}}"), "unchanged");
        want("split", outcome("'b-0': {'x': 0.5, 'y': 0.5}}"), "refused");
        want("fewer tasks", outcome("'b-0': {'x': 1}}, 'instances': {'b-0': {'x': 2}}"), "refused");
        want("a standby", outcome("'b-0': {'x': 1}}, 'standby': {'b-0': ['y']}"), "refused");
    }

    @SuppressWarnings("unchecked") // The spout takes its tuples as an array of lists.
    private static String outcome(String rest) throws Exception {
        TridentTopology trident = new TridentTopology();
        trident.newStream("in", new FixedBatchSpout(new Fields("word"), 1)).groupBy(new Fields("word"))
            .persistentAggregate(new MemoryMapState.Factory(), new Count(), new Fields("count")).parallelismHint(4);
        StormTopology topology = trident.build();
        StormTopology before = topology.deepCopy();
        Path file = Files.createTempFile("plan", ".json");
        file.toFile().deleteOnExit();
        Files.writeString(file, ("{'shares': {" + SPOUT + ", " + rest + "}").replace('\'', '"'));
        Map<String, Object> conf = new HashMap<>(Utils.readDefaultConfig());
        conf.put(PlanFile.SETTING, file.toString());
        try {
            new TopologyRewriter(Map.of()).submit("job", conf, topology);
        } catch (InvalidTopologyException e) {
            return e.get_msg().contains("would change the meaning of the direct grouping") ? "refused" : e.get_msg();
        }
        return topology.equals(before) ? "unchanged" : "changed";
    }
}
