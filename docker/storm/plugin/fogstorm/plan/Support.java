package fogstorm.plan;

import org.apache.storm.utils.VersionInfo;
import org.slf4j.LoggerFactory;

/**
 * Says whether the plug-in runs on this Storm and this Java. If not, Nimbus must still start. So the classes that it
 * loads by name, this one and {@link Delegates} are compiled for Java 8, and they use no other of ours unless the plug-in is on.
 */
final class Support {
    private static final boolean ON = check(VersionInfo.getVersion(), System.getProperty("java.specification.version"));

    private Support() {
    }

    static boolean isOn() {
        return ON;
    }

    /** Reports whether these versions are supported, and logs it if they are not. */
    static boolean check(String storm, String java) {
        boolean supported = storm.matches("2\\.[4-8](\\D.*)?") && java.matches("1[1-9]|2[0-5]");
        if (!supported) {
            LoggerFactory.getLogger(Support.class)
                .error("The fogstorm plug-in is off: it needs Storm 2.4 to 2.8 and Java 11 to 25, and this is "
                + "Storm {} on Java {}. No plan is followed, and all topologies go to the cluster's earlier scheduler and validator.",
                storm, java);
        }
        return supported;
    }
}
