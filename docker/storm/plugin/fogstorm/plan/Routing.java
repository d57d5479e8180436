package fogstorm.plan;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.StreamInfo;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.utils.Utils;

/** Decides how tuples reach an operator whose instances the plan lays out. */
final class Routing {
    /** The topology setting that lists streams whose groupings are fit for any number of instances. */
    private static final String BROADCAST = "fogstorm.plan.broadcast";

    private final Map<String, ComponentCommon> components;
    private final List<?> broadcast;

    Routing(Map<String, ComponentCommon> components, Map<String, Object> topologyConf) {
        this.components = components;
        broadcast = Json.list(topologyConf.get(BROADCAST), BROADCAST);
    }

    /** Reports whether a component or a stream is one of Storm's or Trident's own. */
    static boolean isSystem(String name) {
        return name.startsWith("__") || name.startsWith("$");
    }

    /** Names an edge for a message. */
    static String describe(String operator, GlobalStreamId input, Grouping grouping) {
        String kind = grouping.getSetField().getFieldName().replace('_', '-');
        if (grouping.is_set_fields() && grouping.get_fields().isEmpty()) {
            kind = "global";
        } else if (grouping.is_set_custom_object() || grouping.is_set_custom_serialized()) {
            kind = "custom";
        }
        return "the " + kind + " grouping from " + input.get_componentId() + " to " + operator + " (stream " + input.get_streamId() + ")";
    }

    /**
     * Returns the grouping that follows the plan and keeps the meaning of the given one; that itself if it must stay.
     *
     * @param whole whether one device has all of the operator's share, and the others only stand by
     */
    Grouping following(String operator, boolean whole, GlobalStreamId input, Grouping grouping) {
        if (isShuffle(grouping)) {
            return custom(new WeightedGrouping());
        }
        if (grouping.is_set_fields() && !grouping.get_fields().isEmpty()) {
            // Storm checks this for a fields grouping, but cannot for the one that replaces it.
            ComponentCommon sender = components.get(input.get_componentId());
            StreamInfo stream = sender == null ? null : sender.get_streams().get(input.get_streamId());
            if (stream != null && !stream.get_output_fields().containsAll(grouping.get_fields())) {
                throw new IllegalArgumentException(describe(operator, input, grouping) + " needs " + grouping.get_fields()
                    + ", but the stream has " + stream.get_output_fields());
            }
            return custom(new KeyedGrouping(grouping.get_fields()));
        }
        if (grouping.is_set_fields() && whole) {
            return custom(new KeyedGrouping(List.of()));
        }
        if (suitsAny(input)) {
            return grouping;
        }
        throw new IllegalArgumentException((whole ? "it keeps a standby of " : "it splits ") + operator
            + ", which would change the meaning of "
            + describe(operator, input, grouping) + "; put " + operator + " on one device");
    }

    /** Names an input of an operator whose meaning rests on the number of its tasks, if it has one. */
    Optional<String> needsItsTasks(String operator) {
        return components.get(operator).get_inputs().entrySet().stream()
            .filter(input -> !isShuffle(input.getValue()) && !input.getValue().is_set_fields() && !suitsAny(input.getKey()))
            .map(input -> describe(operator, input.getKey(), input.getValue())).sorted().findFirst();
    }

    private static boolean isShuffle(Grouping grouping) {
        return grouping.is_set_shuffle() || grouping.is_set_none() || grouping.is_set_local_or_shuffle();
    }

    /** Trident's streams do not: its spouts share out their partitions, and its bolts their state, by the number of their tasks. */
    private boolean suitsAny(GlobalStreamId input) {
        String stream = input.get_streamId();
        boolean ofTrident = stream.startsWith("$coord-") || stream.equals("$batch");
        return isSystem(stream) && !ofTrident || broadcast.contains(stream);
    }

    private static Grouping custom(CustomStreamGrouping grouping) {
        return Grouping.custom_serialized(Utils.javaSerialize(grouping));
    }
}
