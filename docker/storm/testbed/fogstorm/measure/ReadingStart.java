package fogstorm.measure;

import fogstorm.task.Settings;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Fields;

/**
 * Decides when the latency of a spout's tuple began: at a sensor that published it, at the time in a field that the
 * scenario names, at the one time that the tuple holds, or else when it is emitted. Any thread may call it.
 */
final class ReadingStart {
    /** Stands for a field's name. The Go constant record.KafkaTimestamp repeats it. */
    private static final String KAFKA_TIMESTAMP = "$kafka";
    /** Stands for a field's name once a tuple has had no time that can be trusted. */
    private static final String NO_FIELD = "";
    /** A time in whole milliseconds that is younger than this may have been taken by the spout itself. */
    private static final double LEAST_AGE_MILLIS = 2;
    private static final int MICROS_IN_MILLI = 1000;

    private record Time(String field, double millis) {
    }

    private final String since;
    private final boolean published;
    private final boolean findsTime;
    private final TopologyContext context;
    private final Set<String> streamsRead;
    private final KafkaRecords records = new KafkaRecords();
    private final Precision precision = new Precision();
    /** Counts the tuples with each time, by its low bits. */
    private final short[] counts;
    /** The field that has been found to hold the time; null until a tuple has settled that. */
    private String found;

    /** Takes a spout that has not been opened. */
    ReadingStart(Settings settings, TopologyContext context, Object spout) {
        since = settings.text("since");
        published = settings.flag("published");
        findsTime = settings.flag("find_time") && Clock.SLOWDOWN == 1; // In slow motion, a service has another time of day.
        this.context = context;
        streamsRead = context.getThisTargets().keySet();
        counts = new short[published ? 1 << Short.SIZE : 0];
        if (published || findsTime) {
            records.watch(spout);
        }
    }

    /** Returns the trace of the reading that a tuple is, as it is being emitted. */
    Trace reading(Meter meter, String stream, List<Object> values) {
        long emitted = SlowThread.now();
        if (since.isEmpty() && !published && !findsTime) {
            return meter.newReading(emitted);
        }
        double now = UnixTimes.of(Instant.now());
        if (published) {
            double sent = oldestTime(stream, values, now);
            return Trace.ofReading(idOf((long) sent), emitted - nanos(now - sent));
        }
        return meter.newReading(emitted - nanos(now - (findsTime ? soleTime(stream, values, now) : namedTime(stream, values, now))));
    }

    private static long nanos(double millis) {
        return (long) (Math.max(0, millis) * 1e6);
    }

    private double namedTime(String stream, List<Object> values, double now) {
        Fields fields = fieldsOf(stream);
        if (!fields.contains(since)) {
            return now;
        }
        Object time = values.get(fields.fieldIndex(since));
        double millis = time instanceof Number number ? number.doubleValue() : Double.NaN;
        if (!(now - millis > -1 && now - millis < UnixTimes.FURTHEST_MILLIS)) {
            throw new IllegalArgumentException("the scenario counts latency since the field " + since
                + ", which must be a Unix time in ms within the last hour, but it is " + time);
        }
        return millis;
    }

    /** A sensor's time comes before any that a broker or the spout has added. Without one, it returns a time that no reading has. */
    private double oldestTime(String stream, List<Object> values, double now) {
        return times(stream, values, now).stream().mapToDouble(Time::millis).min().orElse(now - UnixTimes.FURTHEST_MILLIS);
    }

    /**
     * Returns the id of a sensor's message. It has the message's time where another has that of its emit, and
     * the ledger finds the reading by that. The microseconds only tell the messages of one millisecond apart.
     */
    private synchronized long idOf(long millis) {
        int slot = (int) (millis % counts.length);
        counts[slot] = (short) ((counts[slot] + 1) % MICROS_IN_MILLI);
        return Wire.ownReadingId(context.getThisTaskId(), millis * MICROS_IN_MILLI + counts[slot]);
    }

    /** Returns the message's time for as long as every tuple has had it in the same place, and after that the present. */
    private synchronized double soleTime(String stream, List<Object> values, double now) {
        if (NO_FIELD.equals(found)) {
            return now;
        }
        List<Time> times = times(stream, values, now);
        if (!streamsRead.contains(stream)) {
            return now;
        }
        Time time = times.isEmpty() ? new Time(NO_FIELD, now) : times.get(0);
        boolean trusted = time.field().equals(KAFKA_TIMESTAMP) || times.size() == 1 && now - time.millis() >= LEAST_AGE_MILLIS;
        precision.see(time.millis());
        if (trusted && !precision.isFine() && !precision.isCoarse()) { // Only a later time can tell.
            return now;
        }
        String field = trusted && precision.isFine() && (found == null || found.equals(time.field())) ? time.field() : NO_FIELD;
        if (!field.equals(found)) {
            found = field;
            SpanLog.WORKER.addNote(Wire.SINCE, Wire.spanId(context.getThisTaskId(), 0), Trace.NONE, field.getBytes(StandardCharsets.UTF_8));
        }
        return field.equals(NO_FIELD) ? now : time.millis();
    }

    /** Returns the times near the present that a tuple holds, after that of its Kafka record. */
    private List<Time> times(String stream, List<Object> values, double now) {
        List<Time> times = new ArrayList<>();
        UnixTimes.in(records.take(), now).forEach(time -> times.add(new Time(KAFKA_TIMESTAMP, time)));
        Fields fields = fieldsOf(stream);
        for (int i = 0; i < Math.min(values.size(), fields.size()); i++) {
            String field = fields.get(i);
            UnixTimes.in(values.get(i), now).forEach(time -> times.add(new Time(field, time)));
        }
        return times;
    }

    private Fields fieldsOf(String stream) {
        return context.getComponentOutputFields(context.getThisComponentId(), stream);
    }
}
