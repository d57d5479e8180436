package fogstorm.measure;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the times near the present that a tuple's value holds. All times are Unix times in milliseconds. */
final class UnixTimes {
    /** A time further from now is of another unit or clock, or is no time at all. */
    static final double FURTHEST_MILLIS = 3_600_000;

    /** The units of a number, in a millisecond. Seconds are left out, as they are too coarse for a latency. */
    private static final double[] UNITS = {1, 1e3, 1e6};
    private static final int LEAST_DIGITS = 13;
    private static final int MOST_DIGITS = 19;
    private static final int YEAR_DIGITS = 4;
    private static final Pattern ISO = Pattern.compile("\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3,9}(Z|[+-]\\d\\d:\\d\\d)");

    private final double now;
    private final List<Double> found = new ArrayList<>();

    private UnixTimes(double now) {
        this.now = now;
    }

    /** Returns those in a number, a date, a text, the bytes of a text, or the values of a map. */
    static List<Double> in(Object value, double now) {
        UnixTimes times = new UnixTimes(now);
        if (value instanceof Map<?, ?> map) {
            map.values().forEach(times::search);
        } else {
            times.search(value);
        }
        return times.found;
    }

    static double of(Instant time) {
        return time.getEpochSecond() * 1e3 + time.getNano() / 1e6;
    }

    private void search(Object value) {
        if (value instanceof Number number) {
            addNumber(number.doubleValue());
        } else if (value instanceof Date date) {
            add(date.getTime());
        } else if (value instanceof Instant time) {
            add(of(time));
        } else if (value instanceof OffsetDateTime time) {
            add(of(time.toInstant()));
        } else if (value instanceof ZonedDateTime time) {
            add(of(time.toInstant()));
        } else if (value instanceof CharSequence text) {
            searchText(text);
        } else if (value instanceof byte[] bytes) {
            searchText(new String(bytes, StandardCharsets.ISO_8859_1));
        } else if (value instanceof ByteBuffer bytes) {
            searchText(StandardCharsets.ISO_8859_1.decode(bytes.duplicate()));
        }
    }

    /** Looks at each run of digits. One that follows a point is a fraction. */
    private void searchText(CharSequence text) {
        for (int start = 0, end; start < text.length(); start = end + 1) {
            end = start;
            while (end < text.length() && text.charAt(end) >= '0' && text.charAt(end) <= '9') {
                end++;
            }
            int digits = end - start;
            if (digits >= LEAST_DIGITS && digits <= MOST_DIGITS && (start == 0 || text.charAt(start - 1) != '.')) {
                addNumber(Double.parseDouble(text.subSequence(start, end).toString()));
            } else if (digits == YEAR_DIGITS && end < text.length() && text.charAt(end) == '-') {
                addIso(ISO.matcher(text).region(start, text.length()));
            }
        }
    }

    private void addIso(Matcher date) {
        try {
            if (date.lookingAt()) {
                search(OffsetDateTime.parse(date.group()));
            }
        } catch (DateTimeParseException e) {
            return; // It only looks like a date.
        }
    }

    private void addNumber(double number) {
        for (double unit : UNITS) {
            add(number / unit);
        }
    }

    private void add(double time) {
        if (Math.abs(now - time) < FURTHEST_MILLIS) {
            found.add(time);
        }
    }
}
