package fogstorm.quality;

import java.util.Arrays;

/** The recent values of one field of one sensor. Their spread is the width of their middle 80%, which a few outliers do not move. */
final class Series {
    private static final int WINDOW = 64;
    /** No value is judged until the window holds this many. */
    private static final int LEAST = 12;
    /** An outlier lies this many spreads beyond the middle: 6.4 standard deviations from the mean of normal noise. */
    private static final double OUTLYING = 2;
    /** Values this far out are not learnt, so a long event does not hide itself. Nearer ones may be the start of a drift. */
    private static final double GROSS = 5;

    private final double[] window = new double[WINDOW];
    private int size;
    private int next;
    private int grossInRow;
    private double last = Double.NaN;
    private double lastSound;
    /** The smallest change seen: the sensor's resolution, or more. */
    private double resolution = Double.POSITIVE_INFINITY;

    /** Adds a value, and reports whether it is an outlier. A window of gross ones in a row is a new level, learnt afresh. */
    boolean add(double value) {
        last = value;
        double distance = distance(value);
        if (distance > GROSS) {
            if (++grossInRow < WINDOW) {
                return true;
            }
            size = 0;
            next = 0;
            distance = 0;
        }
        grossInRow = 0;
        if (size > 0 && value != back(1)) {
            resolution = Math.min(resolution, Math.abs(value - back(1)));
        }
        window[next] = value;
        next = (next + 1) % WINDOW;
        size = Math.min(size + 1, WINDOW);
        if (distance > OUTLYING) {
            return true;
        }
        lastSound = value;
        return false;
    }

    /** Returns by how many spreads a value lies beyond the middle. A field that has never changed has no scale, and gives 0. */
    private double distance(double value) {
        if (size < LEAST) {
            return 0;
        }
        double[] sorted = Arrays.copyOf(window, size);
        Arrays.sort(sorted);
        double low = sorted[size / 10];
        double high = sorted[size - 1 - size / 10];
        // A coarse sensor can rest on a value or two, and then move by several steps.
        return Math.max(low - value, value - high) / Math.max(high - low, 4 * resolution);
    }

    boolean repeats(double value) {
        return value == last;
    }

    /** Estimates the chance that a working sensor repeats a value: one over the values within its mean change. */
    double repeatChance() {
        if (size < LEAST) {
            return 1;
        }
        double moved = 0;
        for (int i = 1; i < size; i++) {
            moved += Math.abs(back(i) - back(i + 1));
        }
        return 1 / (1 + moved / (size - 1) / resolution);
    }

    /** Returns the last value that was no outlier. */
    double lastSound() {
        return lastSound;
    }

    private double back(int steps) {
        return window[(next - steps + WINDOW) % WINDOW];
    }
}
