package fogstorm.measure;

import com.codahale.metrics.Metric;
import java.io.File;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.net.URI;
import java.net.URL;
import java.nio.Buffer;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.text.Format;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Calendar;
import java.util.Collection;
import java.util.Collections;
import java.util.Date;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TimeZone;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.regex.Pattern;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.task.GeneralTopologyContext;
import org.apache.storm.task.IOutputCollector;
import org.apache.storm.topology.IBasicOutputCollector;

/** A hash of all that can be reached from a value. The JDK's classes are closed to reflection, so only the usual ones are read. */
final class Fingerprint {
    /** These hold nothing of past tuples that a result could depend on. */
    private static final List<Class<?>> IGNORED = List.of(GeneralTopologyContext.class, IOutputCollector.class,
        IBasicOutputCollector.class, Metric.class, IMetric.class, Random.class, Lock.class, Format.class);
    /** The text of each of these is all that it holds. */
    private static final List<Class<?>> TEXTS = List.of(CharSequence.class, Number.class, Boolean.class, Character.class, Class.class,
        Pattern.class, Charset.class, File.class, Path.class, URI.class, URL.class, Locale.class, UUID.class, AtomicBoolean.class);
    /** Likewise for the hash code of these. */
    private static final List<Class<?>> HASHED = List.of(Date.class, Calendar.class, TimeZone.class, BitSet.class, Buffer.class);
    private static final Pattern LOGGER =
        Pattern.compile("(org\\.slf4j|org\\.apache\\.(log4j|logging|commons\\.logging)|java\\.util\\.logging)\\..*");

    /** The start of the names of the job's own classes. A library's static fields are its caches. */
    private final String ownPrefix;
    private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Deque<Object> next = new ArrayDeque<>();
    private long hash;
    private boolean whole = true;

    Fingerprint(Object root, String ownPrefix) {
        this.ownPrefix = ownPrefix;
        for (reach(root); !next.isEmpty();) {
            try {
                read(next.pop());
            } catch (RuntimeException | ReflectiveOperationException | LinkageError e) {
                whole = false; // Another thread is changing it, or it cannot be looked into.
            }
        }
    }

    long hash() {
        return hash;
    }

    /** Reports whether everything could be read. If not, something may change while the hash stays the same. */
    boolean isWhole() {
        return whole;
    }

    /** Returns the fields of a class and its ancestors, up to Java's own. Static ones count only in the job's own classes. */
    static List<Field> fieldsOf(Class<?> type, String ownPrefix) {
        List<Field> fields = new ArrayList<>();
        for (Class<?> c = type; !c.getModule().isNamed(); c = c.getSuperclass()) {
            for (Field field : c.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers()) || c.getName().startsWith(ownPrefix) && !field.isSynthetic()) {
                    field.setAccessible(true);
                    fields.add(field);
                }
            }
        }
        return fields;
    }

    private void mix(long value) {
        hash = Long.rotateLeft((hash + value + 1) * 0x9E3779B97F4A7C15L, 29);
    }

    private void reach(Object object) {
        if (object == null) {
            mix(0);
        } else if (object instanceof Enum<?> constant && !constant.getDeclaringClass().getName().startsWith(ownPrefix)) {
            mix(constant.ordinal());
        } else if (isOneOf(TEXTS, object) || object.getClass().getPackageName().startsWith("java.time")) {
            object.toString().chars().forEach(this::mix);
            mix(-1);
        } else if (!isOneOf(IGNORED, object) && !LOGGER.matcher(object.getClass().getName()).matches() && seen.add(object)) {
            mix(object.getClass().getName().hashCode());
            next.push(object);
        }
    }

    private static boolean isOneOf(List<Class<?>> types, Object object) {
        for (Class<?> type : types) {
            if (type.isInstance(object)) {
                return true;
            }
        }
        return false;
    }

    private void read(Object object) throws ReflectiveOperationException {
        Class<?> type = object.getClass();
        if (type.isArray()) {
            readArray(object);
            return;
        }
        for (Field field : fieldsOf(type, ownPrefix)) {
            reach(field.get(object));
        }
        while (!type.getModule().isNamed()) {
            type = type.getSuperclass();
        }
        if (type != Object.class && type != Record.class) {
            readContents(object);
        }
    }

    private void readArray(Object array) {
        mix(Array.getLength(array));
        if (array instanceof Object[] items) {
            for (Object item : items) {
                reach(item);
            }
        } else {
            mix(Arrays.deepHashCode(new Object[] {array}));
        }
    }

    /** Reads what an object of the JDK holds. */
    private void readContents(Object object) {
        if (object instanceof Map<?, ?> map) {
            mix(map.size());
            map.forEach((key, value) -> {
                reach(key);
                reach(value);
            });
        } else if (object instanceof Collection<?> items) {
            mix(items.size());
            items.forEach(this::reach);
        } else if (object instanceof AtomicReference<?> reference) {
            reach(reference.get());
        } else if (object instanceof Optional<?> optional) {
            reach(optional.orElse(null));
        } else if (object instanceof Enum<?> constant) {
            mix(constant.ordinal());
        } else if (isOneOf(HASHED, object)) {
            mix(object.hashCode());
        } else {
            whole = false;
        }
    }
}
