package fogstorm.measure;

import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Tells how much CPU time the JVM has spent in its pauses. Its own count is in whole milliseconds, which slow motion makes too coarse. */
final class GarbageCollectors {
    private static final Path THREADS = Path.of("/proc/self/task");

    static final GarbageCollectors JVM = new GarbageCollectors();

    private final GarbageCollectorMXBean[] beans = ManagementFactory.getGarbageCollectorMXBeans().toArray(GarbageCollectorMXBean[]::new);
    private final Set<String> seenThreads = new HashSet<>();
    /** The threads that run during a pause. */
    private final List<Schedstat> threads = new ArrayList<>();
    private long collections;
    private long cpuTime;

    private GarbageCollectors() {
        takeCpuTime();
    }

    /** Returns the nanoseconds since the last call, or 0 if there has been no collection. */
    synchronized long takeCpuTime() {
        long count = 1; // So the first call reads the threads.
        for (GarbageCollectorMXBean bean : beans) {
            count += bean.getCollectionCount();
        }
        if (count == collections) {
            return 0;
        }
        collections = count;
        findThreads();
        long before = cpuTime;
        cpuTime = 0;
        for (Schedstat thread : threads) {
            cpuTime += thread.read().ran();
        }
        return cpuTime - before;
    }

    /** A collector starts further threads as it needs them. */
    private void findThreads() {
        for (String id : THREADS.toFile().list()) {
            if (seenThreads.add(id) && runsInPauses(THREADS.resolve(id))) {
                threads.add(new Schedstat(THREADS.resolve(id)));
            }
        }
    }

    private static boolean runsInPauses(Path thread) {
        try {
            String name = new String(Files.readAllBytes(thread.resolve("comm")), StandardCharsets.ISO_8859_1);
            return name.startsWith("VM Thread") || name.startsWith("GC Thread");
        } catch (IOException e) {
            return false; // The thread has ended.
        }
    }
}
