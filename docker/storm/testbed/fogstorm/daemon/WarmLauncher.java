package fogstorm.daemon;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.container.DefaultResourceIsolationManager;
import org.apache.storm.daemon.supervisor.ExitCodeCallback;
import org.apache.storm.utils.ConfigUtils;

/** Runs the workers of a Supervisor's one slot in a {@link WorkerJvm}, and keeps the {@link Journal}. */
public final class WarmLauncher extends DefaultResourceIsolationManager {
    /** If a worker takes longer than this to stop, as with a backlog on a link, its JVM is killed. */
    private static final long STOP_NANOS = 3_000_000_000L;
    /** The setting that marks a topology with a user's code, whose static state and threads must not outlive its worker. */
    private static final String USERS_JOB = "fogstorm.job";
    /** What a stock worker needs more than one in a WorkerJvm: its LogWriter, and classes that no archive holds. */
    private static final int STOCK_EXTRA_BYTES = 48 << 20;

    /** Holds that memory, so that operators have no more memory than on a real device. */
    private ByteBuffer ballast;
    private Process jvm;
    private ProcessBuilder jvmStart;
    private Path workingDirectory;
    /** The id of the running worker's topology, or null when no worker runs. */
    private String topology;
    /** The id of the last worker's topology, even once that worker has ended. */
    private String lastTopology;
    private ExitCodeCallback onExit;
    private boolean usersJob;
    private Long stopOrdered;
    /** The Supervisor's thread that ordered the last stop, and sleeps for a second after that. */
    private Thread slot;

    @Override
    public synchronized void launchWorkerProcess(String user, String topologyId, Map<String, Object> topologyConf,
                                                 int port, String workerId, List<String> command, Map<String, String> env,
                                                 String logPrefix, ExitCodeCallback onExit, File dir) throws IOException {
        WorkerCommand worker = new WorkerCommand(command, topologyConf);
        ProcessBuilder wanted = new ProcessBuilder(worker.warm()).redirectError(ProcessBuilder.Redirect.INHERIT);
        if (topologyConf.get(Config.TOPOLOGY_ENVIRONMENT) instanceof Map<?, ?> own) {
            own.forEach((name, value) -> wanted.environment().put(name.toString(), value.toString()));
        }
        SlowEnvironment.complete(wanted.environment());
        if (jvm != null && !(wanted.command().equals(jvmStart.command()) && wanted.environment().equals(jvmStart.environment()))) {
            destroy(jvm);
            jvm.onExit().join();
            jvm = null;
        }
        if (ballast == null) {
            ballast = ByteBuffer.allocateDirect(STOCK_EXTRA_BYTES);
        }
        if (jvm == null) {
            workingDirectory = Files.createTempDirectory(Path.of("").toAbsolutePath(), "worker");
            Files.createDirectory(workingDirectory.resolve("artifacts")); // as in a worker's own folder, where options may name files
            jvm = wanted.directory(workingDirectory.toFile()).start();
            jvmStart = wanted;
            Process started = jvm;
            new Thread(() -> follow(started), "worker-jvm").start();
        }
        Path resources = dir.toPath().resolve(ConfigUtils.RESOURCES_SUBDIR);
        if (topologyConf.containsKey(USERS_JOB) && Files.exists(resources)) { // No JVM runs a user's job twice.
            Files.createSymbolicLink(workingDirectory.resolve(resources.getFileName()), resources.toRealPath());
        }
        JobFiles.link(topologyConf, workingDirectory);
        this.topology = topologyId;
        this.onExit = onExit;
        usersJob = topologyConf.containsKey(USERS_JOB);
        stopOrdered = null;
        Journal.started(topology);
        order(String.join(" ", worker.workerArguments()) + " " + topologyId.equals(lastTopology));
        lastTopology = topologyId;
    }

    @Override
    public synchronized void kill(String user, String workerId) {
        if (topology != null && stopOrdered == null) {
            stopOrdered = System.nanoTime();
            slot = Thread.currentThread();
            order("stop");
        }
    }

    /** The Supervisor calls this every second until the worker is gone. */
    @Override
    public synchronized void forceKill(String user, String workerId) {
        kill(user, workerId);
        if (topology != null && System.nanoTime() - stopOrdered > STOP_NANOS) {
            destroy(jvm);
        }
    }

    @Override
    public synchronized boolean areAllProcessesDead(String user, String workerId) {
        return topology == null;
    }

    /** Sends a line to the JVM. Nothing happens if that has died, since "follow" reports its death. */
    private void order(String line) {
        new PrintStream(jvm.getOutputStream(), true).println(line);
    }

    private void follow(Process process) {
        try (BufferedReader output = process.inputReader()) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                if (line.equals(WorkerJvm.STOPPED)) {
                    stopped();
                } else {
                    System.err.println(line);
                }
            }
        } catch (IOException e) {
            process.destroyForcibly();
        }
        int status = process.onExit().join().exitValue();
        synchronized (this) {
            if (jvm == process) { // or else it was replaced
                jvm = null;
                exited(usersJob && stopOrdered != null ? 0 : status);
            }
        }
    }

    private synchronized void stopped() {
        if (usersJob) {
            destroy(jvm);
        } else {
            exited(0);
        }
    }

    /** Ends a JVM, and the programs that a user's code has started. */
    private static void destroy(Process process) {
        List<ProcessHandle> programs = process.descendants().toList();
        process.toHandle().destroyForcibly();
        programs.forEach(ProcessHandle::destroyForcibly);
    }

    private synchronized void exited(int status) {
        if (topology != null) {
            Journal.exited(topology, status);
            topology = null;
            onExit.call(status);
            Wakeable.wake(slot);
        }
    }
}
