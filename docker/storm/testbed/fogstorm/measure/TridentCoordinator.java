package fogstorm.measure;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.topology.MasterBatchCoordinator;
import org.apache.storm.trident.topology.TransactionAttempt;

/**
 * Measures Trident's master coordinator. Each attempt at a batch is a reading, which has three spans here: the start, the call to
 * commit, and the news that it is committed, which is its result. Each is a child of the one before, so the reading stays open
 * while the coordinator waits for Storm's ackers. An attempt that fails, or that is started anew, ends in a failed span.
 */
public final class TridentCoordinator implements ISpout {
    private static final long serialVersionUID = 1;

    /** An attempt that is under way, with the trace of its next span. */
    private record Batch(TransactionAttempt attempt, Trace next) {
    }

    private final transient ByteBuffer component;
    private final transient Map<Long, Batch> underWay = new HashMap<>();
    private transient ISpout master;
    private transient Meter meter;
    private transient Probe probe;
    /** The reading that began in the present call of the master, or null. */
    private transient Trace begun;
    private int task;

    /** Takes the same arguments as a MeasuredBolt. */
    public TridentCoordinator(ByteBuffer component, String unused) {
        this.component = component;
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector storm) {
        task = context.getThisTaskId();
        Wrapped.guard(task, () -> {
            master = (ISpout) Wrapped.open(component);
            probe = new Probe(conf, context, master);
            meter = new Meter(task, new Pace(conf), probe);
            master.open(conf, context, new SpoutOutputCollector(storm) {
                @Override
                public List<Integer> emit(String stream, List<Object> values, Object id) {
                    return send(stream, values, traced -> storm.emit(stream, traced, id));
                }
            });
        });
        meter.ready();
    }

    private List<Integer> send(String stream, List<Object> values, Meter.Emit emit) {
        SlowThread.catchUp(); // The master's work so far comes before this step.
        TransactionAttempt attempt = (TransactionAttempt) values.get(0);
        Batch batch = underWay.remove(attempt.getTransactionId());
        switch (stream) {
            case MasterBatchCoordinator.BATCH_STREAM_ID -> {
                if (batch != null) { // An earlier batch has failed, and the master has dropped all that came after it.
                    finish(batch, Wire.FAILED);
                }
                begun = meter.newReading(SlowThread.now());
                meter.start(begun);
                return await(attempt, meter.emit(values, emit));
            }
            case MasterBatchCoordinator.COMMIT_STREAM_ID -> {
                resume(batch);
                return await(attempt, meter.signal(values, emit));
            }
            default -> {
                finish(batch, Wire.RESULT);
                return emit.apply(values);
            }
        }
    }

    /** Closes the open span, which has sent a tuple to these tasks, and returns them. */
    private List<Integer> await(TransactionAttempt attempt, List<Integer> tasks) {
        underWay.put(attempt.getTransactionId(), new Batch(attempt, meter.traceDelivery()));
        meter.end();
        return tasks;
    }

    /** Opens a batch's next span. */
    private void resume(Batch batch) {
        Trace next = batch.next();
        meter.start(new Trace(next.reading(), next.due(), next.origin(), next.parent(), next.sent(), SlowThread.now()));
        meter.mark(Wire.TICK);
    }

    private void finish(Batch batch, int flag) {
        resume(batch);
        meter.mark(flag);
        meter.end();
    }

    @Override
    public void nextTuple() {
        call(master::nextTuple);
    }

    @Override
    public void ack(Object id) {
        call(() -> master.ack(id));
    }

    @Override
    public void fail(Object id) {
        Long transaction = ((TransactionAttempt) id).getTransactionId();
        if (underWay.containsKey(transaction) && underWay.get(transaction).attempt().equals(id)) {
            finish(underWay.remove(transaction), Wire.FAILED);
        }
        call(() -> master.fail(id));
    }

    @Override
    public void activate() {
        master.activate();
    }

    @Override
    public void deactivate() {
        master.deactivate();
    }

    @Override
    public void close() {
        master.close();
    }

    /** Makes a call in which the master may start a batch. */
    private void call(Runnable call) {
        begun = null;
        SlowThread.beginCall();
        probe.begin();
        Wrapped.guard(task, call);
        probe.end(begun, null);
    }
}
