package fogstorm.plan;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.storm.Config;
import org.apache.storm.daemon.GrouperFactory;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.ServerUtils;
import org.apache.storm.utils.Utils;

/** A topology that the validator has fitted to a plan, as its workers see it. Plans have single quotes. */
final class Job {
    static final int TUPLES = 4000;

    final Map<String, Object> conf = new HashMap<>(Utils.readDefaultConfig());
    final StormTopology topology;
    final WorkerTopologyContext context;
    /** The id of each task by its name, such as "work@a#2" for the second instance of work on a. The first has no number. */
    final Map<String, Integer> tasks = new TreeMap<>();

    private final Path file = Files.createTempFile("plan", ".json");
    private final Map<Integer, String> names = new HashMap<>();
    private final Map<String, CustomStreamGrouping> groupings = new HashMap<>();

    Job(TopologyBuilder builder, Map<String, Object> settings, String plan) throws Exception {
        file.toFile().deleteOnExit();
        conf.putAll(settings);
        conf.putAll(Map.of(PlanFile.SETTING, file.toString(), Config.STORM_ID, UUID.randomUUID().toString()));
        Files.writeString(file, plan.replace('\'', '"'));
        topology = builder.createTopology();
        new TopologyRewriter(Map.of()).submit("job", conf, topology);

        StormTopology system = StormCommon.systemTopology(conf, topology);
        Map<Integer, String> components = new HashMap<>();
        Map<String, List<Integer>> sorted = new HashMap<>();
        Map<String, Map<String, Fields>> fields = new HashMap<>();
        StormCommon.allComponents(system).forEach((id, component) -> StormCommon.getComponentCommon(component).get_streams().forEach(
            (stream, info) -> fields.computeIfAbsent(id, key -> new HashMap<>()).put(stream, new Fields(info.get_output_fields()))));
        new TreeMap<>(ServerUtils.getComponentParallelism(conf, system)).forEach((id, count) -> {
            Map<String, Integer> seen = new HashMap<>();
            for (int i = 0; i < count && Layout.of(conf).devices().containsKey(id); i++) {
                String name = id + "@" + Layout.of(conf).device(id, i);
                int number = seen.merge(name, 1, Integer::sum);
                int task = components.size() + 1;
                components.put(task, id);
                sorted.computeIfAbsent(id, key -> new ArrayList<>()).add(task);
                names.put(task, number == 1 ? name : name + "#" + number);
                tasks.put(names.get(task), task);
            }
        });
        context = new WorkerTopologyContext(system, conf, components, sorted, fields, "id", null, null, 0, List.of(), Map.of(), Map.of());
    }

    void replace(String plan) throws Exception {
        Files.writeString(file, plan.replace('\'', '"'));
        PlanFile.of(conf); // which reads it at once
    }

    /** Returns the task of a bolt to which a sender's grouping, as Storm makes it, sends a word. */
    String send(String sender, String bolt, String word) {
        GlobalStreamId stream = new GlobalStreamId(context.getComponentId(tasks.get(sender)), "default");
        CustomStreamGrouping grouping = groupings.computeIfAbsent(sender + bolt, key -> GrouperFactory.mkGrouper(context,
            stream.get_componentId(), "default", context.getComponentOutputFields(stream), context.getSources(bolt).get(stream),
            context.getComponentTasks(bolt), conf));
        return names.get(grouping.chooseTasks(tasks.get(sender), List.of(word, 1)).get(0));
    }

    /** Returns the task that each of many words goes to. */
    List<String> sendMany(String sender, String bolt) {
        List<String> chosen = new ArrayList<>();
        for (int word = 0; word < TUPLES; word++) {
            chosen.add(send(sender, bolt, "word-" + word));
        }
        return chosen;
    }

    List<String> names(List<Integer> ids) {
        return ids.stream().map(names::get).toList();
    }
}
