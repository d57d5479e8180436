package fogstorm.measure;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;

/**
 * Sees the timestamp of each record that Storm's KafkaSpout emits, whichever parts of it reach the tuple. The spout
 * hands a record to its RecordTranslator just before it emits the result, so the translator is wrapped. Kafka's classes
 * are in the job's jars, and may be shaded, which is why they are known only by the ends of their names.
 */
final class KafkaRecords {
    private static final String TRANSLATOR = "kafka.spout.RecordTranslator";
    /** The translator is in the settings of a KafkaSpout, and the job may have a spout of its own around that. */
    private static final int DEPTH = 3;

    private Method timestampOf;
    private Long latest;

    /** Watches a spout that has not been opened. A spout of any other kind is left as it is. */
    void watch(Object spout) {
        try {
            wrapTranslators(spout, DEPTH);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException("the KafkaSpout's records cannot be seen", e);
        }
    }

    /** Returns the timestamp of the record that was translated since the last call, or null. */
    Long take() {
        Long timestamp = latest;
        latest = null;
        return timestamp;
    }

    private void wrapTranslators(Object holder, int depth) throws IllegalAccessException {
        for (Field field : fieldsOf(holder)) {
            Object value = field.get(holder);
            Class<?> type = field.getType();
            if (value != null && type.isInterface() && type.getName().endsWith(TRANSLATOR)) {
                field.set(holder, Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type},
                    (proxy, method, arguments) -> call(value, method, arguments)));
            } else if (value != null && depth > 1) {
                wrapTranslators(value, depth - 1);
            }
        }
    }

    /** Returns an object's fields, but not those of Java's own classes. */
    private static List<Field> fieldsOf(Object holder) {
        List<Field> fields = new ArrayList<>();
        try {
            for (Class<?> type = holder.getClass(); isOpen(type); type = type.getSuperclass()) {
                for (Field field : type.getDeclaredFields()) {
                    if (!Modifier.isStatic(field.getModifiers()) && field.trySetAccessible()) {
                        fields.add(field);
                    }
                }
            }
        } catch (NoClassDefFoundError e) {
            return fields; // A field that the job never uses has a type that its jars lack.
        }
        return fields;
    }

    private static boolean isOpen(Class<?> type) {
        return !type.getModule().isNamed() && !type.isRecord() && !type.isHidden();
    }

    private Object call(Object translator, Method method, Object[] arguments) throws Throwable {
        if (method.getName().equals("apply")) {
            if (timestampOf == null) {
                timestampOf = arguments[0].getClass().getMethod("timestamp");
            }
            latest = (Long) timestampOf.invoke(arguments[0]);
        }
        try {
            return method.invoke(translator, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }
}
