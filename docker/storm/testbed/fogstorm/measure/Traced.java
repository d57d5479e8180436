package fogstorm.measure;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.util.List;
import org.apache.storm.serialization.types.ListDelegateSerializer;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.ListDelegate;

/** A tuple's values, with a trace that is none of them: no bolt or grouping sees it. */
public final class Traced extends Values {
    private static final long serialVersionUID = 1;

    private transient Trace trace;

    /** For Kryo, should a bolt emit a tuple's list of values as one value. */
    public Traced() {
    }

    Traced(List<Object> values, Trace trace) {
        addAll(values);
        this.trace = trace;
    }

    Trace trace() {
        return trace;
    }

    /** Returns null for one of Storm's own tuples. */
    static Trace of(Tuple tuple) {
        return tuple.getValues() instanceof Traced traced ? traced.trace : null;
    }

    /**
     * Takes the place of Storm's serializer of tuples, and sends the trace after the values.
     * It does not extend that one, whose methods have other signatures under the Kryo of older releases.
     */
    public static final class Serializer extends com.esotericsoftware.kryo.Serializer<ListDelegate> {
        /** In slow motion a tuple also has its sender's lead, in one byte that counts so many nanoseconds. */
        private static final long LEAD_UNIT = 4_000;

        private final ListDelegateSerializer stock = new ListDelegateSerializer();

        /** Storm calls this. */
        public Serializer(Kryo kryo) {
            kryo.register(Traced.class);
        }

        @Override
        public void write(Kryo kryo, Output out, ListDelegate values) {
            stock.write(kryo, out, values);
            if (Clock.SLOWDOWN > 1) {
                out.writeByte((int) (SlowThread.catchUp() / LEAD_UNIT));
            }
            Trace trace = values.getDelegate() instanceof Traced traced ? traced.trace : null;
            out.writeBoolean(trace != null);
            if (trace != null) {
                out.writeLong(trace.reading());
                out.writeLong(trace.parent());
                out.writeLong(trace.sent());
                out.writeVarLong(trace.sent() - trace.due(), false);
                out.writeVarInt(trace.origin(), true);
            }
        }

        /** Storm decodes a tuple as it comes off the link, before it is queued: that is its arrival. */
        @Override
        @SuppressWarnings({"rawtypes", "unchecked", "cast"}) // only the raw type fits both Kryo 3 and Kryo 5
        public ListDelegate read(Kryo kryo, Input in, Class type) {
            ListDelegate values = (ListDelegate) stock.read(kryo, in, type);
            if (Clock.SLOWDOWN > 1) {
                SlowThread.current().receive(in.readByte() * LEAD_UNIT);
            }
            if (in.readBoolean()) {
                long reading = in.readLong();
                long parent = in.readLong();
                long sent = in.readLong();
                long due = sent - in.readVarLong(false);
                values.setDelegate(new Traced(values.getDelegate(),
                    new Trace(reading, due, in.readVarInt(true), parent, sent, SlowThread.now())));
            }
            return values;
        }
    }
}
