package fogstorm.task;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.storm.tuple.Tuple;

/** Gives the count, and each value's mean, least and greatest, for each key and window. */
final class Aggregate implements Task {
    private final List<String> keyFields;
    private final List<String> fields;
    private final long windowTuples;
    private final long windowNanos;
    /** The open windows, by the time at which they end and by key. Counted windows never end by time. */
    private final TreeMap<Long, Map<String, Window>> open = new TreeMap<>();
    private final List<Tuple> released = new ArrayList<>();

    Aggregate(Settings settings) {
        keyFields = settings.texts("key");
        fields = settings.texts("fields");
        windowTuples = settings.whole("window_tuples");
        windowNanos = settings.whole("window_ns");
    }

    @Override
    public List<Item> take(String input, String key, Item item) {
        long end = windowNanos == 0 ? Long.MAX_VALUE : (Math.floorDiv(item.time, windowNanos) + 1) * windowNanos;
        Map<String, Window> windows = open.computeIfAbsent(end, e -> new TreeMap<>());
        Window window = windows.computeIfAbsent(key, k -> new Window());
        window.add(item);
        if (window.count != windowTuples) {
            return List.of();
        }
        windows.remove(key);
        released.addAll(window.anchors);
        return List.of(item.derive(item.fate, item.reading, item.time, 1, window.values()).anchor(window.anchors));
    }

    @Override
    public List<Item> close(long time) {
        List<Item> results = new ArrayList<>();
        SortedMap<Long, Map<String, Window>> ended = open.headMap(time, true);
        ended.forEach((end, windows) -> windows.forEach((key, window) -> {
            SortedMap<String, Object> values = window.values();
            values.put("end_ms", end / 1e6);
            // A result counts as a reading of its own, due just within its window.
            results.add(window.last.derive(31 * end + key.hashCode(), -end, end - 1, 1, values).anchor(window.anchors));
            released.addAll(window.anchors);
        }));
        ended.clear();
        return results;
    }

    @Override
    public List<Tuple> release(List<Tuple> taken) {
        List<Tuple> tuples = List.copyOf(released);
        released.clear();
        return tuples;
    }

    private final class Window {
        private final Map<String, Sum> sums = new HashMap<>();
        private final List<Tuple> anchors = new ArrayList<>();
        private long count;
        private Item last;

        void add(Item item) {
            count++;
            last = item;
            anchors.addAll(item.anchors());
            for (String field : fields) {
                if (item.values().containsKey(field)) {
                    sums.computeIfAbsent(field, f -> new Sum()).add(item.number(field));
                }
            }
        }

        SortedMap<String, Object> values() {
            SortedMap<String, Object> values = last.copyOfValues();
            values.keySet().retainAll(keyFields);
            values.put("count", count);
            sums.forEach((field, sum) -> {
                values.put(field, sum.count == 0 ? null : sum.total.doubleValue() / sum.count);
                values.put(field + "_min", sum.count == 0 ? null : sum.min);
                values.put(field + "_max", sum.count == 0 ? null : sum.max);
            });
            return values;
        }
    }

    private static final class Sum {
        /** The sum is exact, so that the order of arrival does not show in the last digit. */
        private BigDecimal total = BigDecimal.ZERO;
        private long count;
        private double min = Double.POSITIVE_INFINITY;
        private double max = Double.NEGATIVE_INFINITY;

        void add(Double value) {
            if (value != null && Double.isFinite(value)) {
                total = total.add(BigDecimal.valueOf(value));
                count++;
                min = Math.min(min, value);
                max = Math.max(max, value);
            }
        }
    }
}
