package fogstorm.plan;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.utils.Utils;

/**
 * Sends all tuples of a key to one instance, and each instance its planned share of the keys.
 *
 * <p>A key goes by weighted rendezvous hashing: it draws an exponential time for each instance, at a
 * rate of its share in the sender's route, and the shortest wins. When shares change, that moves few keys. Nothing else but
 * the key's values counts, so all senders with the same route agree, also among a join's inputs. The keys that the plan
 * lists go to their device from every sender, and are dealt round its instances in order. In the first format they draw among those.
 *
 * <p>Only a key whose instance is silent goes on to a target. It has a rank from 0 to 1, and the targets'
 * parts lie end to end on that range. Without fields, all tuples have one key, as under a global grouping.
 */
public final class KeyedGrouping implements CustomStreamGrouping {
    private static final long serialVersionUID = 1;

    /** Listed keys are few, so their ranks are spaced evenly, and not drawn. */
    private static final class Listed {
        final int instance;
        final double rank;

        Listed(int instance, double rank) {
            this.instance = instance;
            this.rank = rank;
        }
    }

    private final String[] fields;
    private transient int[] positions;
    private transient Instances instances;
    private transient Map<String, Listed> listed;

    KeyedGrouping(List<String> fields) {
        this.fields = fields.toArray(String[]::new);
    }

    /** Returns the fields of a grouping's key, whether or not this class has taken its place. There are none if it has no key. */
    public static List<String> fieldsOf(Grouping grouping) {
        if (grouping.is_set_fields()) {
            return grouping.get_fields();
        }
        Object custom = grouping.is_set_custom_serialized() ? Utils.javaDeserialize(grouping.get_custom_serialized(), Object.class) : null;
        return custom instanceof KeyedGrouping ? List.of(((KeyedGrouping) custom).fields) : List.of();
    }

    @Override
    public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
        instances = new Instances(context, targets, fields.length > 0);
        positions = Arrays.stream(fields).mapToInt(context.getComponentOutputFields(stream)::fieldIndex).toArray();
    }

    @Override
    public synchronized List<Integer> chooseTasks(int sender, List<Object> values) {
        if (instances.follow(sender)) {
            listed = listed();
        }
        Object[] key = new Object[positions.length];
        Arrays.setAll(key, i -> values.get(positions[i]));
        Listed place = listed.isEmpty() ? null : listed.get(text(key));
        int chosen = place == null ? hashed(key, null) : place.instance;
        if (place != null && instances.state.plan.isFirstFormat()) {
            chosen = hashed(key, instances.devices.get(chosen));
        }
        Map<String, Double> targets = instances.state.targets(instances.operator, instances.devices.get(chosen));
        if (!targets.isEmpty()) {
            double rank = place == null ? draws(key).split().nextDouble() : place.rank;
            for (Map.Entry<String, Double> target : targets.entrySet()) {
                rank -= target.getValue();
                if (rank < Failover.EPSILON) {
                    chosen = hashed(key, target.getKey());
                    break;
                }
            }
        }
        return List.of(instances.tasks.get(chosen));
    }

    /** Returns the keys that the plan lists on a device that has an instance and a share. */
    private Map<String, Listed> listed() {
        Map<String, List<String>> byDevice = new HashMap<>();
        Map<String, Double> shares = instances.state.plan.shares(instances.operator);
        instances.state.plan.keys(instances.operator).forEach((key, device) -> {
            if (instances.devices.contains(String.valueOf(device)) && shares.getOrDefault(String.valueOf(device), 0.0) > 0) {
                byDevice.computeIfAbsent(device.toString(), d -> new ArrayList<>()).add(key.toString());
            }
        });
        Map<String, Listed> places = new HashMap<>();
        byDevice.forEach((device, keys) -> {
            Collections.sort(keys);
            int first = instances.devices.indexOf(device); // A layout has a device's instances side by side.
            int count = Collections.frequency(instances.devices, device);
            for (int i = 0; i < keys.size(); i++) {
                places.put(keys.get(i), new Listed(first + i % count, (i + 0.5) / keys.size()));
            }
        });
        return places;
    }

    private static String text(Object[] key) {
        StringJoiner text = new StringJoiner("|");
        for (Object value : key) {
            text.add(String.valueOf(value));
        }
        return text.toString();
    }

    private static SplittableRandom draws(Object[] key) {
        return new SplittableRandom(Arrays.deepHashCode(key)); // the hash of Storm's fields grouping
    }

    /** Chooses evenly among the instances on a device, or if that is null among all, by their planned shares. */
    private int hashed(Object[] key, String device) {
        SplittableRandom draws = draws(key);
        int chosen = 0;
        double shortest = Double.POSITIVE_INFINITY;
        for (int i = 0; i < instances.planned.length; i++) {
            double rate = device == null ? instances.planned[i] : device.equals(instances.devices.get(i)) ? 1 : 0;
            double draw = draws.nextDouble(); // Each instance draws, so that a key's times do not depend on the shares.
            double time = rate > 0 ? -Math.log(1 - draw) / rate : Double.POSITIVE_INFINITY;
            if (time < shortest) {
                chosen = i;
                shortest = time;
            }
        }
        // Storm's global grouping takes the first task.
        return key.length == 0 ? instances.devices.indexOf(instances.devices.get(chosen)) : chosen;
    }
}
