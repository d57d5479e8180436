package fogstorm.capture;

import java.lang.reflect.Field;
import java.util.Set;
import org.apache.storm.Thrift;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.topology.IComponent;
import org.apache.storm.topology.IStatefulComponent;
import org.apache.storm.topology.IWindowedBolt;
import org.apache.storm.utils.Utils;

/** What a component runs: the user's own object and its class, and why it may keep state, which is empty if there is no sign of any. */
public record Code(String className, String state, Object own) {
    /** Of the executors and forwarders that Storm puts around a user's bolt. */
    private static final Set<String> WRAPPER_PACKAGES = Set.of("org.apache.storm.topology", "org.apache.storm.coordination");
    private static final String FOREIGN = "its program in another language";

    static Code of(ComponentObject object) throws ReflectiveOperationException {
        if (object.is_set_shell()) {
            return new Code(object.get_shell().get_execution_command() + " " + object.get_shell().get_script(), FOREIGN, null);
        }
        Object made = object.is_set_java_object() ? Thrift.instantiateJavaObject(object.get_java_object())
            : Utils.getSetComponentObject(object);
        Object own = unwrap(Trident.unwrap(made));
        return new Code(own.getClass().getName(), stateOf(own), own);
    }

    /** Returns the user's own object, without the executors that Storm has put around it. */
    public static Object unwrap(Object component) {
        if (WRAPPER_PACKAGES.contains(component.getClass().getPackageName())) {
            for (Field field : Members.of(component.getClass())) {
                try {
                    if (field.get(component) instanceof IComponent inner) {
                        return unwrap(inner);
                    }
                } catch (IllegalAccessException e) {
                    throw new IllegalStateException("Members gives only fields that can be read", e);
                }
            }
        }
        return component;
    }

    private static String stateOf(Object own) throws IllegalAccessException {
        if (own instanceof IWindowedBolt) {
            return "its window";
        }
        if (own instanceof IStatefulComponent) {
            return "its checkpointed state";
        }
        if (own instanceof ShellBolt || own instanceof ShellSpout) {
            return FOREIGN;
        }
        Field field = Members.stateful(own);
        return field == null ? "" : "its field " + field.getName();
    }
}
