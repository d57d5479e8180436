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

    private final DataOutputStream out;
    private final ByteBuffer span = ByteBuffer.allocate(Wire.SPAN_BYTES);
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
        Wire.putSpan(span, id, input, started, ended, children, flags);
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
            add(0, Trace.NONE, compilingMillis * 1_000_000, total * 1_000_000, 0, Wire.COMPILING);
            compilingMillis = total;
        }
        try {
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
