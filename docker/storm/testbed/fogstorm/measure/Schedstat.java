package fogstorm.measure;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** The kernel's counters of one thread. They stay at zero if it keeps none. */
final class Schedstat {
    private final byte[] line = new byte[80];
    private final long[] fields = new long[3];
    private RandomAccessFile file;

    /** Takes the thread's folder under /proc. */
    Schedstat(Path thread) {
        try {
            file = new RandomAccessFile(thread.resolve("schedstat").toFile(), "r");
        } catch (IOException e) {
            file = null;
        }
    }

    /** Reads the counters anew, without allocating. */
    Schedstat read() {
        if (file == null) {
            return this;
        }
        try {
            file.seek(0);
            int length = file.read(line);
            for (int at = 0, field = 0; field < fields.length; at++, field++) {
                for (fields[field] = 0; at < length && line[at] >= '0'; at++) {
                    fields[field] = 10 * fields[field] + line[at] - '0';
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return this;
    }

    /** Closes the file. The counters keep their last values. */
    void close() {
        try {
            if (file != null) {
                file.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        file = null;
    }

    /** Returns the nanoseconds on a core, up to when the kernel last counted them. */
    long ran() {
        return fields[0];
    }

    /** Returns the nanoseconds in which it could have run, but had no core or no quota. */
    long waited() {
        return fields[1];
    }

    /** Returns how often it has been given a core. */
    long turns() {
        return fields[2];
    }
}
