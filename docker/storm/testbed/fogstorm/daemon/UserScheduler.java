package fogstorm.daemon;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.utils.VersionInfo;

/** A user's scheduler, loaded from its jar for one topology. */
final class UserScheduler {
    private static final String JAR = "fogstorm.stock.jar";
    /** The scheduling rounds that it may take to place the topology. */
    private static final int ROUNDS = 10;

    private final String name;
    private final TopologyDetails topology;
    private final Map<String, Object> conf;
    private IScheduler scheduler;
    private int rounds;

    UserScheduler(String name, TopologyDetails topology, Map<String, Object> conf) {
        this.name = name;
        this.topology = topology;
        this.conf = conf;
    }

    /** Returns null before the first round. */
    IScheduler scheduler() {
        return scheduler;
    }

    boolean isFor(TopologyDetails other) {
        return topology.getId().equals(other.getId());
    }

    /**
     * Gives the scheduler a round, in which "places" reports whether it succeeded. A refusal is thrown, with any stack trace
     * after its first line.
     */
    void round(Predicate<IScheduler> places, Supplier<String> status) {
        try {
            if (scheduler == null) {
                URL jar = Path.of((String) topology.getConf().get(JAR)).toUri().toURL();
                ClassLoader loader = new URLClassLoader(new URL[] {jar}, getClass().getClassLoader());
                scheduler = loader.loadClass(name).asSubclass(IScheduler.class).getConstructor().newInstance();
                scheduler.prepare(conf, new StormMetricsRegistry());
            }
            if (places.test(scheduler) || ++rounds < ROUNDS) {
                return;
            }
        } catch (Throwable e) {
            StringWriter trace = new StringWriter();
            e.printStackTrace(new PrintWriter(trace));
            String what = scheduler != null ? " threw "
                : " cannot be loaded as an IScheduler of Storm " + VersionInfo.getVersion() + " with a public constructor: ";
            throw new IllegalArgumentException(name + what + e.toString().lines().findFirst().orElse("") + "\n" + trace, e);
        }
        throw new IllegalArgumentException(name + " had " + ROUNDS + " rounds; " + status.get());
    }
}
