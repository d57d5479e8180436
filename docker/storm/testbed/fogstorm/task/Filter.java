package fogstorm.task;

import java.util.List;
import java.util.SortedMap;

/** Drops an item with a value that is missing or out of range, or blanks only that value. */
final class Filter implements Task {
    private record Range(String field, double min, double max) {
        boolean rejects(Item item) {
            if (!item.values().containsKey(field)) { // a part of a split reading rightly lacks the other parts' fields
                return !(item.values().get(Item.TYPE) instanceof String own && item.values().containsKey(own));
            }
            Double value = item.number(field);
            return value == null || value < min || value > max;
        }
    }

    private final List<Range> where;
    private final boolean blank;

    Filter(Settings settings) {
        where = settings.objects("where").stream()
            .map(r -> new Range(r.text("field"), r.number("min", Double.NEGATIVE_INFINITY), r.number("max", Double.POSITIVE_INFINITY)))
            .toList();
        blank = settings.flag("blank");
    }

    @Override
    public List<Item> take(String input, String key, Item item) {
        for (Range range : where) {
            if (!range.rejects(item)) {
                continue;
            }
            if (!blank) {
                return List.of();
            }
            SortedMap<String, Object> values = item.copyOfValues();
            values.put(range.field(), null);
            item = item.with(values);
        }
        return List.of(item);
    }
}
