package fogstorm.measure;

import java.util.List;

/** Reaches the search for times. */
public final class TimeCases {
    private TimeCases() {
    }

    /** Returns how many milliseconds old each time in a value is. */
    public static List<Integer> ages(Object value, long now) {
        return UnixTimes.in(value, now).stream().map(time -> (int) Math.round(now - time)).toList();
    }

    /** Returns what a field's times, in milliseconds, show of its precision. */
    public static String precision(List<Number> times) {
        Precision precision = new Precision();
        times.forEach(time -> precision.see(time.doubleValue()));
        return precision.isFine() ? "fine" : precision.isCoarse() ? "coarse" : "unknown";
    }
}
