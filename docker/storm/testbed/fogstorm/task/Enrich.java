package fogstorm.task;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Emits each item of its first input with the latest of each other input that has its key. */
final class Enrich implements Task {
    private final List<String> inputs;
    /** How old another input's item may be; zero is any age. */
    private final long oldestNanos;
    /** The latest item of each key, for each input in the order of the inputs. */
    private final Map<String, Item[]> latest = new HashMap<>();

    Enrich(Settings settings) {
        inputs = settings.texts("inputs");
        oldestNanos = settings.whole("window_ns");
    }

    @Override
    public List<Item> take(String input, String key, Item item) {
        Item[] items = latest.computeIfAbsent(key, k -> new Item[inputs.size()]);
        int from = inputs.indexOf(input);
        if (from > 0) {
            if (items[from] == null || items[from].time <= item.time) {
                items[from] = item;
            }
            return List.of();
        }
        items[0] = item;
        return List.of(Join.combine(inputs, Arrays.stream(items)
            .map(other -> other != null && oldestNanos > 0 && other.time < item.time - oldestNanos ? null : other)
            .toList()));
    }
}
