package fogstorm.measure;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Gives the work of a load event its turns on the {@link Cores}. The agent does that work, and says in a file how many cores it takes. */
final class OtherWork {
    private static final Path FILE = Path.of("/run/fogstorm/load");
    private static final long READ_EVERY = 50_000_000;
    /** The work takes its share at the start of each period. This is loadPeriod in the Go package agent. */
    private static final long PERIOD = 7_000_000;

    /** For each core, the start of the latest period, and the work that is left of it. */
    private final long[] period;
    private final long[] left;
    private long workInPeriod;
    private long nextRead;

    OtherWork(int cores) {
        period = new long[cores];
        left = new long[cores];
    }

    /** Returns how long the work keeps a core from a thread that would start at a time. The job has left it idle since another. */
    long turnBefore(int core, long idleSince, long start) {
        if (start >= nextRead) {
            nextRead = start + READ_EVERY;
            workInPeriod = (long) (cores() * PERIOD / period.length);
        }
        if (start - period[core] >= PERIOD) {
            period[core] = start - start % PERIOD;
            left[core] = workInPeriod;
        }
        left[core] = Math.max(0, left[core] - (start - Math.max(idleSince, period[core])));
        long turn = Math.min(left[core], SlowThread.SLICE);
        left[core] -= turn;
        return turn;
    }

    private static double cores() {
        try {
            return FILE.toFile().exists() ? Double.parseDouble(Files.readString(FILE)) : 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
