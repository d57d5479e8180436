package fogstorm.operator;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import net.minidev.json.JSONValue;

/** The quality check that looks for missing values. */
final class Completeness {
    private Completeness() {
    }

    /** Reports whether the reading is a JSON object with a value in every field. */
    static boolean holds(byte[] reading) {
        return JSONValue.parse(new String(reading, StandardCharsets.UTF_8)) instanceof Map<?, ?> fields
            && !fields.isEmpty() && !fields.containsValue(null);
    }
}
