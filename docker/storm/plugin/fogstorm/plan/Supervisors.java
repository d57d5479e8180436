package fogstorm.plan;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.storm.scheduler.SupervisorDetails;

/** Finds the supervisors that a plan's devices stand for. */
final class Supervisors {
    /** The key in supervisor.scheduler.meta that holds a supervisor's name in plans. */
    private static final String DEVICE = "fogstorm.device";

    /** Those of the scheduler's last round, for the validator; null before the first. */
    static volatile Supervisors lastSeen;

    private final List<SupervisorDetails> all;

    private Supervisors(List<SupervisorDetails> all) {
        this.all = all;
    }

    /** Leaves out supervisors that are gone while their workers live on: Nimbus lists them without a host. */
    static Supervisors of(Collection<SupervisorDetails> supervisors) {
        return new Supervisors(supervisors.stream().filter(supervisor -> supervisor.getHost() != null)
            .sorted(Comparator.comparing(SupervisorDetails::getId)).collect(Collectors.toList()));
    }

    /** Returns the supervisors that bear a device's name, or else those on a host of that name. */
    List<SupervisorDetails> named(String device) {
        List<SupervisorDetails> named = all.stream().filter(supervisor -> device.equals(name(supervisor))).collect(Collectors.toList());
        return named.isEmpty() ? all.stream().filter(supervisor -> device.equals(supervisor.getHost())).collect(Collectors.toList()) : named;
    }

    /** Throws unless each device has a supervisor. */
    void require(Collection<String> devices) {
        List<String> missing = devices.stream().filter(device -> named(device).isEmpty()).collect(Collectors.toList());
        if (!missing.isEmpty()) {
            throw new IllegalArgumentException("there is no supervisor for " + String.join(", ", missing) + "; start one with \""
                + DEVICE + ": " + missing.get(0) + "\" in its supervisor.scheduler.meta (Nimbus last saw "
                + all.stream().map(supervisor -> Objects.requireNonNullElse(name(supervisor), supervisor.getHost())).sorted().collect(Collectors.toList()) + ")");
        }
    }

    private static String name(SupervisorDetails supervisor) {
        Object meta = supervisor.getSchedulerMeta();
        return meta instanceof Map ? Objects.toString(((Map<?, ?>) meta).get(DEVICE), null) : null;
    }
}
