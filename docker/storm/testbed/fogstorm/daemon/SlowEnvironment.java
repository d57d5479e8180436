package fogstorm.daemon;

import fogstorm.measure.Clock;
import java.util.Locale;
import java.util.Map;

/** Has a worker run in slow motion if its Supervisor does. The Go package storm sets the variables. */
final class SlowEnvironment {
    private static final String PRELOAD = "LD_PRELOAD";
    private static final String FAKETIME = "FAKETIME";

    /** A worker's FAKETIME, once it is known. */
    private static String faketime;

    private SlowEnvironment() {
    }

    /** Completes the environment of a worker, which has the Supervisor's variables and then the topology's. */
    static synchronized void complete(Map<String, String> worker) {
        if (Clock.SLOWDOWN == 1) {
            return;
        }
        if (faketime == null) {
            // The Supervisor's time of day is off by as long as it took to start. Its children share its start, so this puts theirs right.
            String[] offsetAndRate = System.getenv(FAKETIME).split(" ");
            double offset = Double.parseDouble(offsetAndRate[0]) + Clock.timeOfDayLag() / 1e9;
            faketime = String.format(Locale.ROOT, "%+.6f %s", offset, offsetAndRate[1]);
        }
        worker.put(FAKETIME, faketime);
        worker.merge(PRELOAD, System.getenv(PRELOAD), (users, ours) -> users.equals(ours) ? ours : users + ":" + ours);
    }
}
