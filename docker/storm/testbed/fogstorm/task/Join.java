package fogstorm.task;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.storm.tuple.Tuple;

/** Puts the pieces of a reading together: its parts from one input, or what each of several made of it. */
final class Join implements Task {
    /** The items of one reading that have come so far, by their type if there is one input, and else by their input. */
    private record Pieces(long time, Map<Object, Item> items, List<Tuple> anchors) {
    }

    private final List<String> inputs;
    private final long waitNanos;
    private final Map<Long, Pieces> readings = new LinkedHashMap<>();
    private final List<Tuple> released = new ArrayList<>();

    Join(Settings settings) {
        inputs = settings.texts("inputs");
        waitNanos = settings.whole("window_ns");
    }

    @Override
    public List<Item> take(String input, String key, Item item) {
        giveUpBefore(item.time - waitNanos);
        Pieces pieces = readings.computeIfAbsent(item.reading, r -> new Pieces(item.time, new HashMap<>(), new ArrayList<>()));
        pieces.anchors().addAll(item.anchors());
        Map<Object, Item> items = pieces.items();
        boolean gathers = inputs.size() == 1;
        items.putIfAbsent(gathers ? item.values().get(Item.TYPE) : input, item);
        if (items.size() < (gathers ? item.parts : inputs.size())) {
            return List.of();
        }
        readings.remove(item.reading);
        released.addAll(pieces.anchors());
        if (gathers) {
            SortedMap<String, Object> values = new TreeMap<>();
            items.values().forEach(part -> values.putAll(part.values()));
            values.remove(Item.TYPE);
            return List.of(item.derive(item.reading, item.reading, item.time, 1, values).anchor(pieces.anchors()));
        }
        return List.of(combine(inputs, inputs.stream().map(items::get).toList()).anchor(pieces.anchors()));
    }

    /** Drops the readings that were due before a time, and still lack a piece. */
    private void giveUpBefore(long time) {
        for (Iterator<Pieces> oldest = readings.values().iterator(); oldest.hasNext();) {
            Pieces pieces = oldest.next();
            if (pieces.time() >= time) {
                return;
            }
            released.addAll(pieces.anchors());
            oldest.remove();
        }
    }

    @Override
    public List<Tuple> release(List<Tuple> taken) {
        List<Tuple> tuples = List.copyOf(released);
        released.clear();
        return tuples;
    }

    /** Returns the first item, with the fields of each other one that is not null as "input.field". */
    static Item combine(List<String> inputs, List<Item> items) {
        SortedMap<String, Object> values = items.get(0).copyOfValues();
        for (int i = 1; i < items.size(); i++) {
            String prefix = inputs.get(i) + ".";
            if (items.get(i) != null) {
                items.get(i).values().forEach((field, value) -> values.put(prefix + field, value));
            }
        }
        return items.get(0).with(values);
    }
}
