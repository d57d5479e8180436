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

/** A plan that follows its file: replace the file, and a running topology takes the new shares. */
public final class PlanFile {
    /** The topology setting that holds the file's path, on Nimbus and on every supervisor. */
    public static final String SETTING = "fogstorm.plan";

    private static final long CHECK_MILLIS = 500;
    private static final Map<Path, PlanFile> FOLLOWED = new ConcurrentHashMap<>();

    private final Path path;
    private String text;
    private volatile Plan plan = Plan.EMPTY;

    private PlanFile(Path path) {
        this.path = path;
    }

    /** Returns the topology's plan file, which all of a worker's tasks share. */
    public static PlanFile of(Map<String, Object> topologyConf) {
        PlanFile file = FOLLOWED.computeIfAbsent(path(topologyConf), PlanFile::follow);
        file.reload();
        return file;
    }

    /** Returns the newest good plan; an empty one until the file exists. */
    public Plan plan() {
        return plan;
    }

    static Path path(Map<String, Object> topologyConf) {
        return Path.of((String) topologyConf.get(SETTING));
    }

    private static PlanFile follow(Path path) {
        PlanFile file = new PlanFile(path);
        new Timer("plan-file", true).schedule(new TimerTask() {
            @Override
            public void run() {
                file.reload();
            }
        }, CHECK_MILLIS, CHECK_MILLIS);
        return file;
    }

    private synchronized void reload() {
        try {
            String now = Files.readString(path);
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
