package fogstorm.measure;

/** What the times in one field have shown of their precision. A field may hold whole seconds that are written in milliseconds. */
final class Precision {
    private static final int MILLIS_IN_SECOND = 1000;

    private Long first;
    private boolean fine;
    private boolean coarse;

    void see(double millis) {
        long time = Math.round(millis);
        if (first == null) {
            first = time;
        }
        fine |= !coarse && time % MILLIS_IN_SECOND != 0;
        coarse |= !fine && time != first;
    }

    /** A time has had a fraction of a second. */
    boolean isFine() {
        return fine;
    }

    /** The first two different times were whole seconds, which a fine clock gives once in a million. */
    boolean isCoarse() {
        return coarse;
    }
}
