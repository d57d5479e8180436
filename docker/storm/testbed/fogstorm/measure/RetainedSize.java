package fogstorm.measure;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.ConcurrentModificationException;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.storm.spout.ISpoutOutputCollector;
import org.apache.storm.task.GeneralTopologyContext;
import org.apache.storm.task.IOutputCollector;
import org.slf4j.Logger;

/**
 * Estimates the bytes that an object keeps alive, for a JVM with 4-byte references. The JDK's
 * classes are closed to reflection, so its containers are sized by what they hold.
 */
final class RetainedSize {
    private static final int HEADER = 12;
    private static final int REFERENCE = 4;
    /** A hash table's node, and its share of the table. */
    private static final int ENTRY = 40;
    private static final Map<Class<?>, Integer> PRIMITIVES = Map.of(boolean.class, 1, byte.class, 1, char.class, 2, short.class, 2,
        int.class, 4, float.class, 4, long.class, 8, double.class, 8);

    private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Deque<Object> next = new ArrayDeque<>();

    private RetainedSize() {
    }

    static long of(Object root) {
        RetainedSize walk = new RetainedSize();
        long bytes = 0;
        for (walk.reach(root); !walk.next.isEmpty();) {
            try {
                bytes += (walk.sizeOf(walk.next.pop()) + 7) / 8 * 8;
            } catch (ConcurrentModificationException | ReflectiveOperationException | LinkageError e) {
                continue; // another thread is changing it, or it cannot be looked into
            }
        }
        return bytes;
    }

    private void reach(Object object) {
        // These lead to the whole worker.
        boolean shared = object instanceof GeneralTopologyContext || object instanceof IOutputCollector
            || object instanceof ISpoutOutputCollector
            || object instanceof Logger || object instanceof Thread || object instanceof ClassLoader || object instanceof Class;
        if (object != null && !shared && seen.add(object)) {
            next.push(object);
        }
    }

    /** Returns the object's own bytes, and reaches what it refers to. */
    private long sizeOf(Object object) throws ReflectiveOperationException {
        Class<?> type = object.getClass();
        if (object instanceof Subprocess subprocess) {
            return subprocess.memory();
        }
        if (type.isArray()) {
            if (object instanceof Object[] items) {
                for (Object item : items) {
                    reach(item);
                }
            }
            return HEADER + 4 + (long) Array.getLength(object) * PRIMITIVES.getOrDefault(type.getComponentType(), REFERENCE);
        }
        long bytes = HEADER;
        for (; !type.getModule().isNamed(); type = type.getSuperclass()) {
            boolean statics = seen.add(type) && !type.getName().startsWith("org.apache.storm.");
            for (Field field : type.getDeclaredFields()) {
                boolean isStatic = Modifier.isStatic(field.getModifiers());
                bytes += isStatic ? 0 : PRIMITIVES.getOrDefault(field.getType(), REFERENCE);
                if (!field.getType().isPrimitive() && (statics || !isStatic) && field.trySetAccessible()) {
                    reach(field.get(object));
                }
            }
        }
        return bytes + (type == Object.class ? 0 : sizeOfContents(object));
    }

    private long sizeOfContents(Object object) {
        if (object instanceof Map<?, ?> map) {
            map.forEach((key, value) -> {
                reach(key);
                reach(value);
            });
            return (map.size() + 1L) * ENTRY;
        } else if (object instanceof Collection<?> items) {
            items.forEach(this::reach);
            return ENTRY + (long) items.size() * (items instanceof Set ? ENTRY : 2 * REFERENCE);
        } else if (object instanceof AtomicReference<?> reference) {
            reach(reference.get());
        } else if (object instanceof CharSequence text) {
            return 28 + text.length();
        } else if (object instanceof ByteBuffer buffer) {
            return buffer.capacity();
        } else if (object instanceof BitSet bits) {
            return bits.size() / 8;
        }
        return object instanceof Integer ? 4 : 8;
    }
}
