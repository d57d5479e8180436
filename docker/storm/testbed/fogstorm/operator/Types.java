package fogstorm.operator;

import fogstorm.task.Item;
import fogstorm.task.Settings;
import java.nio.charset.StandardCharsets;
import java.util.Date;
import java.util.Map;

/** Gives the fields of a replaced operator the Java types that the user's bolts expect. */
final class Types {
    /** The name of each field's type. */
    private final Map<?, ?> types;

    Types(Settings settings) {
        types = settings.map("types");
    }

    private String typeOf(String field) {
        return types.get(field) instanceof String type ? type : "";
    }

    Object fromItem(String field, Item item) {
        if (typeOf(field).equals("json")) {
            return new String(item.body(), StandardCharsets.UTF_8).trim();
        }
        Object value = item.values().get(field);
        return convert(field, value instanceof Integer small ? (Object) small.longValue() : value);
    }

    /** Where a number is wanted, anything else stands for its hash. A date is the present time. */
    Object convert(String field, Object value) {
        if (value == null) {
            return null;
        }
        Number number = value instanceof Number n ? n : value.hashCode();
        return switch (typeOf(field)) {
            case "string", "json" -> value.toString();
            case "bytes" -> value instanceof byte[] ? value : value.toString().getBytes(StandardCharsets.UTF_8);
            case "boolean" -> value instanceof Boolean ? value : number.doubleValue() != 0;
            case "int" -> (Object) number.intValue();
            case "long" -> (Object) number.longValue();
            case "float" -> (Object) number.floatValue();
            case "double" -> (Object) number.doubleValue();
            case "date" -> value instanceof Date ? value : new Date();
            default -> value;
        };
    }
}
