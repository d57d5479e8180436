package fogstorm.measure;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** Tells the driver what has become of some held tuples. The Go method wire.Note.Held reads it. */
final class HoldNote {
    /** The tuple goes into the note's output. */
    static final int JOINS = 1;
    /** The bolt holds it no longer. */
    static final int RELEASED = 2;
    static final int FAILED = 4;

    /** A tuple takes its reading, its span and one byte of the flags above. */
    private static final int TUPLE_BYTES = 17;

    private final ByteBuffer body;

    HoldNote(int mostTuples) {
        body = ByteBuffer.allocate(mostTuples * TUPLE_BYTES);
    }

    HoldNote add(long reading, long span, int what) {
        body.putLong(reading).putLong(span).put((byte) what);
        return this;
    }

    /** Sends the note. It must precede the output's own span, so that the driver cannot take the output for complete without it. */
    void send(Trace output) {
        SpanLog.WORKER.addNote(Wire.HOLD, 0, output, Arrays.copyOf(body.array(), body.position()));
    }
}
