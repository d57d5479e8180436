package fogstorm.daemon;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.storm.LogWriter;
import org.apache.storm.container.DefaultResourceIsolationManager;
import org.apache.storm.daemon.supervisor.ExitCodeCallback;

/**
 * Starts a Supervisor's workers without the JVM that Storm puts in front of each to copy its
 * output, and tells the device's agent what becomes of them.
 */
public final class WorkerLauncher extends DefaultResourceIsolationManager {
    /** Gains a line "TOPOLOGY started" and "TOPOLOGY exited STATUS" for each worker. */
    private static final Path JOURNAL = Path.of(System.getProperty("fogstorm.journal", "workers"));

    private final Map<String, Process> workers = new ConcurrentHashMap<>();

    @Override
    public void launchWorkerProcess(String user, String topologyId, Map<String, Object> topologyConf, int port,
                                    String workerId, List<String> command, Map<String, String> env, String logPrefix,
                                    ExitCodeCallback onExit, File dir) throws IOException {
        List<String> java = new ArrayList<>(command.subList(command.indexOf(LogWriter.class.getName()) + 1, command.size()));
        java.add(1, "@" + System.getProperty("fogstorm.worker.options"));
        // The class-data archive serves only a class path that begins with the one it was made for.
        int classPath = java.indexOf("-cp") + 1;
        String topologyJar = java.get(classPath).substring(java.get(classPath).lastIndexOf(':'));
        java.set(classPath, System.getProperty("java.class.path") + topologyJar);

        ProcessBuilder builder = new ProcessBuilder(java).directory(dir).inheritIO();
        builder.environment().putAll(env);
        record(topologyId + " started");
        Process worker = builder.start();
        workers.put(workerId, worker);
        worker.onExit().thenRun(() -> {
            workers.remove(workerId);
            record(topologyId + " exited " + worker.exitValue());
            onExit.call(worker.exitValue());
        });
    }

    /** Kills at once: a trial's results are collected before it ends, so a worker has nothing to save. */
    @Override
    public void kill(String user, String workerId) {
        Process worker = workers.get(workerId);
        if (worker != null) {
            worker.destroyForcibly();
        }
    }

    @Override
    public void forceKill(String user, String workerId) {
        kill(user, workerId);
    }

    @Override
    public boolean areAllProcessesDead(String user, String workerId) {
        return !workers.containsKey(workerId);
    }

    private static void record(String event) {
        try {
            Files.writeString(JOURNAL, event + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
