package fogstorm.measure;

import fogstorm.task.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import net.minidev.json.JSONValue;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/**
 * Takes a sink's results, which leave the job at once or are delivered to a device. Those of our
 * own sinks are what they emit. A sink in a user's topology has one for each tuple that it handles.
 */
final class Results {
    private final TopologyContext context;
    private final Meter meter;
    private final boolean foreign;
    private final boolean kept;
    /** Null if results leave at once. */
    private final Delivery delivery;

    Results(Settings settings, TopologyContext context, Meter meter) {
        this.context = context;
        this.meter = meter;
        foreign = settings.flag("foreign");
        kept = settings.flag("keep");
        try {
            delivery = settings.text("deliver").isEmpty() ? null : new Delivery(settings.text("deliver"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void emitted(String stream, List<Object> values) {
        if (kept) {
            meter.keep(foreign ? json(context.getComponentOutputFields(context.getThisComponentId(), stream), values) : body(values));
        }
        if (!foreign) {
            leave(body(values));
        }
    }

    void handled(Tuple tuple) {
        if (foreign) {
            leave(delivery == null ? null : json(tuple.getFields(), tuple.getValues()));
        }
    }

    void close() {
        try {
            if (delivery != null) {
                delivery.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void leave(byte[] body) {
        if (delivery == null) {
            meter.mark(Wire.RESULT);
        } else {
            delivery.add(meter.traceDelivery(), body);
        }
    }

    private static byte[] body(List<Object> values) {
        return (byte[]) values.get(values.size() - 1);
    }

    private static byte[] json(Fields fields, List<Object> values) {
        Map<String, Object> named = new LinkedHashMap<>();
        for (int i = 0; i < Math.min(fields.size(), values.size()); i++) {
            Object value = values.get(i);
            boolean plain = value == null || value instanceof Boolean || value instanceof Number n && Double.isFinite(n.doubleValue());
            named.put(fields.get(i), plain ? value : value instanceof byte[] bytes ? new String(bytes, StandardCharsets.ISO_8859_1)
                : value.toString());
        }
        return JSONValue.toJSONString(named).getBytes(StandardCharsets.UTF_8);
    }
}
