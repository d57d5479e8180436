package fogstorm.operator;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Timer;
import java.util.TimerTask;
import java.util.function.DoubleSupplier;
import org.apache.storm.shade.io.netty.util.internal.PlatformDependent;

/** Holds a changing share of an operator's memory. */
final class Memory extends TimerTask {
    private static final int BLOCK_BYTES = 1 << 26;
    private static final long CHECK_MILLIS = 500;
    private static final Timer TIMER = new Timer("operator-memory", true);

    private final long operatorBytes;
    private final DoubleSupplier share;
    private final Deque<ByteBuffer> blocks = new ArrayDeque<>();
    private long held;
    private boolean closed;

    Memory(long operatorBytes, DoubleSupplier share) {
        this.operatorBytes = operatorBytes;
        this.share = share;
        if (operatorBytes > 0) {
            run();
            TIMER.schedule(this, CHECK_MILLIS, CHECK_MILLIS);
        }
    }

    @Override
    @SuppressWarnings("deprecation") // what replaces freeDirectBuffer frees only the buffers that Netty made
    public synchronized void run() {
        long goal = closed ? 0 : Math.round(operatorBytes * share.getAsDouble());
        while (held > goal) {
            held -= blocks.peek().capacity();
            PlatformDependent.freeDirectBuffer(blocks.pop()); // now, and without the pause of a collection
        }
        while (held < goal) {
            // Outside the heap, where no collector moves it; zeroing makes every page resident.
            blocks.push(ByteBuffer.allocateDirect((int) Math.min(goal - held, BLOCK_BYTES)));
            held += blocks.peek().capacity();
        }
    }

    /** Frees all of the memory. */
    synchronized void close() {
        closed = true;
        cancel();
        run();
    }
}
