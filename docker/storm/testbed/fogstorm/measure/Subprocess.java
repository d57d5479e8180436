package fogstorm.measure;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.Constants;
import org.apache.storm.multilang.BoltMsg;
import org.apache.storm.multilang.ISerializer;
import org.apache.storm.multilang.NoOutputException;
import org.apache.storm.multilang.ShellMsg;
import org.apache.storm.multilang.SpoutMsg;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.ReflectionUtils;

/**
 * Stands around the serializer of a multilang spout or bolt, and so sees every message to and from its subprocess.
 * The thread that reads a message is charged with the CPU time that went into it. A profile, a device's speed and
 * slow motion then treat that as they do the work of Java code.
 */
public final class Subprocess implements ISerializer {
    private static final long serialVersionUID = 1;
    /** The setting that has the job's own serializer. */
    private static final String OWN_SERIALIZER = "fogstorm.multilang.serializer";

    private transient OutputStream toProcess;
    private transient InputStream fromProcess;
    private transient ISerializer own;
    private transient int task;
    /** Null for a spout. */
    private transient ShellTuples tuples;
    /** Null unless something depends on the CPU time. */
    private transient ProcessClock clock;
    private transient boolean paced;
    /** The text of the last message, if that told of an error. */
    private transient String lastError;

    /** Storm calls this. */
    public Subprocess() {
    }

    /** Returns the settings with which a spout or a bolt uses this class for any subprocess that it starts. */
    static Map<String, Object> watching(Map<String, Object> conf) {
        Map<String, Object> changed = new HashMap<>(conf);
        changed.put(OWN_SERIALIZER, changed.put(Config.TOPOLOGY_MULTILANG_SERIALIZER, Subprocess.class.getName()));
        return changed;
    }

    @Override
    public void initialize(OutputStream to, InputStream from) {
        toProcess = to;
        fromProcess = from;
    }

    @Override
    public Number connect(Map<String, Object> watching, TopologyContext context) throws IOException, NoOutputException {
        task = context.getThisTaskId();
        tuples = ShellTuples.claim();
        if (tuples == null && !context.getRawTopology().get_spouts().containsKey(context.getThisComponentId())) {
            throw new UnsupportedOperationException("fogstorm cannot follow tuples through a ShellBolt that overrides execute, "
                + "or that is inside another bolt, as in a job with stateful bolts; give it replace: true, and its work");
        }
        Map<String, Object> conf = new HashMap<>(watching);
        conf.put(Config.TOPOLOGY_MULTILANG_SERIALIZER, conf.remove(OWN_SERIALIZER));
        own = ReflectionUtils.newInstance((String) conf.get(Config.TOPOLOGY_MULTILANG_SERIALIZER));
        own.initialize(toProcess, fromProcess);
        Number pid = own.connect(conf, context);
        paced = tuples == null ? Clock.SLOWDOWN > 1 : Pace.slows(conf);
        clock = paced || Probe.isProfiling(conf) ? new ProcessClock(pid.longValue()) : null;
        return pid;
    }

    @Override
    public ShellMsg readShellMsg() throws IOException, NoOutputException {
        if (tuples != null) {
            tuples.beforeReading();
        }
        ShellMsg message = read();
        if (tuples == null) {
            charge();
        } else {
            tuples.read(message, this::charge);
        }
        return message;
    }

    /** A subprocess that gives up says why and then ends, and Storm throws only for its end. */
    private ShellMsg read() throws IOException, NoOutputException {
        try {
            ShellMsg message = own.readShellMsg();
            lastError = "error".equals(message.getCommand()) ? message.getMsg() : null;
            return message;
        } catch (NoOutputException e) {
            if (lastError != null) {
                Wrapped.report(task, new IOException("its subprocess ended after an error\n" + lastError));
            }
            throw e;
        }
    }

    private void charge() {
        if (paced) {
            clock.settle();
        }
        if (clock != null) {
            clock.charge();
        }
    }

    @Override
    public void writeBoltMsg(BoltMsg message) throws IOException {
        if (clock != null) {
            clock.includeWriter();
        }
        boolean askWhenDone = tuples.writing(message);
        own.writeBoltMsg(message);
        if (askWhenDone) {
            writeBoltMsg(heartbeatAfter(message));
        }
    }

    private static BoltMsg heartbeatAfter(BoltMsg message) {
        BoltMsg heartbeat = new BoltMsg();
        heartbeat.setId(message.getId());
        heartbeat.setTask(Constants.SYSTEM_TASK_ID);
        heartbeat.setStream(ShellBolt.HEARTBEAT_STREAM_ID);
        heartbeat.setTuple(List.of());
        return heartbeat;
    }

    @Override
    public void writeSpoutMsg(SpoutMsg message) throws IOException {
        own.writeSpoutMsg(message);
    }

    @Override
    public void writeTaskIds(List<Integer> tasks) throws IOException {
        own.writeTaskIds(tasks);
    }

    /** Returns the bytes that the subprocess has to itself. Call it only in a profile. */
    long memory() {
        return clock.memory();
    }
}
