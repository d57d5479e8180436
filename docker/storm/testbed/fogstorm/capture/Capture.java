package fogstorm.capture;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import net.minidev.json.JSONValue;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.NimbusClient;

/**
 * Runs a job's main until it submits a topology, and writes down that topology or why there is none.
 *
 * <p>The arguments are the file to write, the seconds to wait, the main class and its own arguments. All are
 * URL-encoded, since a JVM decodes its arguments by a locale that the image may lack.
 */
public final class Capture {
    private final Path outcome;
    private final Thread mainThread = Thread.currentThread();
    private volatile boolean returned;

    private Capture(Path outcome) {
        this.outcome = outcome;
    }

    /** Ends the JVM at the first submission, whichever thread makes it. */
    public static void main(String[] encoded) {
        String[] args = Arrays.stream(encoded).map(arg -> URLDecoder.decode(arg, StandardCharsets.UTF_8)).toArray(String[]::new);
        Capture capture = new Capture(Path.of(args[0]));
        capture.watch(Long.parseLong(args[1]));
        capture.run(args[2], Arrays.copyOfRange(args, 3, args.length));
    }

    private void run(String mainClass, String[] args) {
        new NimbusClient.LocalOverride(StandInNimbus.create(this::submitted)); // never closed: other threads may yet submit
        try {
            Method main = Class.forName(mainClass).getMethod("main", String[].class);
            if (!Modifier.isStatic(main.getModifiers())) {
                throw new NoSuchMethodException();
            }
            main.setAccessible(true); // as java runs the main of a class that is not public
            main.invoke(null, (Object) args);
            returned = true;
        } catch (NoSuchMethodException e) {
            fail("it has no method \"public static void main(String[])\"; name the class that submits the topology", "");
        } catch (InvocationTargetException e) {
            fail(e.getCause());
        } catch (ReflectiveOperationException | LinkageError e) {
            fail(e);
        }
    }

    /** Reports a main that ends without a submission, or takes too long. */
    private void watch(long seconds) {
        String nothing = "it returned without submitting a topology; give it the args with which it calls StormSubmitter";
        Runtime.getRuntime().addShutdownHook(new Thread(() ->
            fail(returned ? nothing : "it called System.exit before submitting a topology; check its args", "")));
        Thread timer = new Thread(() -> {
            try {
                Thread.sleep(seconds * 1000);
            } catch (InterruptedException e) {
                return; // the driver has a limit of its own
            }
            fail(returned ? nothing : "it submitted nothing in " + seconds + " s; it has no network until it has submitted",
                Diagnosis.frames(mainThread.getStackTrace()));
        });
        timer.setDaemon(true);
        timer.start();
    }

    private void submitted(String name, String conf, StormTopology topology) {
        try {
            end(Map.of("submission", Description.of(name, conf, topology)));
        } catch (Exception | LinkageError e) {
            fail(e);
        }
    }

    private void fail(Throwable thrown) {
        fail(Diagnosis.cause(thrown), Diagnosis.trace(thrown));
    }

    private void fail(String cause, String trace) {
        end(Map.of("cause", cause, "trace", trace));
    }

    private synchronized void end(Map<String, Object> result) {
        try {
            Files.writeString(outcome, JSONValue.toJSONString(result));
        } catch (IOException e) {
            e.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }
}
