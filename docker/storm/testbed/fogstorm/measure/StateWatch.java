package fogstorm.measure;

import fogstorm.capture.Code;
import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Finds which of a bolt's fields change after it has been prepared. What prepare has set, such as the job's settings, is no state.
 * Only the bolt's executor may call it, and not while the bolt runs.
 */
final class StateWatch {
    /** Beyond their first second, the looks between two findings may take one part in so many of the time. A model may be large. */
    private static final int TIME_SHARE = 20;
    private static final long FREE_NANOS = 1_000_000_000;

    private final long started = System.nanoTime();
    private final Object bolt;
    private final String ownPrefix;
    private final Map<Field, Long> prepared = new HashMap<>();
    private final Set<String> changed = new TreeSet<>();
    private final Set<String> unread = new TreeSet<>();
    private long lookingNanos;
    private long calls;
    private long nextLook = 1;

    /** Call it before the bolt's first tuple. */
    StateWatch(Object component) {
        bolt = Code.unwrap(component);
        // The job's own classes are taken to share the first two parts of their packages, such as com.example.
        ownPrefix = bolt.getClass().getPackageName().replaceFirst("^([^.]+\\.[^.]+)\\..*", "$1");
        look();
    }

    /** Follows each call. Looks come often at first and at uneven distances, so that they find a batch that is not always empty. */
    void called() {
        calls++;
        if (calls >= nextLook && lookingNanos < FREE_NANOS + (System.nanoTime() - started) / TIME_SHARE) {
            nextLook = calls + 1 + calls / 2;
            look();
        }
    }

    /** Looks once more, and returns the Go type profile.stateNote. */
    Map<String, Object> findings() {
        look();
        return Map.of("changed", List.copyOf(changed), "unread", List.copyOf(unread));
    }

    private void look() {
        long began = System.nanoTime();
        try {
            for (Field field : Fingerprint.fieldsOf(bolt.getClass(), ownPrefix)) {
                if (!changed.contains(field.getName())) {
                    lookAt(field);
                }
            }
        } catch (IllegalAccessException | LinkageError e) {
            unread.add(bolt.getClass().getSimpleName());
        }
        lookingNanos += System.nanoTime() - began;
    }

    private void lookAt(Field field) throws IllegalAccessException {
        Fingerprint now = new Fingerprint(field.get(bolt), ownPrefix);
        if (prepared.computeIfAbsent(field, first -> now.hash()) != now.hash()) {
            changed.add(field.getName());
        }
        if (!now.isWhole()) {
            unread.add(field.getName());
        }
    }
}
