package fogstorm.daemon;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Tells the device's agent what becomes of workers, in lines of the form "TOPOLOGY EVENT". */
final class Journal {
    private Journal() {
    }

    static void started(String topology) {
        add(topology + " started\n");
    }

    static void exited(String topology, int status) {
        add(topology + " exited " + status + "\n");
    }

    private static void add(String line) {
        try {
            Files.writeString(Path.of(System.getProperty("fogstorm.journal")), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
