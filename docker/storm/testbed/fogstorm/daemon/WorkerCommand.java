package fogstorm.daemon;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.storm.Config;
import org.apache.storm.utils.ObjectReader;

/**
 * The command with which a Supervisor would start a worker: a LogWriter, whose arguments are the worker's own command.
 * The Go package storm gives the options that are added to it.
 */
record WorkerCommand(List<String> stormCommand, Map<String, Object> topologyConf) {
    /** The topology setting with each host's further options. */
    private static final String OPTIONS = "fogstorm.jvm.options";
    /** The command ends in this many arguments for Storm's Worker. */
    private static final int WORKER_ARGS = 5;

    /** Returns Storm's own command, with the options that every worker here needs. */
    List<String> stock() throws IOException {
        List<String> command = new ArrayList<>(stormCommand);
        command.addAll(indexAfter(0, "-server"), ourOptions());
        return command;
    }

    /** Returns the command of a {@link WorkerJvm} with the topology's own options and class path, but nothing that names the worker. */
    List<String> warm() throws IOException {
        int childopts = indexAfter(indexAfter(0, "-server"), "-Dlog4j.configurationFile=") + 1;
        List<String> classPath = new ArrayList<>(List.of(System.getProperty("fogstorm.worker.classpath")));
        classPath.addAll(ObjectReader.getStrings(topologyConf.get(Config.TOPOLOGY_CLASSPATH)));

        List<String> command = new ArrayList<>(stormCommand.subList(0, 1));
        command.addAll(ourOptions());
        command.addAll(stormCommand.subList(childopts, indexAfter(childopts, "-Djava.library.path=")));
        command.addAll(List.of("-cp", String.join(":", classPath), WorkerJvm.class.getName()));
        return command;
    }

    List<String> workerArguments() {
        return stormCommand.subList(stormCommand.size() - WORKER_ARGS, stormCommand.size());
    }

    private List<String> ourOptions() throws IOException {
        List<String> options = new ArrayList<>(Files.readAllLines(Path.of(System.getProperty("fogstorm.worker.options"))));
        options.addAll(ObjectReader.getStrings(((Map<?, ?>) topologyConf.get(OPTIONS)).get(System.getProperty("fogstorm.host"))));
        return options;
    }

    private int indexAfter(int from, String prefix) {
        return IntStream.range(from, stormCommand.size()).filter(i -> stormCommand.get(i).startsWith(prefix)).findFirst().orElseThrow();
    }
}
