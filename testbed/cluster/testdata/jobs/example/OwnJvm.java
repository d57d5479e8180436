package example;

import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;

/** Checks that a worker on a device with at most one core gets the JVM that its topology asks for. */
final class OwnJvm {
    private OwnJvm() {
    }

    static void ask(Config conf) {
        conf.put(Config.TOPOLOGY_WORKER_CHILDOPTS, "-Dwords.port=%WORKER-PORT% -Xlog:gc:artifacts/gc.log");
        conf.put(Config.TOPOLOGY_WORKER_GC_CHILDOPTS, "-XX:+UseParallelGC");
        conf.setEnvironment(Map.of("OF_BOTH", "topology"));
    }

    /** The scenario's env must set OF_IMPORT and OF_BOTH to "import". */
    static void check() {
        List<Object> found = List.of(
            String.valueOf(System.getProperty("words.port")),
            ManagementFactory.getGarbageCollectorMXBeans().get(0).getName().startsWith("PS "),
            System.getenv("OF_IMPORT") + " " + System.getenv("OF_BOTH"),
            ManagementFactory.getRuntimeMXBean().getInputArguments().stream().filter(option -> option.matches("-Xmx.*|.*TieredStopAtLevel.*")).toList(),
            Runtime.getRuntime().availableProcessors());
        String heap = Runtime.getRuntime().maxMemory() < 200 << 20 ? "-Xmx131m" : "-Xmx739m"; // for caps of 384 MiB and 1 GiB
        List<Object> wanted = List.of("6700", true, "import topology", List.of(heap), 1);
        if (!found.equals(wanted)) {
            throw new IllegalStateException("the worker's JVM has " + found + ", and not " + wanted);
        }
    }
}
