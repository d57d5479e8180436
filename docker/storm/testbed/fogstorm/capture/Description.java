package fogstorm.capture;

import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.storm.Config;
import org.apache.storm.Thrift;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.ObjectReader;
import org.apache.storm.utils.Utils;

/** Describes a submission as the JSON of the driver's jar.Submission. */
final class Description {
    private Description() {
    }

    static Map<String, Object> of(String name, String json, StormTopology topology)
        throws InvalidTopologyException, ReflectiveOperationException {
        Map<String, Object> conf = new TreeMap<>(Utils.parseJson(json));
        // StormSubmitter makes these up for each submission.
        conf.remove(Config.STORM_ZOOKEEPER_TOPOLOGY_AUTH_PAYLOAD);
        conf.remove(Config.STORM_ZOOKEEPER_TOPOLOGY_AUTH_SCHEME);
        StormCommon.systemTopology(Utils.merge(Utils.readStormConfig(), conf), topology); // which throws as Nimbus would

        List<Object> components = new ArrayList<>();
        for (Map.Entry<String, Object> entry : new TreeMap<>(StormCommon.allComponents(topology)).entrySet()) {
            String id = entry.getKey();
            if (isUsers(id)) {
                boolean spout = topology.get_spouts().containsKey(id);
                Map<String, Object> component = wiring(entry.getValue(), conf);
                Code code = Code.of(codeOf(topology, id));
                component.putAll(Map.of("name", id, "spout", spout, "class", code.className(), "state", code.state()));
                component.put("closing", Closing.of(code.own(), Utils.merge(conf, StormCommon.componentConf(entry.getValue()))));
                components.add(component);
            }
        }
        return Map.of("name", name, "components", components, "conf", conf,
            "thrift", Base64.getEncoder().encodeToString(Utils.thriftSerialize(topology)));
    }

    private static ComponentObject codeOf(StormTopology topology, String id) {
        return topology.get_spouts().containsKey(id) ? topology.get_spouts().get(id).get_spout_object()
            : topology.get_bolts().get(id).get_bolt_object();
    }

    private static Map<String, Object> wiring(Object component, Map<String, Object> topologyConf) throws InvalidTopologyException {
        ComponentCommon common = StormCommon.getComponentCommon(component);
        Map<String, Object> own = StormCommon.componentConf(component);
        Map<String, Object> conf = Utils.merge(topologyConf, own);
        // Nimbus starts no more executors than tasks.
        int hint = Thrift.getParallelismHint(common);
        int tasks = Math.min(ObjectReader.getInt(conf.get(Config.TOPOLOGY_TASKS), hint),
            ObjectReader.getInt(conf.get(Config.TOPOLOGY_MAX_TASK_PARALLELISM), Integer.MAX_VALUE));

        Map<String, Object> streams = new TreeMap<>();
        common.get_streams().forEach((stream, info) -> {
            if (isUsers(stream)) {
                streams.put(stream, info.get_output_fields());
            }
        });
        List<Map<String, Object>> inputs = common.get_inputs().keySet().stream()
            .filter(input -> isUsers(input.get_componentId()) && isUsers(input.get_streamId()))
            .sorted(Comparator.comparing(GlobalStreamId::get_componentId).thenComparing(GlobalStreamId::get_streamId))
            .map(input -> edge(input, common.get_inputs().get(input))).toList();
        return new HashMap<>(Map.of("parallelism", Math.max(1, Math.min(hint, tasks)), "tasks", tasks > hint ? tasks : 0,
            "streams", streams, "inputs", inputs,
            "capped", own.get(Config.TOPOLOGY_MAX_TASK_PARALLELISM) != null, "ticks", own.get(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS) != null));
    }

    private static Map<String, Object> edge(GlobalStreamId input, Grouping grouping) {
        String kind = switch (grouping.getSetField()) {
            case SHUFFLE -> "shuffle";
            case LOCAL_OR_SHUFFLE -> "local-or-shuffle";
            case NONE -> "none";
            case FIELDS -> grouping.get_fields().isEmpty() ? "global" : "fields";
            case ALL -> "all";
            case DIRECT -> "direct";
            case CUSTOM_OBJECT, CUSTOM_SERIALIZED -> "custom";
        };
        Map<String, Object> edge = new HashMap<>(Map.of("from", input.get_componentId(), "stream", input.get_streamId(), "grouping", kind));
        if (kind.equals("fields")) {
            edge.put("fields", grouping.get_fields());
        }
        return edge;
    }

    /** Tells the user's components and streams from Storm's own. Those that drive Trident's batches count as the user's. */
    private static boolean isUsers(String id) {
        return !id.startsWith("__") && !id.startsWith("$") || Trident.has(id);
    }
}
