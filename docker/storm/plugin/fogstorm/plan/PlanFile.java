package fogstorm.plan;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/**
 * The plan that a worker follows: the one that its topology was submitted with, unless the topology
 * names a file that the worker has too. Replace that file, and the running topology takes the new shares.
 */
public final class PlanFile {
    /** The topology setting that holds the file's path. */
    public static final String SETTING = "fogstorm.plan";
    /** The topology setting in which the validator leaves the plan's text. */
    static final String TEXT = "fogstorm.plan.text";

    private static final long CHECK_MILLIS = 500;
    private static final long MAX_BYTES = 16 << 20;
    /** The plans in use, by their path, or by their text if they have no path. */
    private static final Map<Object, PlanFile> SHARED = new ConcurrentHashMap<>();

    private final Path path;
    private String text;
    private volatile Plan plan = Plan.EMPTY;

    private PlanFile(Path path) {
        this.path = path;
    }

    /** Returns the topology's plan file, which all of a worker's tasks share. */
    public static PlanFile of(Map<String, Object> topologyConf) {
        Path path = path(topologyConf);
        String submitted = (String) topologyConf.get(TEXT);
        PlanFile file = SHARED.computeIfAbsent(path == null ? String.valueOf(submitted) : path, key -> follow(path));
        file.start(submitted);
        return file;
    }

    /** Returns the newest good plan; an empty one until there is any. */
    public Plan plan() {
        return plan;
    }

    /** Returns the path that a topology's settings give, or null. */
    static Path path(Map<String, Object> topologyConf) {
        Object path = topologyConf.get(SETTING);
        return path == null ? null : Path.of(path.toString());
    }

    /** Returns a plan file's text, without the mark that some editors put first. */
    static String read(Path path) throws IOException {
        if (Files.size(path) > MAX_BYTES || !Files.isRegularFile(path)) {
            throw new IllegalArgumentException("it is not a file of at most " + (MAX_BYTES >> 20) + " MiB");
        }
        String text = Files.readString(path);
        return text.startsWith("\uFEFF") ? text.substring(1) : text;
    }

    private static PlanFile follow(Path path) {
        PlanFile file = new PlanFile(path);
        if (path != null) {
            new Timer("plan-file", true).schedule(new TimerTask() {
                @Override
                public void run() {
                    file.reload();
                }
            }, CHECK_MILLIS, CHECK_MILLIS);
        }
        return file;
    }

    private synchronized void start(String submitted) {
        if (path != null) {
            reload();
        }
        if (plan == Plan.EMPTY && submitted != null) {
            plan = Plan.parse(submitted);
        }
    }

    private synchronized void reload() {
        try {
            String now = read(path);
            if (!now.equals(text)) {
                text = now;
                plan = Plan.parse(now);
            }
        } catch (NoSuchFileException e) {
            text = null;
        } catch (IOException | IllegalArgumentException e) {
            LoggerFactory.getLogger(PlanFile.class).warn("Keeping the plan in force, as {} is unusable", path, e);
        }
    }
}
