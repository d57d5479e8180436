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
}
