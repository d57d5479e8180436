package fogstorm.daemon;

import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.storm.container.DefaultResourceIsolationManager;
import org.apache.storm.daemon.supervisor.ExitCodeCallback;

/**
 * Starts each worker as Storm does, in a new JVM under a LogWriter, and keeps the {@link Journal}.
 * It signals the workers itself, as the image has no program "kill".
 */
public final class StockLauncher extends DefaultResourceIsolationManager {
    /** The LogWriter of each worker that runs, by the worker's id. */
    private final Map<String, Process> running = new ConcurrentHashMap<>();
    /** The workers that the Supervisor has told to stop, by id. Their exit is no fault. */
    private final Set<String> stopping = ConcurrentHashMap.newKeySet();

    @Override
    public void launchWorkerProcess(String user, String topologyId, Map<String, Object> topologyConf,
                                    int port, String workerId, List<String> command, Map<String, String> env,
                                    String logPrefix, ExitCodeCallback onExit, File dir) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(new WorkerCommand(command, topologyConf).stock()).directory(dir).inheritIO();
        builder.environment().putAll(env);
        SlowEnvironment.complete(builder.environment());
        JobFiles.link(topologyConf, dir.toPath());
        Process worker = builder.start();
        running.put(workerId, worker);
        Journal.started(topologyId);
        worker.onExit().thenRun(() -> {
            Journal.exited(topologyId, stopping.remove(workerId) ? 0 : worker.exitValue());
            running.remove(workerId);
            onExit.call(worker.exitValue());
        });
    }

    @Override
    public void kill(String user, String workerId) {
        stopping.add(workerId);
        processes(workerId).forEach(ProcessHandle::destroy);
    }

    @Override
    public void forceKill(String user, String workerId) {
        processes(workerId).forEach(ProcessHandle::destroyForcibly);
    }

    @Override
    public boolean areAllProcessesDead(String user, String workerId) {
        return !running.containsKey(workerId);
    }

    /** Returns the worker's JVM and the programs that it has started. Its LogWriter ends with them. */
    private Stream<ProcessHandle> processes(String workerId) {
        return Stream.ofNullable(running.get(workerId)).flatMap(Process::descendants);
    }
}
