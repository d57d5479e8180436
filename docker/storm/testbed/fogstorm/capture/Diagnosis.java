package fogstorm.capture;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.utils.VersionInfo;

/** Says in the user's terms why a main threw. */
final class Diagnosis {
    /** Shown of each exception. */
    private static final int FRAMES = 6;

    private Diagnosis() {
    }

    /** Returns the cause with its remedy, by the innermost exception that tells one. */
    static String cause(Throwable thrown) {
        List<Throwable> chain = chain(thrown);
        for (int i = chain.size() - 1; i >= 0; i--) {
            String known = known(chain.get(i));
            if (known != null) {
                return known;
            }
        }
        return "it threw " + headline(chain.get(chain.size() - 1));
    }

    private static String known(Throwable t) {
        String message = String.valueOf(t.getMessage());
        if (t instanceof UnsupportedClassVersionError) {
            int java = Runtime.version().feature();
            return "the class " + message.split(" ")[0].replace('/', '.') + " was compiled for a newer Java than " + java
                + ", which runs it here; compile it with --release " + java + ", or set JAVA_HOME to a newer JDK";
        }
        if (t instanceof ClassNotFoundException) {
            return missing(message);
        }
        if (t instanceof IncompatibleClassChangeError) {
            return message.replace('/', '.').contains("org.apache.storm.")
                ? "it was built for another version of Storm (" + headline(t) + "); " + rebuild()
                : "it was built for another version of Storm or of a library (" + headline(t) + "); Storm " + VersionInfo.getVersion()
                    + " and its libraries come before the job's jars on the class path";
        }
        if (t instanceof InvalidTopologyException invalid) {
            return "Storm refuses its topology: " + invalid.get_msg();
        }
        return null;
    }

    private static String missing(String name) {
        if (name.matches("org\\.apache\\.storm\\.(LocalCluster|LocalDRPC|Testing)(\\$.*)?")) {
            return "it uses " + name + ", which runs a job inside one JVM; give it the args with which it calls StormSubmitter";
        }
        if (name.matches("(backtype\\.storm|storm\\.trident)\\..*")) {
            return "it was built for a version of Storm before 1.0 (it needs " + name + "); build it against storm-client "
                + VersionInfo.getVersion();
        }
        String remedy = "add the jar that has it, or build one jar with all dependencies";
        if (name.startsWith("org.apache.storm.")) {
            return "the class " + name + " is neither in the job's jars nor in Storm " + VersionInfo.getVersion()
                + "; if the job was built for another version of Storm, " + rebuild() + "; otherwise " + remedy;
        }
        return "the class " + name + " is not in the job's jars; " + remedy;
    }

    private static String rebuild() {
        return "build it against storm-client " + VersionInfo.getVersion() + ", or name a release that suits it in run.storm";
    }

    /** Returns the exception and its causes, each with its first frames. */
    static String trace(Throwable thrown) {
        return chain(thrown).stream().map(t -> headline(t) + "\n" + frames(t.getStackTrace())).collect(Collectors.joining("Caused by: "));
    }

    /** Returns a line for the frame on top and for the first ones outside Java's own modules and ours. */
    static String frames(StackTraceElement[] stack) {
        return Arrays.stream(stack)
            .filter(frame -> (frame == stack[0] || frame.getModuleName() == null) && !frame.getClassName().startsWith("fogstorm.capture."))
            .limit(FRAMES).map(frame -> "  at " + frame + "\n").collect(Collectors.joining());
    }

    private static String headline(Throwable t) {
        return t.toString().strip();
    }

    private static List<Throwable> chain(Throwable thrown) {
        List<Throwable> chain = new ArrayList<>();
        for (Throwable t = thrown; t != null && !chain.contains(t); t = t.getCause()) {
            chain.add(t);
        }
        return chain;
    }
}
