package fogstorm.measure;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** Tells how all threads of another process have spent their time, and passes that on to the calling thread's {@link ThreadClock}. */
final class ProcessClock {
    private static final long LIST_EVERY_NANOS = 200_000_000;
    /** So often a process that is still on a core is looked at again. */
    private static final int LOOKS = 20;

    private final Path process;
    private final String mainThread;
    private final Map<String, Schedstat> threads = new HashMap<>();
    /** The JVM's thread that writes to the process, if that is not the one that reads. */
    private volatile Schedstat writer;
    private final byte[] status = new byte[64];
    private RandomAccessFile statusFile;
    private long listed = System.nanoTime();

    /** What the process has used so far, which is for its start, is not charged. */
    ProcessClock(long pid) {
        mainThread = Long.toString(pid);
        process = Path.of("/proc", mainThread);
        listThreads();
        threads.values().forEach(Schedstat::read);
    }

    /** Counts the calling thread with the process from now on. */
    void includeWriter() {
        if (writer == null) {
            writer = new Schedstat(Path.of("/proc/thread-self")).read();
        }
    }

    /** Charges the calling thread with what has been used since the last call. */
    void charge() {
        if (System.nanoTime() - listed > LIST_EVERY_NANOS) {
            listThreads();
        }
        threads.entrySet().removeIf(thread -> !charge(thread.getValue(), thread.getKey().equals(mainThread)));
        if (writer != null) {
            charge(writer, true);
        }
    }

    /** Reports whether the thread still exists. Only a thread that a tuple waits for is held back on the tuple's way. */
    private static boolean charge(Schedstat thread, boolean onTheWay) {
        long ran = thread.ran();
        long waited = thread.waited();
        try {
            thread.read();
        } catch (UncheckedIOException e) {
            thread.close();
            return false;
        }
        ThreadClock.charge(thread.ran() - ran, onTheWay ? thread.waited() - waited : 0);
        return true;
    }

    private void listThreads() {
        listed = System.nanoTime();
        for (File thread : Objects.requireNonNullElse(process.resolve("task").toFile().listFiles(), new File[0])) {
            threads.computeIfAbsent(thread.getName(), id -> new Schedstat(thread.toPath()));
        }
    }

    /**
     * Gives a process that has just written a message a moment to leave its core. The kernel
     * counts a thread's time when it does, and otherwise only every few milliseconds.
     */
    void settle() {
        try {
            if (statusFile == null) {
                statusFile = new RandomAccessFile(process.resolve("stat").toFile(), "r");
            }
            for (int look = 0; look < LOOKS && isRunning(); look++) {
                Thread.yield();
            }
        } catch (IOException e) {
            return; // It has ended, which Storm notices next.
        }
    }

    /** The state follows the program's name, which is in parentheses. */
    private boolean isRunning() throws IOException {
        statusFile.seek(0);
        return new String(status, 0, Math.max(0, statusFile.read(status)), StandardCharsets.ISO_8859_1).contains(") R ");
    }

    /** Returns the bytes of memory that the process has to itself, or 0 if it has ended. */
    long memory() {
        try {
            return Files.readAllLines(process.resolve("status"), StandardCharsets.ISO_8859_1).stream()
                .filter(line -> line.startsWith("RssAnon:")).mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10).sum();
        } catch (IOException e) {
            return 0;
        }
    }
}
