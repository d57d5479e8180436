package fogstorm.wake;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.storm.grouping.Load;
import org.apache.storm.messaging.ConnectionWithStatus;
import org.apache.storm.messaging.TaskMessage;
import org.apache.storm.messaging.netty.BackPressureStatus;

/**
 * A connection to another worker that is made only if it is needed from the start, or else when it is first used. Until then it
 * has no socket, so it tries no blocked link and gets no reports of load. Storm's client drops what it is given while it connects,
 * so the first messages are held here. From then on, all is left to that client.
 */
final class LazyConnection extends ConnectionWithStatus {
    /** As many messages are held as an executor's queue holds, and for as long as a tuple takes to time out by default. */
    private static final int MOST_HELD = 32768;
    private static final long LONGEST_HOLD_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final long POLL_MILLIS = 2;

    private final int port;
    private final BooleanSupplier needed;
    private final Supplier<ConnectionWithStatus> connect;
    /** Guards the opening and the closing, which must not wait for a send that a full link holds up. */
    private final Object opening = new Object();
    private volatile ConnectionWithStatus client;
    private volatile boolean closed;
    /** Null once the first messages have been passed on. */
    private List<TaskMessage> held = new ArrayList<>();

    LazyConnection(int port, BooleanSupplier needed, Supplier<ConnectionWithStatus> connect) {
        this.port = port;
        this.needed = needed;
        this.connect = connect;
    }

    /** Storm asks this until all of a worker's connections are ready, and only then starts its tasks. */
    @Override
    public Status status() {
        if (client == null && needed.getAsBoolean()) {
            open();
        }
        return closed ? Status.Closed : client == null ? Status.Ready : client.status();
    }

    private void open() {
        synchronized (opening) {
            if (client == null && !closed) {
                client = connect.get();
            }
        }
    }

    @Override
    public synchronized void send(Iterator<TaskMessage> messages) {
        if (held == null) {
            client.send(messages);
            return;
        }
        open();
        if (client == null) { // It was closed before its first use.
            return;
        }
        boolean first = held.isEmpty();
        messages.forEachRemaining(held::add);
        if (client.status() != Status.Connecting || held.size() >= MOST_HELD) {
            release();
        } else if (first) {
            Thread waiter = new Thread(this::releaseWhenConnected, "fogstorm-connect");
            waiter.setDaemon(true);
            waiter.start();
        }
    }

    /** Runs on a thread of its own, as the worker's one thread for transfers serves all of its links. */
    private void releaseWhenConnected() {
        long began = System.nanoTime();
        try {
            while (client.status() == Status.Connecting && System.nanoTime() - began < LONGEST_HOLD_NANOS) {
                Thread.sleep(POLL_MILLIS);
            }
            release();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt(); // the worker is stopping
        }
    }

    private synchronized void release() {
        List<TaskMessage> first = held;
        held = null;
        if (first != null) {
            client.send(first.iterator());
        }
    }

    @Override
    public Map<Integer, Load> getLoad(Collection<Integer> tasks) {
        return client == null ? Map.of() : client.getLoad(tasks);
    }

    @Override
    public int getPort() {
        return port;
    }

    @Override
    public void close() {
        synchronized (opening) {
            closed = true;
        }
        if (client != null) {
            client.close();
        }
    }

    @Override
    public void sendLoadMetrics(Map<Integer, Double> taskToLoad) {
        throw new UnsupportedOperationException("only a server sends its load");
    }

    @Override
    public void sendBackPressureStatus(BackPressureStatus status) {
        throw new UnsupportedOperationException("only a server sends its back pressure");
    }
}
