package fogstorm.plan;

import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Reads and checks the shares that devices have of something: of an operator, or of one sender's tuples for it. */
final class Shares {
    /** By how much shares that were written with few digits may miss a sum of 1. */
    private static final double ROUNDING = 0.015;

    private Shares() {
    }

    static SortedMap<String, Double> parse(Map<?, ?> json, String of) {
        SortedMap<String, Double> shares = new TreeMap<>();
        json.forEach((device, share) -> {
            double number = share instanceof Number ? ((Number) share).doubleValue() : Double.NaN;
            if (!(number >= 0 && number <= 1 + ROUNDING)) {
                throw new IllegalArgumentException("the share of " + of + " on " + device + " is not a number from 0 to 1");
            }
            shares.put(device.toString(), number);
        });
        return shares;
    }

    /** Throws unless the shares sum to 1. */
    static void requireWhole(Map<String, Double> shares, String of) {
        double sum = shares.values().stream().mapToDouble(Double::doubleValue).sum();
        if (Math.abs(sum - 1) > ROUNDING) {
            throw new IllegalArgumentException("the shares of " + of + " sum to " + (float) sum + ", not to 1");
        }
    }
}
