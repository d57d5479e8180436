package fogstorm.plan;

import java.util.Map;

/** CPU and memory that an operator needs, or that a device has left. */
final class Resources {
    static final Resources NONE = new Resources(0, 0);

    private final double cores;
    private final double memoryMib;

    private Resources(double cores, double memoryMib) {
        this.cores = cores;
        this.memoryMib = memoryMib;
    }

    static Resources parse(Object json, String what) {
        Map<?, ?> fields = Json.object(json, what);
        return new Resources(Json.number(fields.get("cores"), "\"cores\" in " + what),
            Json.number(fields.get("memory_mib"), "\"memory_mib\" in " + what));
    }

    /** Returns how many times a need fits in here. */
    double fits(Resources need) {
        return Math.min(need.cores > 0 ? cores / need.cores : Double.MAX_VALUE,
            need.memoryMib > 0 ? memoryMib / need.memoryMib : Double.MAX_VALUE);
    }

    Resources times(double share) {
        return new Resources(share * cores, share * memoryMib);
    }

    Resources less(Resources need, double share) {
        return new Resources(cores - share * need.cores, memoryMib - share * need.memoryMib);
    }
}
