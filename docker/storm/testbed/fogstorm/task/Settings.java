package fogstorm.task;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import net.minidev.json.JSONValue;

/**
 * What the driver tells a component, as a JSON object. The driver leaves out what is zero, false or empty, so a key that
 * only one side has renamed would silently read as zero. An unknown key is therefore refused, whether it is sent or asked for.
 */
public final class Settings {
    private static final Set<String> OPERATOR = Set.of(
        "work_ns", "wait_ns", "memory", "uses", "source", "sensors", "checks", "check_ns", "outlets", "size", "foreign", "anchors",
        "types", "kind", "inputs", "selectivity", "seed", "key", "key_field", "fields", "window_tuples", "window_ns", "split", "where",
        "blank", "enrich");
    private static final Set<String> MEASURING =
        Set.of("sink", "result", "keep", "deliver", "foreign", "since", "published", "find_time", "keys", "follow", "gathers", "rates");
    private static final Set<String> CHECKS = Set.of("checks", "ranges", "max_age_ns", "sensor");
    private static final Set<String> RANGE = Set.of("field", "min", "max");
    /** The keys of the objects in each list of objects. */
    private static final Map<String, Set<String>> LISTS =
        Map.of("outlets", Set.of("stream", "share", "before"), "where", RANGE, "ranges", RANGE);

    private final Map<?, ?> json;
    private final Set<String> known;

    private Settings(Object json, Set<String> known) {
        this.json = (Map<?, ?>) json;
        this.known = known;
        for (Object key : this.json.keySet()) {
            requireKnown(key);
            if (LISTS.containsKey(key)) {
                objects((String) key);
            }
        }
    }

    /** Reads the settings of a SensorSpout, an Operator or a Substitute. */
    public static Settings ofOperator(String json) {
        return new Settings(JSONValue.parse(json), OPERATOR);
    }

    /** Reads the settings of a MeasuredSpout or a MeasuredBolt. */
    public static Settings ofMeasuring(String json) {
        return new Settings(JSONValue.parse(json), MEASURING);
    }

    /** Reads the settings of the quality checks. */
    public static Settings ofChecks(String json) {
        return new Settings(JSONValue.parse(json), CHECKS);
    }

    public long whole(String name) {
        return get(name) instanceof Number number ? number.longValue() : 0;
    }

    public double number(String name, double otherwise) {
        return get(name) instanceof Number number ? number.doubleValue() : otherwise;
    }

    public boolean flag(String name) {
        return Boolean.TRUE.equals(get(name));
    }

    public String text(String name) {
        return get(name) instanceof String text ? text : "";
    }

    public List<String> texts(String name) {
        return list(name).stream().map(String.class::cast).toList();
    }

    /** Returns an object whose keys are the user's own names. */
    public Map<?, ?> map(String name) {
        return get(name) instanceof Map<?, ?> map ? map : Map.of();
    }

    public List<Settings> objects(String name) {
        return list(name).stream().map(object -> new Settings(object, LISTS.get(name))).toList();
    }

    private List<?> list(String name) {
        return get(name) instanceof List<?> list ? list : List.of();
    }

    private Object get(String name) {
        requireKnown(name);
        return json.get(name);
    }

    private void requireKnown(Object key) {
        if (!known.contains(key)) {
            throw new IllegalArgumentException("unknown setting \"" + key + "\"; the known ones are " + new TreeSet<>(known));
        }
    }
}
