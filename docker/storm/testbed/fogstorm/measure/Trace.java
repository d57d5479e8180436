package fogstorm.measure;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoSerializable;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;

/**
 * The last field of every tuple: which reading it stems from, and how it got here. Times are
 * nanoseconds of CLOCK_MONOTONIC, on the host that took them.
 */
public final class Trace implements KryoSerializable {
    long reading;
    long parent;
    long sent;
    long arrived;

    /** For Kryo. */
    public Trace() {
    }

    /** Describes a tuple that the span "parent" sent; 0 for a reading that a sensor sent. */
    public Trace(long reading, long parent, long sent, long arrived) {
        this.reading = reading;
        this.parent = parent;
        this.sent = sent;
        this.arrived = arrived;
    }

    @Override
    public void write(Kryo kryo, Output out) {
        out.writeLong(reading);
        out.writeLong(parent);
        out.writeLong(sent);
    }

    /** Storm decodes a tuple as it comes off the link, before it is queued: that is its arrival. */
    @Override
    public void read(Kryo kryo, Input in) {
        reading = in.readLong();
        parent = in.readLong();
        sent = in.readLong();
        arrived = System.nanoTime();
    }
}
