package fogstorm.capture;

import java.lang.reflect.Field;
import java.util.regex.Pattern;
import org.apache.storm.trident.spout.TridentSpoutExecutor;
import org.apache.storm.trident.topology.TridentBoltExecutor;

/** Knows the parts that Trident adds to a topology. */
final class Trident {
    private static final Pattern NAMES = Pattern.compile("\\$(mastercoord-.*|spoutcoord-.*|coord-.*|batch|commit)");

    private Trident() {
    }

    /** Reports whether a component is one of Trident's coordinators, or a stream one that starts, ends or commits its batches. */
    static boolean has(String id) {
        return NAMES.matcher(id).matches();
    }

    /** Returns the spout that a bolt emits batches for, or the component itself if it is no such bolt. */
    static Object unwrap(Object component) throws ReflectiveOperationException {
        if (component instanceof TridentBoltExecutor && field(component, "bolt") instanceof TridentSpoutExecutor emitter) {
            return field(emitter, "spout");
        }
        return component;
    }

    private static Object field(Object owner, String name) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }
}
