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
    private static final int TASKS = 4;
    /** The shares of all but the bolt with the state. Trident puts another before that, which sums each batch's words. */
    private static final String OTHERS =
        "'$mastercoord-bg0': {'a': 1}, '$spoutcoord-spout-in': {'a': 1}, 'spout-in': {'a': 1}, 'SUMS': {'a': 1}";

    private Batches() {
    }

    static void check() throws Exception {
        want("whole", outcome("'STATE': {'x': 1}}"), "unchanged");
        want("split", outcome("'STATE': {'x': 0.5, 'y': 0.5}}"), "refused");
        want("fewer tasks", outcome("'STATE': {'x': 1}}, 'instances': {'STATE': {'x': 2}}"), "refused");
        want("a standby", outcome("'STATE': {'x': 1}}, 'standby': {'STATE': ['y']}"), "refused");
    }

    @SuppressWarnings("unchecked") // The spout takes its tuples as an array of lists.
    private static String outcome(String rest) throws Exception {
        TridentTopology trident = new TridentTopology();
        trident.newStream("in", new FixedBatchSpout(new Fields("word"), 1)).groupBy(new Fields("word"))
            .persistentAggregate(new MemoryMapState.Factory(), new Count(), new Fields("count")).parallelismHint(TASKS);
        StormTopology topology = trident.build();
        StormTopology before = topology.deepCopy();
        Path file = Files.createTempFile("plan", ".json");
        file.toFile().deleteOnExit();
        boolean first = topology.get_bolts().get("b-0").get_common().get_parallelism_hint() == TASKS;
        String plan = ("{'shares': {" + OTHERS + ", " + rest + "}").replace('\'', '"');
        Files.writeString(file, plan.replace("STATE", first ? "b-0" : "b-1").replace("SUMS", first ? "b-1" : "b-0"));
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
