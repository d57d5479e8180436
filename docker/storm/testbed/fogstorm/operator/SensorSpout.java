package fogstorm.operator;

import fogstorm.measure.Agent;
import fogstorm.measure.Meter;
import fogstorm.measure.Pace;
import fogstorm.measure.Trace;
import fogstorm.plan.PlanFile;
import fogstorm.wake.SleepUntilWoken;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.slf4j.LoggerFactory;

/**
 * Reads a source's sensors, checks the planned share of their readings, and emits (key, body).
 * Where the instances are pinned to the sensors, each reads the one on its own device. Elsewhere
 * each reads its part of every sensor, over the link to it.
 */
public final class SensorSpout implements ISpout {
    private static final long serialVersionUID = 1;
    /** Readings that may wait here; more wait at the sensor. As many as an executor's queue holds. */
    private static final int QUEUE_LENGTH = 32768;
    /** The part of a reading's id that is the same under every placement: its sensor and number. */
    private static final long KEY_BITS = (1L << 52) - 1;

    private record Reading(long id, Trace trace, byte[] body) {
    }

    private final int source;
    private final String sensorHosts;
    private final long workNanos;
    private final long waitNanos;
    private final long memoryBytes;
    private final long checkNanos;
    private final transient BlockingQueue<Reading> queue = new LinkedBlockingQueue<>(QUEUE_LENGTH);
    private final transient List<Thread> readers = new ArrayList<>();
    private transient List<ByteBuffer> memory;
    private transient String name;
    private transient PlanFile planFile;
    private transient SpoutOutputCollector collector;
    private transient Meter meter;
    /** Grows by the planned share with each reading; a check costs 1. */
    private double checksOwed = 0.5;

    /** The source is the operator's position in the job; sensorHosts are separated by commas, or "" if pinned. */
    public SensorSpout(Integer source, String sensorHosts, Long workNanos, Long waitNanos, Long memoryBytes, Long checkNanos) {
        this.source = source;
        this.sensorHosts = sensorHosts;
        this.workNanos = workNanos;
        this.waitNanos = waitNanos;
        this.memoryBytes = memoryBytes;
        this.checkNanos = checkNanos;
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
        name = context.getThisComponentId();
        planFile = PlanFile.of(conf);
        memory = Load.allocate(memoryBytes, conf, context);
        int task = context.getThisTaskId();
        try {
            if (sensorHosts.isEmpty()) {
                subscribe(Load.HOST, task, 0, 1);
            } else {
                for (String host : sensorHosts.split(",")) {
                    subscribe(host, task, context.getThisTaskIndex(), context.getComponentTasks(name).size());
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        meter = new Meter(task, conf);
    }

    /** Asks a sensor for every reading whose number is "lane" modulo "lanes". */
    private void subscribe(String host, int task, int lane, int lanes) throws IOException {
        Socket socket = Agent.SENSORS.connect(host);
        DataOutputStream out = Agent.output(socket);
        out.writeInt(source);
        out.writeInt(lane);
        out.writeInt(lanes);
        out.flush();
        DataInputStream in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        in.readByte(); // the sensor's consent
        Thread reader = new Thread(() -> receive(socket, in, task), "sensor-" + host);
        readers.add(reader);
        reader.start();
    }

    /** Ends with the trial. Should the connection break sooner, the readings not received count as lost. */
    private void receive(Socket socket, DataInputStream in, int task) {
        try (socket) {
            while (true) {
                long id = in.readLong();
                in.readLong(); // no parent
                long due = in.readLong();
                byte[] body = new byte[in.readInt()];
                in.readFully(body);
                queue.put(new Reading(id, new Trace(id, 0, due, System.nanoTime()), body));
                SleepUntilWoken.wake(task);
            }
        } catch (IOException | InterruptedException e) {
            LoggerFactory.getLogger(SensorSpout.class).debug("The feed of {} has ended", name, e);
        }
    }

    @Override
    public void nextTuple() {
        Reading reading = queue.poll();
        if (reading == null) {
            return;
        }
        meter.start(reading.trace());
        Pace.block(waitNanos);
        long goal = Load.cpuTime() + workNanos;
        checksOwed += planFile.plan().checked(name, Load.HOST);
        if (checksOwed >= 1) {
            checksOwed--;
            goal += checkNanos;
            meter.mark(Completeness.holds(reading.body()) ? Meter.CHECKED : Meter.CHECKED | Meter.INCOMPLETE);
        }
        Load.workUntil(goal);
        meter.emit(List.of(reading.id() & KEY_BITS, reading.body()), collector::emit);
        meter.end();
    }

    @Override
    public void close() {
        memory = null;
        readers.forEach(Thread::interrupt);
    }

    @Override
    public void activate() {
    }

    @Override
    public void deactivate() {
    }

    @Override
    public void ack(Object id) {
    }

    @Override
    public void fail(Object id) {
    }
}
