package fogstorm.measure;

/**
 * Which reading a tuple stems from, and how it got here. Times are nanoseconds of the {@link Clock},
 * on the host that took them.
 *
 * @param due when the reading's latency began
 * @param origin the task whose host took that time; 0 for the one that handles the reading
 * @param parent the span that sent the tuple; 0 for a reading itself
 */
public record Trace(long reading, long due, int origin, long parent, long sent, long arrived) {
    static final Trace NONE = new Trace(0, 0, 0, 0, 0, 0);

    /** Describes a reading that has just come. */
    public static Trace ofReading(long reading, long due) {
        return new Trace(reading, due, 0, 0, due, Clock.now());
    }
}
