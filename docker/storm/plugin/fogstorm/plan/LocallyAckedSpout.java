package fogstorm.plan;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.Thrift;
import org.apache.storm.daemon.Acker;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.SpoutSpec;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.Utils;
import org.slf4j.LoggerFactory;

/**
 * Runs a job's spout unchanged, but has its tuple trees tracked by the ackers that the plan has on its device, if there are any.
 * Storm adds the ackers' groupings after the validator has run, so {@link RootIds} is the only way to choose among them.
 */
public final class LocallyAckedSpout implements ISpout, ICredentialsListener {
    private static final long serialVersionUID = 1;

    /** The spout as it was submitted, in Thrift. Nimbus has none of the job's classes, and never opens it. */
    private final byte[] thrift;
    private transient ISpout spout;

    private LocallyAckedSpout(ComponentObject submitted) {
        thrift = Utils.thriftSerialize(submitted);
    }

    static void wrap(SpoutSpec spec) {
        spec.set_spout_object(ComponentObject.serialized_java(Utils.javaSerialize(new LocallyAckedSpout(spec.get_spout_object()))));
    }

    /** Makes the spout as Storm's Task does, and at the same time. */
    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
        in.defaultReadObject();
        ComponentObject submitted = Utils.thriftDeserialize(ComponentObject.class, thrift);
        if (submitted.is_set_shell()) {
            spout = new ShellSpout(submitted.get_shell());
        } else if (submitted.is_set_java_object()) {
            spout = (ISpout) Thrift.instantiateJavaObject(submitted.get_java_object());
        } else {
            spout = (ISpout) Utils.getSetComponentObject(submitted);
        }
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        spout.open(conf, context, localized(Layout.of(conf), context, collector));
    }

    private static SpoutOutputCollector localized(Layout layout, TopologyContext context, SpoutOutputCollector collector) {
        String device = layout.device(context, context.getThisTaskId());
        List<String> ackers = layout.devices().get(Acker.ACKER_COMPONENT_ID);
        int[] own = IntStream.range(0, ackers.size()).filter(acker -> ackers.get(acker).equals(device)).toArray();
        try {
            return own.length == 0 ? collector : RootIds.install(collector, own, ackers.size());
        } catch (ReflectiveOperationException | RuntimeException e) {
            LoggerFactory.getLogger(LocallyAckedSpout.class).warn("This Storm's root ids cannot be chosen, so the tuples of {} "
                + "are tracked by all ackers, and not only by those on {}", context.getThisComponentId(), device, e);
            return collector;
        }
    }

    @Override
    public void setCredentials(Map<String, String> credentials) {
        if (spout instanceof ICredentialsListener) {
            ((ICredentialsListener) spout).setCredentials(credentials);
        }
    }

    @Override
    public void activate() {
        spout.activate();
    }

    @Override
    public void deactivate() {
        spout.deactivate();
    }

    @Override
    public void nextTuple() {
        spout.nextTuple();
    }

    @Override
    public void ack(Object messageId) {
        spout.ack(messageId);
    }

    @Override
    public void fail(Object messageId) {
        spout.fail(messageId);
    }

    @Override
    public void close() {
        spout.close();
    }
}
