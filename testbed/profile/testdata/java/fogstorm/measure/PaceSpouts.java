package fogstorm.measure;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** Paces spouts to a tuple every 2 ms. For each it prints the ms from the first tuple's due time to the 21st's, and if any was early. */
public final class PaceSpouts {
    private static final long MILLI = 1_000_000;

    private PaceSpouts() {
    }

    public static void main(String[] args) {
        pace("flat-out", call -> 1);
        pace("whole-file", call -> 21);
        pace("skipping", call -> call % 3 == 0 ? 1 : 0);
        pace("slow", call -> {
            Pace.block(5 * MILLI);
            return 1;
        });
        pace("dry", call -> {
            boolean dry = call >= 10 && call < 20;
            Pace.block(dry ? 5 * MILLI : 0);
            return dry ? 0 : 1;
        });
    }

    /** The spout gives the number of tuples that it emits in each call. */
    private static void pace(String name, IntUnaryOperator spout) {
        SpoutSchedule schedule = new SpoutSchedule(1, 2 * MILLI, 0);
        List<Long> dues = new ArrayList<>();
        int[] calls = {0};
        boolean[] early = {false};
        while (dues.size() < 21) {
            schedule.callIfDue(() -> {
                for (int left = spout.applyAsInt(calls[0]++); left > 0; left--) {
                    long due = schedule.awaitTurn();
                    early[0] |= Clock.now() < due;
                    dues.add(due);
                }
            });
        }
        long span = (dues.get(20) - dues.get(0)) / MILLI;
        System.out.println("spout " + name + " " + (span >= 90 ? "90+" : span) + " " + early[0]);
    }
}
