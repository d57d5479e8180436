package fogstorm.plan;

import java.util.Map;

/** Makes the scheduler and the validator that the cluster had before it got ours. It is Java 8; see {@link Support}. */
final class Delegates {
    private Delegates() {
    }

    /** Returns an instance of the class that one of Nimbus's settings names, or of Storm's own. */
    static <T> T named(Map<String, Object> conf, String setting, Class<T> type, Class<? extends T> stock) {
        String name = conf.get(setting) == null ? stock.getName() : conf.get(setting).toString();
        String remedy = setting + " must name the class that the cluster had before the plug-in, or be left out; it names " + name;
        if (name.startsWith("fogstorm.")) {
            throw new IllegalArgumentException(remedy);
        }
        try {
            return Class.forName(name).asSubclass(type).getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalArgumentException(remedy, e);
        }
    }
}
