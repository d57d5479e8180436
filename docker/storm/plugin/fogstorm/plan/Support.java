package fogstorm.plan;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.regex.Pattern;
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
        List<String> series = series();
        boolean supported = series.stream().anyMatch(one -> storm.matches(Pattern.quote(one) + "(\\D.*)?"))
            && java.matches("1[1-9]|2[0-5]");
        if (!supported) {
            LoggerFactory.getLogger(Support.class)
                .error("The fogstorm plug-in is off: it needs Storm {} to {} and Java 11 to 25, and this is "
                + "Storm {} on Java {}. No plan is followed, and all topologies go to the cluster's earlier scheduler and validator.",
                series.get(0), series.get(series.size() - 1), storm, java);
        }
        return supported;
    }

    /** Returns the first two numbers of each release that has been tried, oldest first. */
    private static List<String> series() {
        List<String> series = new ArrayList<>();
        try (Scanner releases = new Scanner(Support.class.getResourceAsStream("releases.txt"), StandardCharsets.UTF_8.name())) {
            while (releases.findWithinHorizon("(?m)^\\d+\\.\\d+", 0) != null) {
                series.add(releases.match().group());
            }
        }
        return series;
    }
}
