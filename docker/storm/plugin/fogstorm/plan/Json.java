package fogstorm.plan;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.storm.Thrift;
import org.apache.storm.utils.Utils;

/**
 * Reads the optional parts of a plan file. What is left out is empty, or zero.
 * Storm's releases bundle different JSON libraries, so it calls those only through Storm.
 */
final class Json {
    private static final Pattern POSITION = Pattern.compile(".* at position (\\d{1,9})\\b.*", Pattern.DOTALL);

    private Json() {
    }

    /** Reads an object. Its messages quote no values: a submitter may name any file on Nimbus. */
    static Map<?, ?> parse(String text) {
        try {
            return object(Utils.parseJson(text), "it");
        } catch (RuntimeException e) {
            Matcher position = POSITION.matcher(String.valueOf(e.getMessage()));
            String where = position.matches() ? ", from about character " + (Integer.parseInt(position.group(1)) + 1) : "";
            throw new IllegalArgumentException("it is not JSON of the form {\"shares\": {operator: {device: share}}}" + where);
        }
    }

    static String text(Map<String, Object> object) {
        return Thrift.prepareComponentCommon(new HashMap<>(), new HashMap<>(), null, object).get_json_conf();
    }

    static Map<?, ?> object(Object json, String what) {
        if (json == null) {
            return Map.of();
        } else if (json instanceof Map) {
            return (Map<?, ?>) json;
        }
        throw new IllegalArgumentException(what + " is not an object");
    }

    static List<?> list(Object json, String what) {
        if (json == null) {
            return List.of();
        } else if (json instanceof List) {
            return (List<?>) json;
        }
        throw new IllegalArgumentException(what + " is not a list");
    }

    static List<String> names(Object json, String what) {
        return list(json, what).stream().map(String::valueOf).distinct().collect(Collectors.toList());
    }

    static double number(Object json, String what) {
        if (json == null) {
            return 0;
        } else if (json instanceof Number) {
            return ((Number) json).doubleValue();
        }
        throw new IllegalArgumentException(what + " is not a number");
    }
}
