package fogstorm.measure;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Timer;
import java.util.TimerTask;

/** Hands a worker's spans to the agent of its own device, so that they cross no link. */
final class SpanLog {
    static final SpanLog WORKER = new SpanLog();

    private static final long FLUSH_MILLIS = 100;
    private static final int SPAN_BYTES = 64;
    /** Flags what is no tuple's span, but as long as the JVM has lately spent compiling. */
    private static final int COMPILING = 16;
    /** These flag a note: no tuple's span, but followed by as many bytes as it has children. */
    static final int OUTPUT = 32;
    static final int FAULT = 64;
    static final int USAGE = 128;
    static final int ACKED = OUTPUT | USAGE;

    private final DataOutputStream out;
    private final ByteBuffer span = ByteBuffer.allocate(SPAN_BYTES);
    private long compilingMillis;

    private SpanLog() {
        try {
            out = Agent.output(Agent.SPANS.connect("127.0.0.1"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        new Timer("span-log", true).schedule(new TimerTask() {
            @Override
            public void run() {
                flush();
            }
        }, FLUSH_MILLIS, FLUSH_MILLIS);
    }

    synchronized void add(long id, Trace input, long started, long ended, int children, int flags) {
        span.clear().putLong(input.reading()).putLong(id).putLong(input.parent()).putLong(input.sent()).putLong(input.arrived());
        span.putLong(started).putLong(ended).putInt(children).putInt(flags);
        try {
            out.write(span.array());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Adds a note, without any spaces that pad it. */
    synchronized void addNote(int kind, long id, Trace input, byte[] text) {
        int length = text.length;
        while (length > 0 && text[length - 1] == ' ') {
            length--;
        }
        add(id, input, 0, 0, length, kind);
        try {
            out.write(text, 0, length);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    synchronized void flush() {
        long total = ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
        if (total > compilingMillis) {
            add(0, Trace.NONE, compilingMillis * 1_000_000, total * 1_000_000, 0, COMPILING);
            compilingMillis = total;
        }
        try {
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
